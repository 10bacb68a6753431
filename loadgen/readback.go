package loadgen

import (
	"context"
	"errors"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const trimEvery = time.Second

// Reclaim frees the broker's disk while the load runs: a fresh client reads
// back what every subscription has passed, and only that is then deleted. It
// returns early, with no error, when the load ends.
func (g *Generator) Reclaim() error {
	g.readBackMu.Lock()
	defer g.readBackMu.Unlock()
	ctx := g.loading
	if ctx.Err() != nil {
		return nil
	}
	limits, from := g.slowestSubscription(), []history.Position(nil)
	for i, p := range g.readBack.positions() {
		if p.Offset < limits[i].Offset {
			from = append(from, p)
		}
	}
	if len(from) == 0 {
		return nil
	}
	var trimErr error
	err := g.readBackWhile(ctx, from, limits, func() { trimErr = g.trimBehindReadBack(ctx, limits) })
	if ctx.Err() != nil {
		return nil // The last read-back carries on from here.
	}
	return errors.Join(err, trimErr)
}

// trimBehindReadBack frees the disk as the reading goes on. A busy broker takes
// in as much during a round as the round reads, so waiting for its end would be too late.
func (g *Generator) trimBehindReadBack(ctx context.Context, limits []history.Position) error {
	for reached := false; !reached; {
		reads, due := g.readBack.reads.Load(), time.Now().Add(trimEvery)
		moved := await(ctx, g.workload.Drain, g.readBack.reads.Load, func(time.Duration) bool {
			reached = g.readBack.reached(limits)
			return reached || (time.Now().After(due) && g.readBack.reads.Load() > reads)
		})
		if !moved {
			return errors.New("the read-back stalled")
		}
		trimCtx, cancel := context.WithTimeout(ctx, g.workload.Drain)
		err := g.log.Trim(trimCtx, g.readBack.positions())
		if cancel(); err != nil {
			return err
		}
	}
	return nil
}

func (g *Generator) slowestSubscription() []history.Position {
	slowest := g.subscriptions[0].positions()
	for _, v := range g.subscriptions[1:] {
		for i, p := range v.positions() {
			slowest[i].Offset = min(slowest[i].Offset, p.Offset)
		}
	}
	return slowest
}

func (g *Generator) readBackToTheEnd(ctx context.Context, ends []history.Position) error {
	g.readBackMu.Lock()
	defer g.readBackMu.Unlock()
	return g.readBackWhile(ctx, g.readBack.positions(), nil, func() {
		g.markIf(g.awaitViews(ctx, ends, g.readBack)[0], g.readBack)
	})
}

// readBackWhile has a fresh client read for as long as wait blocks.
func (g *Generator) readBackWhile(ctx context.Context, from, limits []history.Position, wait func()) error {
	consumer, err := g.driver.Consumer(ctx, client.Subscription{Name: "read-back", From: from})
	if err != nil {
		return err
	}
	defer consumer.Close()
	r := &receiver{consumer: consumer, view: g.readBack, clock: g.clock, payloads: g.payloads, reads: g.readBackReads, limits: limits}
	var reading group
	reading.start(r.run)
	defer reading.stop()
	wait()
	return nil
}
