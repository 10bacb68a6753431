package linearizability

import (
	"cmp"
	"errors"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// effectCheck counts how often each message had its effect in each view. A
// message may be delivered many times and processed once, or the other way round.
type effectCheck struct {
	ledger *ledger
	order  *orderCheck
	found  *findings

	views     []effects
	processed int64
	// keys holds the order in which a service, which shows no reads, gave its results.
	keys table[serviceKey, lanes]
}

type effects struct {
	done, perhaps, lost idSet
	// early were sent in doubt, but lie before something acknowledged, and so came in time to be processed.
	early idSet
}

type serviceKey struct{ view, process, key uint32 }

func newEffectCheck(ledger *ledger, order *orderCheck, found *findings) *effectCheck {
	c := &effectCheck{ledger: ledger, order: order, found: found, views: make([]effects, len(ledger.views))}
	for i := range ledger.views {
		if processes(&ledger.views[i]) {
			found.checking(LostProcessing, RepeatedProcessing)
		}
	}
	return c
}

func processes(v *view) bool { return v.Processes || v.Sharing == history.Service }

func (c *effectCheck) admit(e *history.Event) error {
	if !processes(&c.ledger.views[e.View]) {
		return errors.New(c.found.say("the header does not say that %v records its processing", e.View))
	}
	return nil
}

func (c *effectCheck) invariant(e *history.Event) {
	c.found.checking(BrokenInvariant)
	if e.Outcome != history.OK {
		c.found.add(BrokenInvariant, func() occurrence {
			return occurrence{text: cmp.Or(c.found.names.Note(e.Tag), "An invariant was broken.")}
		})
	}
}

func (c *effectCheck) read(e *history.Event) {
	l := c.ledger
	if v := &l.views[e.View]; v.Processes && v.inOrder() && !l.acked.has(e.Msg) && l.ackedReach.above(e.Pos) {
		c.views[e.View].early.add(e.Msg)
	}
}

func (c *effectCheck) add(process uint32, e *history.Event) {
	v := &c.views[e.View]
	switch c.outcome(e) {
	case history.OK:
		c.processed++
		if v.done.add(e.Msg) {
			c.firstEffect(process, e)
			return
		}
		c.found.message(RepeatedProcessing, e.Msg, func() string {
			return c.found.say("Message %v had its effect more than once in %v.", e.Msg, e.View)
		})
	case history.Rejected:
	default:
		v.perhaps.add(e.Msg)
	}
}

func (c *effectCheck) firstEffect(process uint32, e *history.Event) {
	if !c.ledger.sent.has(e.Msg) {
		c.found.message(Phantom, e.Msg, func() string {
			return c.found.say("Message %v was never sent, yet %v processed it.", e.Msg, e.View)
		})
	}
	v := &c.ledger.views[e.View]
	if v.Sharing != history.Service {
		return
	}
	// A service shows no reads, so its effects are all there is to hold against the sends.
	if c.ledger.rejected.has(e.Msg) {
		c.found.message(AbortedRead, e.Msg, func() string {
			return c.found.say("The send of message %v was refused, yet %v processed it.", e.Msg, e.View)
		})
	} else if !v.Uncommitted {
		c.ledger.txns.read(e)
	}
	if e.Key != 0 {
		lanes, _ := c.keys.at(serviceKey{uint32(e.View), process, e.Key})
		c.order.next(lanes, e.Msg)
	}
}

// outcome says whether an effect happened.
func (c *effectCheck) outcome(e *history.Event) history.Outcome {
	if e.Kind == history.Derived {
		return c.outcomeOfOutput(e.Output)
	}
	if e.Txn != 0 && e.Outcome != history.Rejected {
		if t := c.ledger.txns.get(e.Txn); !t.committed() {
			return t.outcome
		}
	}
	return e.Outcome
}

func (c *effectCheck) outcomeOfOutput(output history.MessageID) history.Outcome {
	l := c.ledger
	uncommitted := l.uncommitted.has(output)
	switch {
	case l.log().seen.has(output) && !uncommitted:
		return history.OK
	case l.rejected.has(output) || (uncommitted && l.txns.of(output).outcome == history.Rejected):
		return history.Rejected
	case l.acked.has(output) && !uncommitted:
		// If it is lost, that is reported as such.
		return history.Unknown
	case l.noReadBack || !l.log().caughtUp || l.bounds.retention || l.bounds.compaction:
		return history.Unknown
	default:
		return history.Rejected
	}
}

func (c *effectCheck) settle() {
	l := c.ledger
	for i := range l.views {
		v, effects := &l.views[i], &c.views[i]
		if !processes(v) || !v.caughtUp {
			continue
		}
		owed, how := &v.seen, "delivered to"
		if v.Sharing == history.Service {
			owed, how = &l.acked, "acknowledged, and owed to"
		}
		for msg := range owed.without(&effects.done, &effects.perhaps, &v.deadLettered, &v.exempt, &l.uncommitted, &l.removed) {
			// One whose send is in doubt may have come as the consumers were stopping, and a lost one is reported as such.
			if (!l.acked.has(msg) && !effects.early.has(msg)) || c.found.tallies[Lost].blamed.has(msg) {
				continue
			}
			effects.lost.add(msg)
			c.found.message(LostProcessing, msg, func() string {
				return c.found.say("Message %v was %s %v, but never had its effect.", msg, how, v.id)
			})
		}
	}
}
