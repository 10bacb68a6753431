package linearizability

import (
	"cmp"
	"context"
	"slices"

	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/linearizability/internal/model"
)

// chunksPerShard bounds the messages whose lives are in memory together.
const chunksPerShard = 4

// queueCheck follows each message through each queue: it is not delivered
// before it is sent or after it is settled, and it comes again until it is settled.
type queueCheck struct {
	ledger  *ledger
	found   *findings
	sampler sampler
	// windowSteps bounds a window for porcupine.
	windowSteps int

	wanted bool
	shards spillFile
	chunks table[history.MessageID, int]
	steps  []model.Step
}

// queueStep is an event in a message's life. A send belongs to no view, so it sorts first.
type queueStep struct {
	model.Step
	msg       history.MessageID
	view      history.View
	confirmed bool
	// repeat means that the queue said that it had delivered the message before.
	repeat bool
}

func newQueueCheck(ledger *ledger, found *findings, options Options) *queueCheck {
	return &queueCheck{
		// Each message is a search of its own, which costs far more than an append.
		ledger: ledger, found: found, sampler: newSampler("queue", options.porcupineBudget/10, options),
		windowSteps: 1 << options.windowBits, shards: spillFile{dir: options.TempDir},
		wanted: slices.ContainsFunc(found.header.Views, func(v history.ViewSpec) bool { return v.Sharing == history.Queue }),
	}
}

func (c *queueCheck) add(e *history.Event) {
	if !c.wanted || e.Outcome == history.Rejected || (e.Kind != history.Send && c.ledger.views[e.View].Sharing != history.Queue) {
		return
	}
	shard, fresh := c.chunks.at(e.Msg >> chunkBits)
	if fresh {
		*shard = (len(c.chunks.rows) - 1) / chunksPerShard
	}
	c.shards.add(*shard, e)
}

func stepOf(e *history.Event) queueStep {
	s := queueStep{msg: e.Msg, view: e.View, confirmed: e.Outcome == history.OK}
	s.Span = model.Span{From: cmp.Or(e.Began, e.At), To: e.At}
	switch e.Kind {
	case history.Send:
		s.Action, s.view, s.confirmed = model.Publish, 0, true
	case history.Read:
		s.Action, s.repeat = model.Deliver, e.Generation > 0
	case history.Nack:
		s.Action = model.Requeue
	case history.Ack:
		s.Action = model.Acknowledge
	default:
		s.Action = model.DeadLetter
	}
	return s
}

func (c *queueCheck) run(ctx context.Context) error {
	var steps []queueStep
	for shard := 0; shard*chunksPerShard < len(c.chunks.rows); shard++ {
		steps = steps[:0]
		if err := c.shards.scan(ctx, shard, func(e *history.Event) { steps = append(steps, stepOf(e)) }); err != nil {
			return err
		}
		slices.SortFunc(steps, func(a, b queueStep) int {
			if a.msg != b.msg {
				return cmp.Compare(a.msg, b.msg)
			}
			return cmp.Or(cmp.Compare(a.view, b.view), cmp.Compare(a.To, b.To))
		})
		var send queueStep
		for rest := steps; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].msg == rest[0].msg && rest[n].view == rest[0].view {
				n++
			}
			// A message that was never sent is a phantom, which the ledger reports.
			if rest[0].Action == model.Publish {
				send = rest[0]
			} else if send.confirmed && send.msg == rest[0].msg {
				c.check(send, rest[:n])
			}
			rest = rest[n:]
		}
	}
	return nil
}

// check takes what one queue did with one message.
func (c *queueCheck) check(send queueStep, life []queueStep) {
	msg, v := send.msg, &c.ledger.views[life[0].view]
	var first, last, done *queueStep
	settled, unmarked := false, 0
	for i := range life {
		switch s := &life[i]; s.Action {
		case model.Deliver:
			if first = cmp.Or(first, s); last == nil || s.From > last.From {
				last = s
			}
			if !s.repeat {
				unmarked++
			}
		case model.Acknowledge, model.DeadLetter:
			if settled = true; s.confirmed {
				done = cmp.Or(done, s)
			}
		default:
		}
	}
	if first == nil {
		return
	}
	suspect := true
	switch {
	case first.To < send.From:
		c.blame(NotLinearizable, "Message %v reached %v before it was sent.", v, &send, first)
	case done != nil && done.To < max(last.From, send.From):
		c.blame(Duplicate, "Message %v was delivered to %v again, after the broker had confirmed its settlement.", v, &send, first, done, last)
	default:
		suspect = false
	}
	if v.MarksRepeats && unmarked > 1 {
		c.found.message(Duplicate, msg, func() string {
			return c.found.say("Message %v was sent once, but %v got it %d times as a first delivery.", msg, v.id, unmarked)
		})
	}
	switch {
	case settled || !c.ledger.acked.has(msg):
	case v.stalled && !v.caughtUp:
		c.found.message(Unseen, msg, func() string {
			return c.found.say("Message %v was delivered to %v and never settled, yet the queue stalled without delivering it again.", msg, v.id)
		})
	case v.caughtUp:
		c.found.message(Lost, msg, func() string {
			return c.found.say("Message %v was delivered to %v and never settled, yet it did not come again.", msg, v.id)
		})
	}
	c.model(send, life, suspect)
}

func (c *queueCheck) blame(a Anomaly, format string, v *view, proof ...*queueStep) {
	msg := proof[0].msg
	c.found.message(a, msg, func() string { return c.found.say(format, msg, v.id) })
	c.found.draw(a, c.sampler.timeout, func() *model.Window {
		var steps []model.Step
		for i, s := range proof {
			if !slices.Contains(proof[:i], s) {
				steps = append(steps, s.Step)
			}
		}
		return model.Message(steps)
	})
}

// model leaves out what is in doubt, which may never have taken effect.
func (c *queueCheck) model(send queueStep, life []queueStep, suspect bool) {
	for part := range slices.Chunk(life, c.windowSteps) {
		c.steps = append(c.steps[:0], send.Step)
		for _, s := range part {
			if s.confirmed {
				c.steps = append(c.steps, s.Step)
			}
		}
		if disputed := c.sampler.offer(len(c.steps), suspect, func() *model.Window { return model.Message(c.steps) }); disputed != nil {
			c.found.disputed(NotLinearizable, disputed, c.sampler.timeout, c.found.say("the deliveries of message %v", send.msg))
		}
	}
}
