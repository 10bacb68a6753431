package loadgen

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/internal/units"
)

const (
	watchBacklogEvery = 10 * time.Millisecond
	// briefDrain is too few readings to take a rate from.
	briefDrain = 25 * watchBacklogEvery
	// A backlog under load is never quite empty. It counts as drained at the
	// lesser of this much traffic and this share of itself.
	usualBacklog, usualBacklogShare = 100 * time.Millisecond, 0.01
)

// Backlog has the consumers pause after the warm-up, and catch up under load.
// The workload's Duration then counts from when they have.
type Backlog struct {
	// Messages is how many are to wait for a subscription. Zero means no pause.
	Messages int64
	// Drain is the share of them after which the backlog counts as drained.
	Drain float64
}

// catchUp is a backlog being built and drained. Its methods do nothing on nil.
type catchUp struct {
	clock *clock
	// resumed is closed when the consumers may go on.
	resumed chan struct{}
	// resumedAt and drainedAt are openEnd until they are known.
	resumedAt, drainedAt atomic.Int64
	following            sync.WaitGroup

	// These two are ready once following is done.
	figures result.Backlog
	doubt   string
}

func newCatchUp(w *Workload, c *clock) *catchUp {
	if w.Backlog.Messages == 0 {
		return nil
	}
	u := &catchUp{clock: c, resumed: make(chan struct{})}
	u.resumedAt.Store(int64(openEnd))
	u.drainedAt.Store(int64(openEnd))
	return u
}

// await holds a consumer of a log while the backlog builds.
func (u *catchUp) await(ctx context.Context) {
	if u != nil && u.clock.begun() && u.clock.now() >= u.clock.warmup {
		select {
		case <-u.resumed:
		case <-ctx.Done():
		}
	}
}

// hiresLate keeps a queue's workers away altogether. One that paused would sit
// on what it had prefetched, which the system would rightly deliver again.
func (w *Workload) hiresLate() bool {
	return w.isQueue() && (w.Backlog.Messages > 0 || w.ConsumeAfter)
}

func (g *Generator) hireWorkers() {
	for _, c := range g.groups {
		for range g.workload.Consumers {
			c.addSeat()
		}
	}
}

func (g *Generator) largestBacklog() (largest int64) {
	g.meter.flushWritten()
	for _, s := range g.subscriptions {
		largest = max(largest, s.backlog.size())
	}
	return largest
}

// followBacklog also says when the load ends.
func (g *Generator) followBacklog() {
	u, w := g.catchUp, &g.workload
	retry.Pause(g.loading, w.Warmup-g.clock.now())
	size, built := g.awaitBacklog(1, w.Backlog.Messages)
	resumedAt, ackedBefore := g.clock.now(), g.meter.tally().acked
	u.resumedAt.Store(int64(resumedAt))
	if close(u.resumed); w.hiresLate() {
		g.hireWorkers()
	}
	f := &u.figures
	*f = result.Backlog{Messages: size, Bytes: size * int64(w.SizeBytes), ResumedS: resumedAt.Seconds(), Left: size}
	if !built {
		u.doubt = fmt.Sprintf("The backlog stopped growing at %s of the %s messages that were asked for.", units.FormatCount(size), units.FormatCount(w.Backlog.Messages))
		g.endAt(g.clock.now())
		return
	}

	usual := min(usualBacklog.Seconds()*w.Rate, usualBacklogShare*float64(size))
	f.Left, f.Drained = g.awaitBacklog(-1, int64(max(usual, math.Round((1-w.Backlog.Drain)*float64(size)))))
	now := g.clock.now()
	u.drainedAt.Store(int64(now))
	if f.DrainS = (now - resumedAt).Seconds(); f.DrainS > 0 {
		f.DrainedPerS = float64(size-f.Left) / f.DrainS
		f.DeliveredPerS = max(0, f.DrainedPerS+float64(g.meter.tally().acked-ackedBefore)/f.DrainS)
	}
	if !f.Drained {
		u.doubt = fmt.Sprintf("The backlog did not drain under load: it reached no new low for %s, and stood at %s messages. Lower the rate, or add consumers.",
			units.FormatDuration(w.Drain), units.FormatCount(f.Left))
		g.endAt(now)
		return
	}
	g.endAt(now + w.Duration)
}

// awaitBacklog waits for the largest backlog to rise (1) or fall (-1) to a goal. It
// gives up with the load, or once that has come no nearer than ever for the drain's time.
func (g *Generator) awaitBacklog(direction, goal int64) (size int64, reached bool) {
	nearest, since := int64(math.MaxInt64), g.clock.now()
	for {
		size = g.largestBacklog()
		away := direction * (goal - size)
		if away <= 0 {
			return size, true
		}
		if away < nearest {
			nearest, since = away, g.clock.now()
		}
		if g.clock.now()-since >= g.workload.Drain || !retry.Pause(g.loading, watchBacklogEvery) {
			return size, false
		}
	}
}

// backlogLatencies is one meter shard's publish latency, by what the backlog was doing when a message was due.
type backlogLatencies struct {
	of                 *catchUp
	building, draining *hdrhistogram.Histogram
}

func (u *catchUp) newLatencies() *backlogLatencies {
	if u == nil {
		return nil
	}
	return &backlogLatencies{u, newHistogram(), newHistogram()}
}

func (l *backlogLatencies) record(due, latency time.Duration) {
	switch {
	case due < l.of.clock.warmup:
	case int64(due) < l.of.resumedAt.Load():
		recordIn(l.building, latency)
	case int64(due) < l.of.drainedAt.Load():
		recordIn(l.draining, latency)
	}
}

// result needs the senders to have closed.
func (u *catchUp) result(m meter) *result.Backlog {
	if u == nil {
		return nil
	}
	all := u.newLatencies()
	for _, shard := range m {
		all.building.Merge(shard.backlog.building)
		all.draining.Merge(shard.backlog.draining)
	}
	u.figures.PublishBuilding, u.figures.PublishDraining = spreadOf(all.building), spreadOf(all.draining)
	return &u.figures
}
