package linearizability

import (
	"iter"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// settle finds the messages that a view should have got and did not, and those
// that it got and should not have.
func (l *ledger) settle() {
	readers := l.readers()
	for i := range readers {
		v := &readers[i]
		l.findUnsent(v)
		switch {
		case v.Sharing == history.Service:
		case v.id == history.ReadBack || l.noReadBack:
			l.findLost(v, &l.acked, "acknowledged")
		default:
			l.findLost(l.log(), &v.seen, l.found.say("delivered to %v", v.id))
			l.findSkipped(v)
		}
	}
}

// absent yields the messages of a set that a view lacks, with no innocent explanation.
func (l *ledger) absent(from *idSet, v *view) iter.Seq[history.MessageID] {
	return from.without(&v.seen, &v.exempt, &v.deadLettered, &l.damaged, &l.removed, &l.uncommitted)
}

func (l *ledger) findLost(v *view, owed *idSet, how string) {
	for msg := range l.absent(owed, v) {
		switch {
		case l.heldBack.has(msg):
			l.found.transactional(Unseen, msg, func() string {
				return l.found.say("Message %v was %s, but lies behind a transaction that never ended.", msg, how)
			})
		case v.caughtUp || v.passed.has(msg):
			text := func() string { return l.lostText(v, msg, owed == &l.acked, how) }
			if t := l.txns.of(msg); t != nil {
				t.writeLost = true
				l.found.transactional(Lost, msg, text)
			} else {
				l.found.message(Lost, msg, text)
			}
		case v.stalled:
			l.unseenBy(v, msg)
		}
	}
}

func (l *ledger) lostText(v *view, msg history.MessageID, acked bool, how string) string {
	switch {
	case v.id != history.ReadBack:
		return l.found.say("Message %v was %s, but %v never got it.", msg, how, v.id)
	case acked && l.unplaced.has(msg) && l.txns.of(msg) == nil:
		// With acks=0 the broker acknowledged nothing.
		return l.found.say("Message %v was sent without an error, but is not in the log.", msg)
	default:
		return l.found.say("Message %v was %s, but is not in the log.", msg, how)
	}
}

func (l *ledger) findSkipped(v *view) {
	for msg := range l.absent(&l.log().seen, v) {
		// Where there are no offsets, the lack of one is no sign of fire and forget.
		inLogBeforeDrain := l.acked.has(msg) && (!l.unplaced.has(msg) || (!l.readBackPlaced && l.txns.of(msg) == nil))
		switch {
		case v.passed.has(msg) || (v.caughtUp && inLogBeforeDrain && !l.heldBack.has(msg)):
			l.found.message(Skipped, msg, func() string {
				return l.found.say("Message %v is in the log, but %v never got it.", msg, v.id)
			})
		case v.stalled && inLogBeforeDrain:
			l.unseenBy(v, msg)
		}
	}
}

func (l *ledger) unseenBy(v *view, msg history.MessageID) {
	l.found.message(Unseen, msg, func() string {
		return l.found.say("Message %v was acknowledged, but %v stalled before it, with the system healed.", msg, v.id)
	})
}

func (l *ledger) findUnsent(v *view) {
	for msg := range v.seen.without(&l.sent) {
		l.found.message(Phantom, msg, func() string { return l.found.say("Message %v was never sent, yet %v got it.", msg, v.id) })
	}
	for msg := range l.rejected.without() {
		if v.seen.has(msg) {
			l.found.message(AbortedRead, msg, func() string {
				return l.found.say("The send of message %v was refused, yet %v got it.", msg, v.id)
			})
		}
	}
}

// countAbsent counts the acknowledged messages that a view did not get.
func (l *ledger) countAbsent(v *view) (n int64) {
	for range l.absent(&l.acked, v) {
		n++
	}
	return n
}
