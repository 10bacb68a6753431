package linearizability

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// nearEnough allows for an election or a session timeout between a fault and its effect.
	nearEnough = 10 * time.Second
	maxNearby  = 4
	// sameMishap allows for a consumer that takes a while to drop its connections.
	sameMishap = time.Second
)

// faultLog holds what went wrong on purpose, or was noticed to.
type faultLog struct {
	names    *history.Names
	happened [256]bool
	// widest is, for each cause, the most nodes that it struck together.
	widest [256]int
	// injected is false if there was no more than the ordinary life of a group.
	injected bool
	// spans are the Fault events whose time is known, and mishaps the crashes and rebalances.
	spans, mishaps []Fault
}

func newFaultLog(names *history.Names) *faultLog { return &faultLog{names: names} }

func (l *faultLog) add(process uint32, e *history.Event) {
	switch e.Kind {
	case history.Fault:
		l.happened[e.Cause], l.injected = true, true
		l.widest[e.Cause] = max(l.widest[e.Cause], cmp.Or(int(e.Generation), math.MaxInt))
		span := Fault{Cause: e.Cause, Text: cmp.Or(l.names.Note(e.Tag), e.Cause.String()), Start: e.Began, End: e.At}
		// One fault is recorded once for each of its causes.
		again := slices.ContainsFunc(l.spans, func(f Fault) bool { f.Cause = span.Cause; return f == span })
		if (e.Began != 0 || e.Tag != 0) && !again {
			l.spans = append(l.spans, span)
		}
	case history.Crashed:
		l.injected = true
		l.mishap(history.ConsumerCrash, l.names.Process(process)+" crashed", e.At)
	case history.Revoked:
		l.mishap(history.Rebalance, l.names.Process(process)+" lost partitions in a rebalance", e.At)
	case history.OffsetCommit:
		if e.Outcome != history.OK {
			l.happened[history.FailedCommit] = true
		}
	default:
	}
}

// excuses reports whether the run had this cause, on enough nodes to reach every copy.
func (l *faultLog) excuses(cause history.Cause, copies int) bool {
	return l.happened[cause] && (!cause.LosesData() || l.widest[cause] >= copies)
}

func (l *faultLog) mishap(cause history.Cause, text string, at time.Duration) {
	l.happened[cause] = true
	// A rebalance is recorded once for each partition.
	if n := len(l.mishaps); n == 0 || l.mishaps[n-1].Text != text || at-l.mishaps[n-1].End > time.Millisecond {
		l.mishaps = append(l.mishaps, Fault{Cause: cause, Text: text, Start: at, End: at})
	}
}

func distance(f *Fault, at time.Duration) time.Duration { return max(f.Start-at, at-f.End, 0) }

// charge blames the nearest fault for a message that was sent at this time.
func (l *faultLog) charge(sent time.Duration, lost, repeated bool) {
	if !lost && !repeated {
		return
	}
	nearest := &l.spans[0]
	for i := range l.spans {
		if distance(&l.spans[i], sent) < distance(nearest, sent) {
			nearest = &l.spans[i]
		}
	}
	if lost {
		nearest.Lost++
	}
	if repeated {
		nearest.Repeated++
	}
}

// near describes the few faults that are closest in time to the examples' events.
func (l *faultLog) near(examples []occurrence) []string {
	gap := func(f Fault) time.Duration {
		least := never
		for _, o := range examples {
			for _, r := range o.events {
				// The read-back comes long after whatever it reveals.
				if r.Kind != history.Read || r.View != history.ReadBack {
					least = min(least, distance(&f, r.At))
				}
			}
		}
		return least
	}
	// Whoever caused a crash or a rebalance has told of it too, in better words.
	untold := slices.DeleteFunc(slices.Clone(l.mishaps), func(m Fault) bool {
		return slices.ContainsFunc(l.spans, func(f Fault) bool { return f.Cause == m.Cause && distance(&f, m.Start) <= sameMishap })
	})
	nearby := slices.DeleteFunc(slices.Concat(l.spans, untold), func(f Fault) bool { return gap(f) > nearEnough })
	slices.SortStableFunc(nearby, func(a, b Fault) int { return cmp.Compare(gap(a), gap(b)) })
	var lines []string
	for _, f := range inOrder(nearby[:min(len(nearby), maxNearby)]) {
		if f.Start == f.End {
			lines = append(lines, fmt.Sprintf("%s  %s", seconds(f.Start), f.Text))
		} else {
			lines = append(lines, fmt.Sprintf("%s to %s  %s", seconds(f.Start), seconds(f.End), f.Text))
		}
	}
	return lines
}

func inOrder(faults []Fault) []Fault {
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Compare(a.Start, b.Start) })
	return faults
}
