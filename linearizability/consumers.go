package linearizability

import "github.com/brokerlab/brokerlab/linearizability/history"

// consumerCheck follows each live consumer through each partition. Between one
// seek, assignment, abort or crash and the next, it must only move forwards,
// and must pass over nothing.
type consumerCheck struct {
	ledger *ledger
	order  *orderCheck
	log    *logCheck
	found  *findings

	consumers table[uint32, table[viewPartition, cursor]]
	followed  bool
}

type cursor struct {
	// next is the offset that should come next, if placed.
	next int64
	// furthest is the most that next has been. Jumping back to there passes over nothing new.
	furthest int64
	placed   bool
	// last is the message read before, if any.
	last    history.MessageID
	hasLast bool
	lanes   lanes
}

func newConsumerCheck(ledger *ledger, order *orderCheck, log *logCheck, found *findings) *consumerCheck {
	return &consumerCheck{ledger: ledger, order: order, log: log, found: found}
}

func (c *consumerCheck) move(process uint32, e *history.Event) {
	if e.Kind == history.Crashed || e.Kind == history.TxnAbort || e.Pos.Partition == history.AllPartitions {
		c.consumers.remove(process)
		return
	}
	cursors, _ := c.consumers.at(process)
	cursors.remove(viewPartitionOf(e))
	if e.Kind == history.Seek && e.Pos.Offset != history.NoOffset {
		at, _ := cursors.at(viewPartitionOf(e))
		at.next, at.furthest, at.placed = e.Pos.Offset, e.Pos.Offset, true
	}
}

func (c *consumerCheck) read(process uint32, e *history.Event) {
	v, intact := &c.ledger.views[e.View], e.Outcome == history.OK
	cursors, _ := c.consumers.at(process)
	at, _ := cursors.at(viewPartitionOf(e))
	// Which of several deliveries came first is not known here, and a repeat may come at any time.
	if intact && !v.again.has(e.Msg) && (v.Sharing != history.Queue || e.Generation == 0) {
		c.order.next(&at.lanes, e.Msg)
	}
	// A group that records no assignments may have had any.
	if e.Pos.Offset == history.NoOffset || !v.inOrder() || (v.Sharing == history.Group && !v.assigns) {
		return
	}
	if !c.followed {
		c.followed = true
		c.found.checking(Rewound)
	}
	switch {
	case !at.placed:
	case e.Pos.Offset > at.furthest:
		c.log.jump(e, at.furthest)
	case e.Pos.Offset < at.next:
		c.rewound(process, e, at)
	}
	at.next, at.placed, at.last, at.hasLast = e.Pos.Offset+1, true, e.Msg, intact
	at.furthest = max(at.furthest, at.next)
}

func (c *consumerCheck) rewound(process uint32, e *history.Event, at *cursor) {
	c.found.addWhen(Rewound, exposure{seen: e.At}, func() occurrence {
		o := occurrence{text: c.found.say("In %v, %v had reached offset %d and then got %v, with no seek or rebalance between.",
			e.View, processID(process), at.next, e.Pos)}
		if e.Outcome == history.OK {
			o.messages = append(o.messages, e.Msg)
		}
		if at.hasLast {
			o.messages = append(o.messages, at.last)
		}
		return o
	})
}
