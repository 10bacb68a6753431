package linearizability

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// aftermath is how long a fault may go on doing harm after its end, while the
// nodes and clients learn of it.
const aftermath = 10 * time.Second

// excuses binds each anomaly that a promise allows after a fault to a fault
// that can have caused it.
type excuses struct {
	promise history.Promise
	strikes []strike
	// ownAccount says, for a cause, that consumers record it for themselves.
	ownAccount [256]bool
}

// strike is a cause at work, from its start to the end of its aftermath.
type strike struct {
	cause    history.Cause
	nodes    int
	from, to time.Duration
	// personal means that it befell one consumer, whose reads are known.
	personal bool
}

// exposure is when a fault must have been at work to cause an anomaly: from
// written to seen if it destroys, and from asked to seen if it only answers stale.
type exposure struct{ written, asked, seen time.Duration }

// add takes an event of the first pass. HasRead says that its process has read something.
func (x *excuses) add(e *history.Event, hasRead bool) {
	s := strike{cause: mishapOf(e), nodes: math.MaxInt, from: e.Began, to: e.At + aftermath, personal: hasRead}
	switch {
	case e.Kind == history.Assigned:
		x.ownAccount[history.Rebalance] = true
		return
	case e.Kind == history.Fault:
		s.cause, s.personal = e.Cause, false
		if e.Generation > 0 {
			s.nodes = int(e.Generation)
		}
		if e.Began == e.At || (e.Began == 0 && e.Tag == 0) {
			// Nobody knows how long it lasted.
			s.from, s.to = 0, never
		} else if e.Cause == history.DiskLoss {
			// A node that comes upon the damage later drops what follows it too.
			s.to = never
		}
	case s.cause == 0:
		return
	case hasRead && s.cause != history.FailedCommit:
		x.ownAccount[s.cause] = true
	}
	// Consumers record a mishap once for each partition.
	if n := len(x.strikes) - 1; n >= 0 {
		if last := &x.strikes[n]; last.cause == s.cause && last.nodes == s.nodes && last.personal == s.personal && s.from <= last.to && last.from <= s.to {
			last.from, last.to = min(last.from, s.from), max(last.to, s.to)
			return
		}
	}
	x.strikes = append(x.strikes, s)
}

// mishapOf returns the cause that a consumer's own event implies, or zero.
func mishapOf(e *history.Event) history.Cause {
	switch {
	case e.Kind == history.Crashed:
		return history.ConsumerCrash
	case e.Kind == history.Revoked:
		return history.Rebalance
	case e.Kind == history.OffsetCommit && e.Outcome != history.OK:
		return history.FailedCommit
	default:
		return 0
	}
}

func (s *strike) excuses(g *history.Guarantee, from, to time.Duration) bool {
	return s.from <= to && from <= s.to && slices.Contains(g.Unless, s.cause) && (!s.cause.LosesData() || s.nodes >= g.Copies)
}

func (x *excuses) explain(a Anomaly, when exposure) bool {
	durable := x.promise
	durable.FreshReads = history.Guarantee{}
	destroyed, stale := guaranteeAgainst(a, durable), guaranteeAgainst(a, x.promise)
	return slices.ContainsFunc(x.strikes, func(s strike) bool {
		return s.excuses(&destroyed, when.written, when.seen) || s.excuses(&stale, when.asked, when.seen)
	})
}

// suspects are the messages blamed for an anomaly that some fault of the run allows.
type suspects struct {
	anomaly   Anomaly
	guarantee history.Guarantee
	blamed    *idSet
	explained idSet
}

// bindMessages reads the history again, if any blamed message has an excuse. A
// fault explains only messages that were sent before it was over.
func (c *checker) bindMessages(ctx context.Context) error {
	var all []*suspects
	for _, a := range []Anomaly{Lost, Duplicate, Reordered, LostProcessing, RepeatedProcessing} {
		if t, g := c.found.tallies[a], c.guarantee(a); t.blamed.size > 0 && !g.Waived && len(g.Unless) > 0 {
			all = append(all, &suspects{anomaly: a, guarantee: g, blamed: &t.blamed})
		}
	}
	if len(all) == 0 {
		return nil
	}
	x, inHand := &c.found.excuses, newInHand(c.effects, c.guarantee(LostProcessing))
	services := slices.ContainsFunc(c.history.Header.Views, func(v history.ViewSpec) bool { return v.Sharing == history.Service })
	err := scan(ctx, c.history, func(process uint32, e *history.Event) {
		if e.Kind != history.Send {
			inHand.follow(process, e)
			return
		}
		for _, m := range all {
			if m.blamed.has(e.Msg) && slices.ContainsFunc(x.strikes, func(s strike) bool {
				leftToInHand := m.anomaly == LostProcessing && (s.personal || (x.ownAccount[s.cause] && !services))
				// Sending again changes no message's partition.
				astray := m.anomaly == Reordered && s.cause == history.Resend && c.order.astray.has(e.Msg)
				return !leftToInHand && !astray && s.excuses(&m.guarantee, e.At, never)
			}) {
				m.explained.add(e.Msg)
			}
		}
	})
	for _, m := range all {
		for msg := range m.blamed.without(&m.explained) {
			text := "Message %v counts as %s, and was sent after the last fault that allows that was over."
			switch {
			case m.anomaly == LostProcessing && inHand.explains(msg):
				continue
			case m.anomaly == LostProcessing:
				text = "Message %v counts as %s, and no fault that allows that befell a consumer that had it in hand."
			case m.anomaly == Reordered && c.order.astray.has(msg):
				text = "Message %v counts as %s, since it is in another partition than others with its key."
			}
			c.found.inexcusable(m.anomaly, func() occurrence {
				return occurrence{messages: []history.MessageID{msg}, text: c.found.say(text, msg, m.anomaly)}
			})
		}
	}
	return err
}
