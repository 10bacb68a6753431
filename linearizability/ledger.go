package linearizability

import (
	"errors"
	"slices"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// ledger accounts for every message by its identity.
type ledger struct {
	found      *findings
	txns       *transactions
	bounds     *bounds
	noReadBack bool

	sent, acked, rejected idSet
	// unplaced were acknowledged without an offset or in a transaction of unknown
	// outcome, so they may still have been on their way when the readers finished.
	unplaced idSet
	// uncommitted are in transactions that are not known to have committed.
	uncommitted idSet
	// damaged were claimed to be where something corrupt was read. The log
	// check fills it, so that a damaged message is not also counted as lost.
	damaged idSet
	// removed were where retention or compaction may have taken them.
	removed idSet
	// heldBack were behind a transaction that never ended.
	heldBack idSet
	// ackedReach is how far each partition is known to have got before the readers finished.
	ackedReach highWater
	// readBackPlaced says that the read-back has offsets.
	readBackPlaced bool

	seeks seeks
	views []view
}

// view is what one subscription, or the read-back, saw. Without a read-back,
// that view is the union of the others.
type view struct {
	history.ViewSpec
	id history.View

	seen, again idSet
	reads       int64
	repeats     int64
	reach       highWater
	// passed were claimed to lie before something that this view did read, so
	// their absence counts even if it never caught up.
	passed idSet
	// exempt are not owed to it: they are in other topics, or a seek passed over them.
	exempt       idSet
	deadLettered idSet

	caughtUp, stalled, assigns bool
}

// inOrder reports whether the view's consumers read partitions in order.
func (v *view) inOrder() bool { return v.Sharing == history.Direct || v.Sharing == history.Group }

func (l *ledger) owes(v *view, p history.Position) bool {
	return (len(v.Topics) == 0 || slices.Contains(v.Topics, p.Topic)) && !l.seeks.passedOver(v.id, p)
}

func newLedger(header *history.Header, txns *transactions, bounds *bounds, found *findings) *ledger {
	l := &ledger{found: found, txns: txns, bounds: bounds, noReadBack: header.NoReadBack, views: make([]view, header.Subscriptions+1)}
	for i := range l.views {
		l.views[i].id, l.views[i].ViewSpec = history.View(i), header.Spec(history.View(i))
	}
	return l
}

func (l *ledger) log() *view { return &l.views[history.ReadBack] }

// readers are the views that stand for real clients.
func (l *ledger) readers() []view {
	if l.noReadBack {
		return l.views[1:]
	}
	return l.views
}

func (l *ledger) send(e *history.Event) error {
	if !l.sent.add(e.Msg) {
		return errors.New(l.found.say("message %v is sent twice", e.Msg))
	}
	return nil
}

func (l *ledger) complete(e *history.Event) error {
	if l.acked.has(e.Msg) || l.rejected.has(e.Msg) {
		return errors.New(l.found.say("the send of message %v ends twice", e.Msg))
	}
	switch e.Outcome {
	case history.OK:
		l.acked.add(e.Msg)
		l.ackedReach.note(e.Pos)
		if e.Pos.Offset == history.NoOffset && !l.noReadBack {
			l.unplaced.add(e.Msg)
		}
	case history.Rejected:
		l.rejected.add(e.Msg)
	default:
	}
	return nil
}

// read reports whether this is the view's first sight of an intact message.
func (l *ledger) read(e *history.Event) bool {
	v, placed := &l.views[e.View], e.Pos.Offset != history.NoOffset
	v.reads++
	if placed {
		v.reach.note(e.Pos)
		l.readBackPlaced = l.readBackPlaced || e.View == history.ReadBack
	}
	if e.Outcome != history.OK {
		// The log check counts damage by offset, once for all views.
		if !placed {
			l.found.damageAt(e)
		}
		return false
	}
	if l.noReadBack {
		l.log().seen.add(e.Msg)
		l.log().reach.note(e.Pos)
	}
	if e.Key != 0 && (l.noReadBack || e.View == history.ReadBack) {
		l.bounds.keep(e)
	}
	if v.seen.add(e.Msg) {
		return true
	}
	v.again.add(e.Msg)
	v.repeats++
	// Whether a subscription may get a message again is for the checks of
	// consumers and of queues to say, where they can.
	if e.View == history.ReadBack || (!placed && v.Sharing != history.Queue) {
		l.found.message(Duplicate, e.Msg, func() string {
			return l.found.say("Message %v was sent once, but %v got it again at %v.", e.Msg, e.View, e.Pos)
		})
	}
	return false
}

func (l *ledger) mark(e *history.Event) {
	switch v := &l.views[e.View]; e.Kind {
	case history.CaughtUp:
		v.caughtUp = true
	case history.Stalled:
		v.stalled = true
	case history.Assigned:
		v.assigns = true
	case history.DeadLetter:
		if e.Outcome != history.Rejected {
			v.deadLettered.add(e.Msg)
		}
	default:
	}
}

// applyTransactions decides each transaction's fate, and so that of its messages.
func (l *ledger) applyTransactions() {
	l.txns.resolve(func(msg history.MessageID) bool {
		readers := l.readers()
		for i := range readers {
			if !readers[i].Uncommitted && readers[i].seen.has(msg) {
				return true
			}
		}
		return false
	})
	for msg, t := range l.txns.writes(func(t *txn) bool { return t.outcome != history.OK }) {
		if t.committed() {
			l.unplaced.add(msg)
		} else {
			l.uncommitted.add(msg)
		}
	}
}

// locate takes a claim that a message is at some position, and notes what that
// means for the views that never got it.
func (l *ledger) locate(e *history.Event) {
	for i := range l.views {
		v := &l.views[i]
		if v.seen.has(e.Msg) {
			continue
		}
		switch {
		case !l.owes(v, e.Pos):
			v.exempt.add(e.Msg)
		case (l.noReadBack || !l.log().seen.has(e.Msg)) && l.bounds.mayRemove(e):
			l.removed.add(e.Msg)
		case l.bounds.holdsBack(e.Pos):
			l.heldBack.add(e.Msg)
		case v.inOrder() && v.reach.reached(e.Pos) && !l.uncommitted.has(e.Msg):
			v.passed.add(e.Msg)
		}
	}
}

func (l *ledger) counts() Counts {
	c := Counts{Sent: l.sent.size, Acked: l.acked.size, Failed: l.rejected.size, ReadBack: l.log().reads}
	c.Unknown = c.Sent - c.Acked - c.Failed
	for i := 1; i < len(l.views); i++ {
		v := &l.views[i]
		c.Received += v.reads
		c.Redelivered += v.repeats
		c.DeadLettered += v.deadLettered.size
	}
	return c
}
