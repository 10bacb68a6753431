package loadgen

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// endsSettle is how long the ends must stand still to be taken for final.
	endsSettle = 100 * time.Millisecond
	// A view that has reached the claimed ends listens on for briefQuiet, or for
	// longQuiet if it has fewer messages than were acknowledged: the claim may be false.
	briefQuiet = 100 * time.Millisecond
	longQuiet  = 2 * time.Second
	// minStall is the least wait after which a reader that is stuck counts against the broker.
	minStall = 10 * time.Second
)

var errHanging = errors.New("a transaction that should have timed out is still open")

// patience is how long to wait without progress. A group may rightly stand
// still while it waits for a dead member, or for its transaction.
func (g *Generator) patience() time.Duration {
	patience := g.workload.Drain
	if groups := g.workload.Groups; groups != nil {
		patience += groups.SessionTimeout
	}
	if g.workload.Delivery == history.ExactlyOnce {
		patience += transactionTimeout
	}
	if w := &g.workload; w.isQueue() {
		patience += w.ackWait() + max(w.Tasks.Time, w.Tasks.SlowTime)
	}
	return patience
}

// awaitCalm waits for the faults to be healed, and for the generator's own rebalances.
func (g *Generator) awaitCalm(ctx context.Context) {
	select {
	case <-g.conductor.calm:
	case <-ctx.Done():
	}
	for g.unhealed.Load() > 0 && ctx.Err() == nil {
		retry.Pause(ctx, pollEvery)
	}
	select {
	case <-g.mishaps.rebalanced:
	case <-g.stopped:
	case <-ctx.Done():
	}
}

// drain lets the subscriptions finish, and returns the ends of every topic.
// The stages of a pipeline go one by one, since each feeds the next.
func (g *Generator) drain(ctx context.Context) (ends []history.Position, caughtUp bool, err error) {
	together := max(1, len(g.subscriptions))
	if g.bank != nil {
		together = 1
	}
	caughtUp = true
	for subscriptions := range slices.Chunk(g.subscriptions, together) {
		var views []*view
		for _, s := range subscriptions {
			views = append(views, s.view)
		}
		reached := make([]bool, len(views))
		if err == nil {
			ends, err = g.settledEnds(ctx, slices.Max(subscriptions[0].topics))
		}
		if err == nil {
			reached = g.awaitViews(ctx, ends, views...)
		}
		g.retire(subscriptions...)
		for i, v := range views {
			if caughtUp = caughtUp && reached[i]; err == nil {
				g.markDrained(ctx, v, reached[i])
			}
		}
	}
	if err == nil && len(ends) < len(g.readBack.next) {
		ends, err = g.settledEnds(ctx, int32(g.workload.Destinations()-1))
	}
	return ends, caughtUp, err
}

// retire closes the receivers and these subscriptions' consumers, side by side.
func (g *Generator) retire(subscriptions ...*subscription) {
	g.receiving.stop()
	var closing sync.WaitGroup
	for _, r := range g.receivers {
		closing.Go(r.consumer.Close)
	}
	g.receivers = nil
	for _, s := range subscriptions {
		for _, c := range s.groups {
			closing.Go(func() { c.retire(g.patience()) })
		}
		if s.desk != nil {
			closing.Go(s.desk.close)
		}
	}
	closing.Wait()
}

// markDrained blames a view that is stuck on the broker only if that answers.
func (g *Generator) markDrained(ctx context.Context, v *view, caughtUp bool) {
	kind := history.CaughtUp
	if !caughtUp {
		asking, cancel := context.WithTimeout(ctx, answerTimeout)
		defer cancel()
		if _, err := g.log.Ends(asking); err != nil || ctx.Err() != nil || g.workload.Drain < minStall {
			return
		}
		kind = history.Stalled
	}
	g.marks.record(history.Event{Kind: kind, At: g.clock.now(), View: v.id})
}

