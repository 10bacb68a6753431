package rabbitmq

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/internal/retry"
)

// quietTime is how long workers must get nothing before Depth disturbs them.
const quietTime = 100 * time.Millisecond

// Depth has to make up for AMQP, which counts the messages that wait but not those
// on their way to a worker, or with a dead one. So it answers zero only after it has
// had the idle workers hang up, which hands back any such, and found the queues
// empty and without a consumer. The workers then connect again.
func (d *driver) Depth(ctx context.Context, subscription string) (depth int64, err error) {
	if d.layout.Pattern != client.PatternQueue {
		return 0, unsupported.Errorf("the %s pattern has no depth", d.layout.Pattern)
	}
	if err := d.checkSubscription(subscription); err != nil {
		return 0, err
	}
	select {
	case d.measuring <- struct{}{}:
		defer func() { <-d.measuring }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	g := gauge{autoAck: d.layout.Queue.AutoAck}
	d.mu.Lock()
	g.workers = slices.Collect(maps.Keys(d.workers[subscription]))
	d.mu.Unlock()
	for _, destination := range d.layout.Destinations {
		g.queues = append(g.queues, queueName(destination, subscription))
	}
	err = d.admin.ask(ctx, 0, func(ch *amqp.Channel) (err error) {
		depth, err = g.measure(ctx, ch)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("counting the messages of %s: %w", subscription, err)
	}
	return depth, nil
}

// gauge is one measurement. Where there may be messages that it cannot count, it answers 1.
type gauge struct {
	queues  []string
	workers []*consumer
	autoAck bool
}

func (g *gauge) measure(ctx context.Context, ch *amqp.Channel) (int64, error) {
	waiting, consumers, err := g.count(ch)
	held, arrived, own := g.inHand()
	switch {
	case err != nil || waiting+held > 0:
		return waiting + held, err
	case consumers > own:
		return 1, nil
	case own > 0:
		retry.Pause(ctx, quietTime)
		if _, now, _ := g.inHand(); now != arrived {
			return 1, nil
		}
	}
	if g.autoAck {
		// What is on its way is settled, and hanging up would lose it.
		if consumers > 0 {
			return 0, nil
		}
		return g.peek(ch)
	}
	resume, idle := g.suspend(ctx)
	defer resume()
	if !idle {
		return 1, nil
	}
	return g.confirmEmpty(ctx, ch)
}

func (g *gauge) count(ch *amqp.Channel) (waiting int64, consumers int, err error) {
	for _, name := range g.queues {
		q, err := inspect(ch, name)
		if err != nil {
			return 0, 0, err
		}
		waiting, consumers = waiting+int64(q.Messages), consumers+q.Consumers
	}
	return waiting, consumers, nil
}

func (g *gauge) inHand() (held, arrived int64, consumers int) {
	for _, w := range g.workers {
		held, arrived, consumers = held+w.current().held.Load(), arrived+w.arrived.Load(), consumers+len(w.sources)
	}
	return held, arrived, consumers
}

// suspend stops at the first worker that has a message.
func (g *gauge) suspend(ctx context.Context) (resume func(), idle bool) {
	var gated []*consumer
	resume = func() {
		for _, w := range gated {
			<-w.gate
		}
	}
	var closing sync.WaitGroup
	defer closing.Wait()
	for _, w := range g.workers {
		select {
		case w.gate <- struct{}{}:
			gated = append(gated, w)
		case <-ctx.Done():
			return resume, false
		}
		w.mu.Lock()
		s := w.session
		idle = s.retired || s.held.Load() == 0
		s.retired = idle
		w.mu.Unlock()
		if !idle {
			return resume, false
		}
		closing.Go(func() { s.link.close(s.ch) })
	}
	return resume, true
}

func (g *gauge) confirmEmpty(ctx context.Context, ch *amqp.Channel) (int64, error) {
	waiting, consumers, err := g.count(ch)
	// A queue hears a moment later that a consumer has gone.
	for tries := 0; err == nil && consumers > 0 && tries < 10 && retry.Pause(ctx, retryPause); tries++ {
		waiting, consumers, err = g.count(ch)
	}
	if err != nil || waiting > 0 || consumers > 0 {
		return max(1, waiting), err
	}
	if waiting, err := g.peek(ch); err != nil || waiting > 0 {
		return waiting, err
	}
	waiting, consumers, err = g.count(ch)
	return max(waiting, int64(min(1, consumers))), err
}

// peek asks for a message, since a quorum queue whose leader does not answer is counted as empty.
func (g *gauge) peek(ch *amqp.Channel) (int64, error) {
	for _, name := range g.queues {
		// Closing the channel hands the message back.
		if m, found, err := ch.Get(name, false); err != nil || found {
			return int64(m.MessageCount) + 1, err
		}
	}
	return 0, nil
}
