package linearizability

import (
	"context"
	"errors"
	"fmt"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// checker hands each event to the checks that want it, in two passes. Processes
// come in any order, so the first pass only gathers facts. The second holds
// each event against them.
type checker struct {
	history *history.Reader
	options Options

	found     *findings
	faults    *faultLog
	txns      *transactions
	bounds    *bounds
	ledger    *ledger
	order     *orderCheck
	consumers *consumerCheck
	owners    *ownership
	effects   *effectCheck
	log       *logCheck
	offsets   *offsetCheck
	queues    *queueCheck
}

func newChecker(h *history.Reader, options Options) *checker {
	c := &checker{history: h, options: options, faults: newFaultLog(&h.Names)}
	c.found = newFindings(h)
	c.txns = newTransactions(c.found)
	c.bounds = newBounds(h.Header.Promise, c.found)
	c.ledger = newLedger(&h.Header, c.txns, c.bounds, c.found)
	c.order = newOrderCheck(c.found)
	c.owners = newOwnership(c.txns, c.found)
	c.effects = newEffectCheck(c.ledger, c.order, c.found)
	c.log = newLogCheck(c.ledger, c.found, options)
	c.consumers = newConsumerCheck(c.ledger, c.order, c.log, c.found)
	c.offsets = newOffsetCheck(c.txns, c.found, options)
	c.queues = newQueueCheck(c.ledger, c.found, options)
	return c
}

func (c *checker) removeScratch() {
	c.log.shards.remove()
	c.offsets.registers.remove()
	c.queues.shards.remove()
}

func (c *checker) run(ctx context.Context) error {
	if err := c.firstPass(ctx); err != nil {
		return err
	}
	if err := c.offsets.witnessCommits(ctx); err != nil {
		return err
	}
	c.bounds.settle()
	c.ledger.applyTransactions()
	c.owners.settle()
	c.log.plan(c.faults.injected)
	c.offsets.sampler.plan(c.offsets.operations, c.faults.injected)
	c.queues.sampler.plan(c.ledger.sent.size, c.faults.injected)

	if err := scan(ctx, c.history, c.follow); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{c.log.run, c.offsets.run, c.queues.run} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	c.ledger.settle()
	c.order.settle(&c.ledger.acked)
	c.effects.settle()
	c.txns.settle(&c.ledger.log().seen)
	if err := c.txns.findCycles(ctx, c.history); err != nil {
		return err
	}
	if err := c.bindMessages(ctx); err != nil {
		return err
	}
	return c.found.gatherEvidence(ctx, c.txns, c.faults)
}

func (c *checker) firstPass(ctx context.Context) error {
	return c.history.Scan(func(process uint32, events []history.Event) error {
		for i := range events {
			if err := c.survey(process, &events[i]); err != nil {
				return fmt.Errorf("%w: in %s, the %v at %s: %w", history.ErrMalformed,
					c.history.Names.Process(process), events[i].Kind, seconds(events[i].At), err)
			}
		}
		return ctx.Err()
	})
}

// survey is the first pass.
func (c *checker) survey(process uint32, e *history.Event) error {
	if int(e.View) >= len(c.ledger.views) || (e.Kind == history.Read && e.View == history.ReadBack && c.ledger.noReadBack) {
		return fmt.Errorf("%v is not in the header", e.View)
	}
	if e.Began > e.At {
		return errors.New("it ends before it begins")
	}
	if e.Outcome == 0 && needsOutcome(e.Kind) {
		return errors.New("it has no Outcome")
	}
	switch e.Kind {
	case history.Send:
		c.txns.send(e)
		return c.ledger.send(e)
	case history.Complete:
		return c.ledger.complete(e)
	case history.Read:
		c.surveyRead(process, e)
	case history.CaughtUp, history.Stalled, history.DeadLetter:
		c.ledger.mark(e)
	case history.Seek:
		c.ledger.seeks.seek(process, e)
	case history.Fault, history.Revoked, history.Crashed:
		c.surveyCause(process, e)
	case history.Assigned:
		c.surveyCause(process, e)
		c.ledger.mark(e)
		c.owners.assign(process, e)
	case history.OffsetCommit, history.OffsetFetch:
		c.surveyCause(process, e)
		c.offsets.add(process, e)
	case history.TxnInit, history.TxnBegin, history.TxnCommit, history.TxnAbort, history.TxnEnd:
		return c.txns.add(process, e)
	case history.StartOffset, history.EndOffset, history.StableOffset:
		c.bounds.add(process, e)
	case history.Processed, history.Derived:
		return c.effects.admit(e)
	case history.Invariant:
		c.effects.invariant(e)
	case history.Ack, history.Nack:
	}
	return nil
}

// needsOutcome holds where a forgotten one would pass for a doubt, and weaken the check.
func needsOutcome(k history.Kind) bool {
	switch k {
	case history.Complete, history.Read, history.Processed, history.OffsetCommit, history.TxnEnd,
		history.Ack, history.Nack, history.DeadLetter, history.Invariant:
		return true
	default:
		return false
	}
}

func (c *checker) surveyCause(process uint32, e *history.Event) {
	c.faults.add(process, e)
	c.found.excuses.add(e, c.ledger.seeks.hasRead(process))
}

func (c *checker) surveyRead(process uint32, e *history.Event) {
	c.ledger.seeks.read(process, e)
	c.log.survey(process, e)
	if !c.ledger.read(e) {
		return
	}
	if e.View == history.ReadBack {
		c.order.readBack(process, e)
	}
	if e.Key != 0 {
		c.order.checkKey(e)
	}
}

// follow is the second pass.
func (c *checker) follow(process uint32, e *history.Event) {
	switch e.Kind {
	case history.Send:
		c.log.send(e)
		c.queues.add(e)
	case history.Complete:
		if e.Outcome == history.OK {
			c.ledger.locate(e)
			c.log.add(e)
		}
	case history.Read:
		c.followRead(process, e)
	case history.Assigned, history.Revoked, history.Seek, history.Crashed, history.TxnAbort:
		c.consumers.move(process, e)
	case history.Processed, history.Derived:
		c.effects.add(process, e)
	case history.OffsetCommit:
		c.owners.commit(process, e)
	case history.Ack, history.Nack, history.DeadLetter:
		c.queues.add(e)
	default:
	}
}

func (c *checker) followRead(process uint32, e *history.Event) {
	c.log.add(e)
	if e.View != history.ReadBack {
		c.consumers.read(process, e)
	}
	if e.Outcome == history.OK {
		c.ledger.locate(e)
		c.queues.add(e)
		c.effects.read(e)
		if !c.ledger.views[e.View].Uncommitted {
			c.txns.read(e)
		}
	}
}