// settledEnds returns the ends of the topics up to last, once no transaction is open in them.
func (g *Generator) settledEnds(ctx context.Context, last int32) ([]history.Position, error) {
	for deadline := time.Now().Add(hangingAfter); ; {
		began := g.clock.now()
		ends, err := g.finalEnds(ctx, last)
		if err != nil {
			return nil, err
		}
		if g.workload.Delivery != history.ExactlyOnce {
			g.recordEnds(history.EndOffset, ends, began)
			return ends, nil
		}
		asking, cancel := context.WithTimeout(ctx, answerTimeout)
		asked := g.clock.now()
		stable, err := g.transactions.StableEnds(asking)
		cancel()
		stable = upToTopic(stable, last)
		settled := slices.EqualFunc(stable, ends, func(s, end history.Position) bool { return s.Offset >= end.Offset })
		switch expired := time.Now().After(deadline); {
		case err != nil && expired:
			return nil, fmt.Errorf("asking where open transactions begin: %w", err)
		case err == nil && (settled || expired):
			g.recordEndsAt(history.EndOffset, ends, began, asked)
			if g.recordEnds(history.StableOffset, stable, asked); !settled {
				return nil, errHanging
			}
			return ends, nil
		}
	}
}

func (g *Generator) recordEnds(kind history.Kind, ends []history.Position, began time.Duration) {
	g.recordEndsAt(kind, ends, began, g.clock.now())
}

func (g *Generator) recordEndsAt(kind history.Kind, ends []history.Position, began, at time.Duration) {
	for _, end := range ends {
		g.marks.record(history.Event{Kind: kind, At: at, Began: began, Pos: end})
	}
}

func upToTopic(positions []history.Position, last int32) []history.Position {
	return slices.DeleteFunc(positions, func(p history.Position) bool { return p.Topic > last })
}

// most bounds what counts as progress, so that a log that grows for ever, or a
// broker that repeats itself, cannot hold the run open.
func (g *Generator) most() int64 {
	return 2*int64(g.workload.Copies())*g.meter.tally().sent + int64(g.workload.Partitions)*g.counts.begun.Load()
}

// finalEnds waits until the ends of the topics up to last stand still, since
// writes that nobody waited for may still be landing.
func (g *Generator) finalEnds(ctx context.Context, last int32) ([]history.Position, error) {
	var before []history.Position
	var deadline time.Time
	failure := errors.New("its end did not stop moving")
	landed, most := int64(0), g.most()
	for progressed := true; ; {
		if progressed {
			deadline = time.Now().Add(g.workload.Drain + endsSettle)
		}
		asking, cancel := context.WithDeadline(ctx, deadline)
		ends, err := g.log.Ends(asking)
		cancel()
		ends = upToTopic(ends, last)
		// Others may write to a shared log for ever.
		if err == nil && before != nil && (g.workload.isShared() || slices.Equal(ends, before)) {
			return ends, nil
		}
		if before = ends; err != nil {
			before, failure = nil, err
		}
		var total int64
		for _, end := range before {
			total += end.Offset
		}
		total = min(total, most)
		progressed, landed = total > landed, max(landed, total)
		if !retry.Pause(ctx, endsSettle) || (!progressed && time.Now().After(deadline)) {
			return nil, failure
		}
	}
}

// awaitViews reports which views have finished with all that there is.
func (g *Generator) awaitViews(ctx context.Context, ends []history.Position, views ...*view) []bool {
	acked, most := g.meter.tally().acked, g.most()
	caughtUp := make([]bool, len(views))
	progress := func() (n int64) {
		for _, v := range views {
			var done int64
			for _, end := range ends {
				if i := v.index(end); i >= 0 {
					done += min(v.next[i].Load(), end.Offset)
				}
			}
			if g.starts == nil {
				done = min(done, most)
			}
			n += min(v.reads.Load(), most) + done
		}
		return n
	}
	await(ctx, g.patience(), progress, func(still time.Duration) bool {
		for i, v := range views {
			quiet := briefQuiet
			if v.reads.Load() < acked {
				quiet = longQuiet
			}
			caughtUp[i] = still >= min(quiet, g.workload.Drain) && v.reached(ends)
		}
		return !slices.Contains(caughtUp, false)
	})
	return caughtUp
}
