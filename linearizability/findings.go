package linearizability

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	maxExamples         = 3
	maxEventsPerMessage = 8
)

// findings counts anomalies, and keeps the first few of each to show.
type findings struct {
	topics  []string
	tallies map[Anomaly]*tally
	// events holds the history of each message that an example names.
	events map[history.MessageID][]history.Event
}

type tally struct {
	count    int64
	blamed   idSet
	examples []occurrence
}

type occurrence struct {
	text     string
	messages []history.MessageID
}

func newFindings(header history.Header) *findings {
	f := &findings{topics: header.Topics, tallies: map[Anomaly]*tally{}, events: map[history.MessageID][]history.Event{}}
	for _, a := range anomalies {
		f.tallies[a] = new(tally)
	}
	return f
}

// add counts an occurrence. Its text is made only if it will be shown.
func (f *findings) add(a Anomaly, text func() string, involved ...history.MessageID) {
	t := f.tallies[a]
	t.count++
	if len(t.examples) < maxExamples {
		t.examples = append(t.examples, occurrence{text(), slices.Clone(involved)})
		for _, msg := range involved {
			f.events[msg] = nil
		}
	}
}

// message counts a message once for an anomaly, however many views show it.
func (f *findings) message(a Anomaly, msg history.MessageID, text func() string, others ...history.MessageID) {
	if f.tallies[a].blamed.add(msg) {
		f.add(a, text, append(others, msg)...)
	}
}

func (f *findings) damageAt(e *history.Event) {
	f.add(Corrupt, func() string {
		return fmt.Sprintf("What %v got at %s fails its checksum.", e.View, f.place(e.Pos))
	})
}

func (f *findings) place(p history.Position) string {
	s := fmt.Sprintf("partition %d", p.Partition)
	if p.Offset != history.NoOffset {
		s += fmt.Sprintf(" offset %d", p.Offset)
	}
	if len(f.topics) > 1 && p.Topic >= 0 && int(p.Topic) < len(f.topics) {
		s += " of " + f.topics[p.Topic]
	}
	return s
}

// gatherEvidence reads the history once more, which is cheaper than keeping
// every message's events in case they are needed.
func (f *findings) gatherEvidence(ctx context.Context, h *history.Reader) error {
	if len(f.events) == 0 {
		return nil
	}
	return h.Scan(func(_ uint32, events []history.Event) error {
		for _, e := range events {
			if !identifiesMessage(&e) {
				continue
			}
			// The read-back comes last and is the part that must not be left out.
			room := maxEventsPerMessage
			if e.View == history.ReadBack {
				room *= 2
			}
			if kept, wanted := f.events[e.Msg]; wanted && len(kept) < room {
				f.events[e.Msg] = append(kept, e)
			}
		}
		return ctx.Err()
	})
}

func identifiesMessage(e *history.Event) bool {
	return e.Kind == history.Send || e.Kind == history.Complete || (e.Kind == history.Read && e.Outcome == history.OK)
}

func (f *findings) examples(a Anomaly) []Example {
	var examples []Example
	for _, o := range f.tallies[a].examples {
		var events []history.Event
		for _, msg := range slices.Compact(o.messages) {
			events = append(events, f.events[msg]...)
		}
		slices.SortStableFunc(events, func(a, b history.Event) int {
			return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Pos.Offset, b.Pos.Offset))
		})
		example := Example{Text: o.text}
		for _, e := range events {
			example.Evidence = append(example.Evidence, fmt.Sprintf("%.6f s  %v %s", e.At.Seconds(), e.Msg, f.describe(&e)))
		}
		examples = append(examples, example)
	}
	return examples
}

func (f *findings) describe(e *history.Event) string {
	switch {
	case e.Kind == history.Send:
		return "sent"
	case e.Kind == history.Read:
		return fmt.Sprintf("read by %v at %s", e.View, f.place(e.Pos))
	case e.Outcome == history.Rejected:
		return "refused"
	case e.Outcome != history.OK:
		return "ended with an unknown outcome"
	case e.Pos.Offset == history.NoOffset:
		return "completed without an offset"
	default:
		return "acknowledged at " + f.place(e.Pos)
	}
}
