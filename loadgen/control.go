package loadgen

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// errDrained is returned for a fault that was asked for, and had not bitten
// when the consumers finished.
var errDrained = errors.New("the load had drained")

// The methods in this file may be called from any goroutine, until Finish
// returns. Subscriptions are numbered from 1, and a pipeline's stages are its
// subscriptions. Where one has several groups, the calls go to each in turn.

// BeginFault notes a fault that someone else injects. Finish does not drain the
// load until healed has been called, or its own context has ended.
func (g *Generator) BeginFault(text string, causes ...history.Cause) (healed func()) {
	began := g.clock.now()
	g.unhealed.Add(1)
	return sync.OnceFunc(func() {
		g.recordFault(began, text, causes...)
		g.unhealed.Add(-1)
	})
}

func (g *Generator) recordFault(began time.Duration, text string, causes ...history.Cause) {
	note := g.history.Note(text)
	for _, cause := range causes {
		g.marks.record(history.Event{Kind: history.Fault, At: g.clock.now(), Began: began, Cause: cause, Tag: note})
	}
}

// CrashConsumer has the next consumer that is between processing and committing
// die without a word, and start again after down. It returns once one has died.
func (g *Generator) CrashConsumer(ctx context.Context, subscription int, down time.Duration) error {
	c, err := g.changeable(subscription)
	if err != nil {
		return err
	}
	bit := make(chan *seat, 1)
	if err := ask(ctx, c, c.crashes, crash{down, bit}); err != nil {
		return err
	}
	s := <-bit
	g.recordFault(g.clock.now(), fmt.Sprintf("%v of %v crashed", s, c.sub.id), history.ConsumerCrash)
	return nil
}

// ReviveZombie replaces the next consumer that is about to commit a
// transaction, and then lets it try. It reports whether that was refused.
func (g *Generator) ReviveZombie(ctx context.Context, subscription int) (fenced bool, err error) {
	c, err := g.groupOf(subscription)
	if err != nil {
		return false, err
	}
	if g.workload.Delivery != history.ExactlyOnce || c.sub.output == noOutput {
		return false, fmt.Errorf("%w: a zombie in %v, which has no transactions", errors.ErrUnsupported, c.sub.id)
	}
	answer := make(chan bool, 1)
	if err := ask(ctx, c, c.zombies, chan<- bool(answer)); err != nil {
		return false, err
	}
	began := g.clock.now()
	fenced, tried := <-answer
	if !tried {
		return false, errDrained
	}
	if g.counts.zombies.Add(1); fenced {
		g.counts.fenced.Add(1)
	}
	g.recordFault(began, fmt.Sprintf("a consumer of %v was replaced, and then tried to commit", c.sub.id), history.OtherFault)
	return fenced, nil
}

func ask[T any](ctx context.Context, c *consumerGroup, requests chan<- T, request T) error {
	select {
	case requests <- request:
		return nil
	case <-c.staying.Done():
		return errDrained
	case <-ctx.Done():
		return ctx.Err()
	}
}

// AddConsumer returns once the group has rebalanced.
func (g *Generator) AddConsumer(ctx context.Context, subscription int) error {
	c, err := g.changeable(subscription)
	if err != nil {
		return err
	}
	return c.grow(ctx)
}

// RemoveConsumer has the newest consumer of the largest group finish its batch
// and leave, and returns once the rest have rebalanced. The last one cannot be removed.
func (g *Generator) RemoveConsumer(ctx context.Context, subscription int) error {
	c, err := g.groupOf(subscription)
	if err != nil {
		return err
	}
	for _, other := range c.sub.groups {
		if other.size() > c.size() {
			c = other
		}
	}
	began := g.clock.now()
	before, _ := c.state()
	s := c.removeSeat()
	if s == nil {
		return fmt.Errorf("%v has no consumer to spare", c.sub.id)
	}
	return c.awaitRebalance(ctx, began, before, fmt.Sprintf("%v left %v", s, c.sub.id))
}

func (c *consumerGroup) grow(ctx context.Context) error {
	if c.size() >= MaxClients {
		return fmt.Errorf("%v has %d consumers, which is the limit", c.sub.id, MaxClients)
	}
	began := c.g.clock.now()
	before, _ := c.state()
	s := c.addSeat()
	if s == nil {
		return errDrained
	}
	return c.awaitRebalance(ctx, began, before, fmt.Sprintf("%v joined %v", s, c.sub.id))
}

func (c *consumerGroup) awaitRebalance(ctx context.Context, began time.Duration, before int32, text string) error {
	for {
		if generation, stable := c.state(); stable && generation != before {
			c.g.recordFault(began, text, history.Rebalance)
			return nil
		}
		if c.staying.Err() != nil {
			return errDrained
		}
		if !retry.Pause(ctx, pollEvery) {
			return ctx.Err()
		}
	}
}

// slowdown holds back a group's oldest seats, those that are yet to join included.
type slowdown struct {
	seats int
	each  time.Duration
}

// SlowConsumers makes up to count of a group's oldest consumers take this much
// longer over each message, until restore is called, which returns how many
// messages were slowed. As with BeginFault, Finish waits for that.
func (g *Generator) SlowConsumers(subscription, count int, each time.Duration) (restore func() int64, err error) {
	c, err := g.groupOf(subscription)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	who := c.seats[0].String()
	if count > 1 {
		who = fmt.Sprintf("up to %d consumers", count)
	}
	healed := g.BeginFault(fmt.Sprintf("%s of %v took %v over each message", who, c.sub.id, each), history.OtherFault)
	slow, before := &slowdown{count, each}, c.slowed.Load()
	c.slowdowns = append(c.slowdowns, slow)
	c.setDelays()
	return func() int64 {
		defer healed()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.slowdowns = slices.DeleteFunc(c.slowdowns, func(other *slowdown) bool { return other == slow })
		c.setDelays()
		return c.slowed.Load() - before
	}, nil
}

// setDelays needs the lock.
func (c *consumerGroup) setDelays() {
	for i, s := range c.seats {
		var delay time.Duration
		for _, slow := range c.slowdowns {
			if i < slow.seats {
				delay += slow.each
			}
		}
		s.delay.Store(int64(delay))
	}
}

func (g *Generator) groupOf(subscription int) (*consumerGroup, error) {
	if subscription < 1 || subscription > len(g.subscriptions) {
		return nil, fmt.Errorf("there is no subscription %d; the run has %d", subscription, len(g.subscriptions))
	}
	s := g.subscriptions[subscription-1]
	if len(s.groups) == 0 {
		return nil, fmt.Errorf("%w: changing consumers that are in no group", errors.ErrUnsupported)
	}
	return s.groups[int(s.turns.Add(1)-1)%len(s.groups)], nil
}

// changeable refuses pub/sub, which owes nothing to a consumer that comes or goes.
func (g *Generator) changeable(subscription int) (*consumerGroup, error) {
	if g.workload.Pattern == client.PatternPubSub {
		return nil, fmt.Errorf("%w: crashing or adding a consumer of pub/sub", errors.ErrUnsupported)
	}
	return g.groupOf(subscription)
}

func (c *consumerGroup) size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.seats)
}
