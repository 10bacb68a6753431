package linearizability

import (
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// ledger accounts for every message by its identity. It takes processes in any
// order, so it draws conclusions only when it settles.
type ledger struct {
	found *findings

	sent, acked, rejected idSet
	// unplaced were acknowledged without an offset, so they may still have been
	// on their way when the readers finished.
	unplaced idSet
	// damaged were claimed to be where something corrupt was read. The log
	// check fills it, so that a damaged message is not also counted as lost.
	damaged idSet
	views   []view
	order   orderCheck
	faults  []history.Cause
}

// view is what one subscription, or the read-back, saw.
type view struct {
	seen  idSet
	reads int64
	// passed were claimed to lie before something that this view did read, so
	// their absence counts even if it never caught up. The log check fills it.
	passed   idSet
	caughtUp bool
}

func newLedger(header history.Header, found *findings) *ledger {
	return &ledger{found: found, views: make([]view, header.Subscriptions+1), order: newOrderCheck(found)}
}

func (l *ledger) add(process uint32, e *history.Event) error {
	if int(e.View) >= len(l.views) {
		return fmt.Errorf("%v is not in the header", e.View)
	}
	switch e.Kind {
	case history.Send:
		if !l.sent.add(e.Msg) {
			return fmt.Errorf("message %v is sent twice", e.Msg)
		}
	case history.Complete:
		return l.complete(e)
	case history.Read:
		l.read(process, e)
	case history.CaughtUp:
		l.views[e.View].caughtUp = true
	case history.Fault:
		if !slices.Contains(l.faults, e.Cause) {
			l.faults = append(l.faults, e.Cause)
		}
	}
	return nil
}

func (l *ledger) complete(e *history.Event) error {
	if l.acked.has(e.Msg) || l.rejected.has(e.Msg) {
		return fmt.Errorf("the send of message %v ends twice", e.Msg)
	}
	switch e.Outcome {
	case history.OK:
		l.acked.add(e.Msg)
		if e.Pos.Offset == history.NoOffset {
			l.unplaced.add(e.Msg)
		}
	case history.Rejected:
		l.rejected.add(e.Msg)
	default:
	}
	return nil
}

func (l *ledger) read(process uint32, e *history.Event) {
	v := &l.views[e.View]
	v.reads++
	switch {
	case e.Outcome != history.OK:
		// The log check counts damage by offset, once for all views.
		if e.Pos.Offset == history.NoOffset {
			l.found.damageAt(e)
		}
	case v.seen.add(e.Msg):
		l.order.firstRead(process, e)
	default:
		l.found.message(Duplicate, e.Msg, func() string {
			return fmt.Sprintf("Message %v was sent once, but %v got it again at %s.", e.Msg, e.View, l.found.place(e.Pos))
		})
	}
}

// settle draws the conclusions that need the whole history.
func (l *ledger) settle() {
	l.findLost(&l.acked, "acknowledged")
	for i := range l.views {
		id, v := history.View(i), &l.views[i]
		if id != history.ReadBack {
			l.findLost(&v.seen, "delivered to "+id.String())
			l.findSkipped(id, v)
		}
		for msg := range v.seen.without(&l.sent) {
			l.found.message(Phantom, msg, func() string {
				return fmt.Sprintf("Message %v was never sent, yet %v got it.", msg, id)
			})
		}
		for msg := range l.rejected.without() {
			if v.seen.has(msg) {
				l.found.message(AbortedRead, msg, func() string {
					return fmt.Sprintf("The send of message %v was refused, yet %v got it.", msg, id)
				})
			}
		}
	}
	l.order.settle(&l.acked)
}

func (l *ledger) findLost(owed *idSet, how string) {
	back := &l.views[history.ReadBack]
	for msg := range owed.without(&back.seen, &l.damaged) {
		if back.caughtUp || back.passed.has(msg) {
			l.found.message(Lost, msg, func() string {
				if owed == &l.acked && l.unplaced.has(msg) {
					// With acks=0 the broker acknowledged nothing.
					return fmt.Sprintf("Message %v was sent without an error, but is not in the log.", msg)
				}
				return fmt.Sprintf("Message %v was %s, but is not in the log.", msg, how)
			})
		}
	}
}

func (l *ledger) findSkipped(id history.View, v *view) {
	for msg := range l.views[history.ReadBack].seen.without(&v.seen, &l.damaged) {
		inLogBeforeDrain := l.acked.has(msg) && !l.unplaced.has(msg)
		if v.passed.has(msg) || (v.caughtUp && inLogBeforeDrain) {
			l.found.message(Skipped, msg, func() string {
				return fmt.Sprintf("Message %v is in the log, but %v never got it.", msg, id)
			})
		}
	}
}

// unseen counts the acknowledged messages that a view did not get.
func (l *ledger) unseen(v *view) (n int64) {
	for range l.acked.without(&v.seen, &l.damaged) {
		n++
	}
	return n
}

func (l *ledger) counts() Counts {
	c := Counts{Sent: l.sent.size, Acked: l.acked.size, Failed: l.rejected.size, ReadBack: l.views[history.ReadBack].reads}
	c.Unknown = c.Sent - c.Acked - c.Failed
	for i := 1; i < len(l.views); i++ {
		c.Received += l.views[i].reads
	}
	return c
}
