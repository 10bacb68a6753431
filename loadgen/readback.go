package loadgen

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const trimEvery = time.Second

// Reclaim frees the broker's disk while the load runs: a fresh client reads
// back what every subscription has passed, and only that is then deleted. It
// returns early, with no error, when the load ends. Where nothing can be
// deleted, the error wraps errors.ErrUnsupported.
func (g *Generator) Reclaim() error {
	if !g.workload.replays() || g.workload.isShared() {
		return fmt.Errorf("%w: trimming what is no log, or is not the load's alone", errors.ErrUnsupported)
	}
	g.readBackMu.Lock()
	defer g.readBackMu.Unlock()
	ctx := g.loading
	if ctx.Err() != nil {
		return nil
	}
	limits, err := g.finishedWith(ctx)
	if err != nil && ctx.Err() == nil {
		return err
	}
	var from []history.Position
	for i, p := range g.readBack.positions() {
		if p.Offset < limits[i].Offset {
			from = append(from, p)
		}
	}
	if len(from) == 0 {
		return nil
	}
	var trimErr error
	err = g.readBackWhile(ctx, from, limits, func() { trimErr = g.trimBehindReadBack(ctx, limits) })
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

// finishedWith returns, for each partition, the offset before which no subscription needs anything.
func (g *Generator) finishedWith(ctx context.Context) ([]history.Position, error) {
	limits := g.readBack.positions()
	for i := range limits {
		read := false
		for _, s := range g.subscriptions {
			if next := s.next[i].Load(); s.covers[limits[i].Topic] && (!read || next < limits[i].Offset) {
				limits[i].Offset, read = next, true
			}
		}
	}
	transactional, unread := g.workload.Delivery == history.ExactlyOnce, len(g.subscriptions) == 0
	if g.bank != nil || !transactional && !unread {
		return limits, nil
	}
	// Only the read-back reads the output or, without subscriptions, anything.
	ctx, cancel := context.WithTimeout(ctx, g.workload.Drain)
	defer cancel()
	findEnds := g.log.Ends
	if transactional {
		findEnds = g.transactions.StableEnds
	}
	ends, err := findEnds(ctx)
	for _, end := range ends {
		if i := g.readBack.index(end); i >= 0 && (unread || int(end.Topic) == g.workload.Topics) {
			limits[i] = end
		}
	}
	return limits, err
}

func (g *Generator) readBackToTheEnd(ctx context.Context, ends []history.Position) (caughtUp bool, err error) {
	g.readBackMu.Lock()
	defer g.readBackMu.Unlock()
	err = g.readBackWhile(ctx, g.fromStarts(g.readBack, g.readBack.positions()), nil, func() {
		caughtUp = g.awaitViews(ctx, ends, g.readBack)[0]
		g.markDrained(ctx, g.readBack, caughtUp)
	})
	g.recordTrimming(ctx)
	return caughtUp, err
}

// readBackWhile has a fresh client read for as long as wait blocks.
func (g *Generator) readBackWhile(ctx context.Context, from, limits []history.Position, wait func()) error {
	consumer, err := g.driver.Consumer(ctx, client.Subscription{Name: "read-back", From: from,
		Isolation: g.workload.isolation(), Markers: g.workload.needsMarkers()})
	if err != nil {
		return err
	}
	defer consumer.Close()
	r := &receiver{consumer: consumer, view: g.readBack, clock: g.clock, payloads: g.payloads, reads: g.readBackReads, limits: limits}
	if g.bank != nil {
		r.audit = g.audit
	}
	var reading group
	reading.start(r.run)
	defer reading.stop()
	wait()
	return nil
}
