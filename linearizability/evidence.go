package linearizability

import (
	"cmp"
	"context"
	"slices"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// maxAlike bounds the events of one kind that are shown for a message or a transaction.
const maxAlike = 4

// dossier holds the events of whatever the examples name.
type dossier struct {
	messages map[history.MessageID][]recorded
	txns     map[history.TxnID][]recorded
}

// gatherEvidence reads the history once more, which is cheaper than keeping
// every message's events in case they are needed.
func (f *findings) gatherEvidence(ctx context.Context, txns *transactions, faults *faultLog) error {
	d := dossier{map[history.MessageID][]recorded{}, map[history.TxnID][]recorded{}}
	var examples []*occurrence
	for _, t := range f.tallies {
		if t.unexplained > 0 && t.unexplained < t.count {
			t.examples = t.strays
		}
		for i := range t.examples {
			examples = append(examples, &t.examples[i])
			d.open(&t.examples[i], txns)
		}
	}
	if len(examples) == 0 {
		return nil
	}
	blamed := func(msg history.MessageID, a, b *tally) bool { return a.blamed.has(msg) || b.blamed.has(msg) }
	lost, unprocessed, duplicate, repeated := f.tallies[Lost], f.tallies[LostProcessing], f.tallies[Duplicate], f.tallies[RepeatedProcessing]
	err := scan(ctx, f.history, func(process uint32, e *history.Event) {
		d.file(process, e)
		if e.Kind == history.Send && len(faults.spans) > 0 {
			faults.charge(e.At, blamed(e.Msg, lost, unprocessed), blamed(e.Msg, duplicate, repeated))
		}
	})
	for _, o := range examples {
		d.close(o)
	}
	return err
}

func (d *dossier) open(o *occurrence, txns *transactions) {
	for _, msg := range o.messages {
		d.messages[msg] = nil
		if t := txns.of(msg); t != nil {
			o.txns = append(o.txns, t.id)
		}
	}
	for _, id := range o.txns {
		d.txns[id] = nil
	}
}

func (d *dossier) file(process uint32, e *history.Event) {
	switch e.Kind {
	case history.Read:
		if e.Outcome == history.OK {
			keep(d.messages, e.Msg, process, e)
		}
	case history.Send, history.Complete, history.Processed, history.Derived, history.Ack, history.Nack, history.DeadLetter:
		keep(d.messages, e.Msg, process, e)
	case history.TxnBegin, history.TxnCommit, history.TxnAbort, history.TxnEnd, history.OffsetCommit:
		keep(d.txns, e.Txn, process, e)
	default:
	}
}

func keep[K comparable](files map[K][]recorded, key K, process uint32, e *history.Event) {
	kept, wanted := files[key]
	if !wanted {
		return
	}
	alike := 0
	for i := range kept {
		// Live reads must not crowd out the read-back.
		if kept[i].Kind == e.Kind && (kept[i].View == history.ReadBack) == (e.View == history.ReadBack) {
			alike++
		}
	}
	if alike < maxAlike {
		files[key] = append(kept, recorded{*e, process})
	}
}

func (d *dossier) close(o *occurrence) {
	own := o.events
	o.events = nil
	for _, msg := range slices.Compact(slices.Sorted(slices.Values(o.messages))) {
		o.events = append(o.events, d.messages[msg]...)
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(o.txns))) {
		o.events = append(o.events, d.txns[id]...)
	}
	for _, r := range own {
		if !slices.Contains(o.events, r) {
			o.events = append(o.events, r)
		}
	}
	slices.SortStableFunc(o.events, func(a, b recorded) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Pos.Offset, b.Pos.Offset))
	})
}

func (f *findings) example(o *occurrence) Example {
	example := Example{Text: o.text}
	for i := range o.events {
		example.Evidence = append(example.Evidence, f.event(&o.events[i]))
	}
	return example
}
