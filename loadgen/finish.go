package loadgen

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// maxOvertime bounds how long after the schedule's end overdue messages are still sent.
	maxOvertime = 5 * time.Second
	// endsSettle is how long the ends must stand still to be taken for final.
	endsSettle = 100 * time.Millisecond
	// A view that has reached the claimed ends listens on for briefQuiet, or for
	// longQuiet if it has fewer messages than were acknowledged: the claim may be false.
	briefQuiet = 100 * time.Millisecond
	longQuiet  = 2 * time.Second

	observeTimeout = 2 * time.Second
)

// Measurements is what a load measured. Whether it was correct is for a checker
// to say, from the history.
type Measurements struct {
	Started time.Time
	// Warmup and Duration are as they ran, which after a Stop is less than was asked.
	Warmup, Duration time.Duration
	// Unsent counts messages that were due, but that the broker never made room for.
	Unsent     int64
	Throughput result.Throughput
	Latency    result.Latencies
	Timeline   []result.Interval
	// Troubles are sentences about errors that the clients met, and what may mislead in the figures.
	Troubles []string
}

// Finish waits for the load to end, lets the subscriptions catch up, and reads
// the log back with a fresh client. When the context ends it does no more of
// that, and the history shows what was left undone. The measurements are good
// even with an error, which is from writing the latency log.
func (g *Generator) Finish(ctx context.Context) (*Measurements, error) {
	g.endLoad(ctx)
	ends, endsErr := g.finalEnds(ctx)
	caughtUp := make([]bool, len(g.subscriptions))
	if endsErr == nil {
		caughtUp = g.awaitViews(ctx, ends, g.subscriptions...)
	}
	g.receiving.stop()
	g.sampling.stop()
	g.closeReceivers()
	for i, v := range g.subscriptions {
		g.markIf(caughtUp[i], v)
	}

	g.phase.Store(ReadingBack)
	var readBackErr error
	if endsErr == nil {
		readBackErr = g.readBackToTheEnd(ctx, ends)
	}
	m := g.measurements(g.observe(ctx, endsErr == nil))
	m.Troubles = append(g.troubles(), g.caveats(ends)...)
	if err := errors.Join(endsErr, readBackErr); err != nil && ctx.Err() == nil {
		m.Troubles = append(m.Troubles, fmt.Sprintf("The log could not be read back: %v.", err))
	}
	if err := g.timeline.log.err; err != nil {
		return m, fmt.Errorf("writing the latency log: %w", err)
	}
	return m, nil
}

func (g *Generator) endLoad(ctx context.Context) {
	planned := time.NewTimer(g.clock.loadEnd() - g.clock.now())
	defer planned.Stop()
	select {
	case <-planned.C:
	case <-g.stopped:
	case <-ctx.Done():
		g.Stop()
	}
	g.phase.Store(Draining)
	g.endLoading()

	sent := make(chan struct{})
	go func() {
		g.sending.wg.Wait()
		close(sent)
	}()
	if g.workload.Rate > 0 {
		select {
		case <-sent:
		case <-time.After(min(maxOvertime, g.workload.Drain)):
		case <-g.stopped:
		case <-ctx.Done():
		}
	}
	g.sending.stop()
	<-sent

	outstanding := func() int64 { t := g.meter.tally(); return t.sent - t.acked - t.failed }
	await(ctx, g.workload.Drain, outstanding, func(time.Duration) bool { return outstanding() == 0 })
	g.closeSenders()
}

// finalEnds waits until the log's ends stand still, since writes that nobody
// waited for may still be landing.
func (g *Generator) finalEnds(ctx context.Context) ([]history.Position, error) {
	var before []history.Position
	var deadline time.Time
	failure := errors.New("its end did not stop moving")
	// A log that grows for ever must not hold the run open.
	landed, most := int64(0), 2*g.meter.tally().sent
	for progressed := true; ; {
		if progressed {
			deadline = time.Now().Add(g.workload.Drain + endsSettle)
		}
		asking, cancel := context.WithDeadline(ctx, deadline)
		ends, err := g.log.Ends(asking)
		cancel()
		if err == nil && before != nil && slices.Equal(ends, before) {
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
		if !pause(ctx, endsSettle) || (!progressed && time.Now().After(deadline)) {
			return nil, failure
		}
	}
}

// awaitViews reports which views have read all that there is.
func (g *Generator) awaitViews(ctx context.Context, ends []history.Position, views ...*view) []bool {
	acked := g.meter.tally().acked
	caughtUp := make([]bool, len(views))
	reads := func() (n int64) {
		for _, v := range views {
			// A broker that repeats itself for ever must not hold the run open.
			n += min(v.reads.Load(), 2*g.meter.tally().sent)
		}
		return n
	}
	await(ctx, g.workload.Drain, reads, func(still time.Duration) bool {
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

func (g *Generator) markIf(caughtUp bool, v *view) {
	if caughtUp {
		g.marks.Record(&history.Event{Kind: history.CaughtUp, At: g.clock.now(), View: v.id})
	}
}

// observe outlives the context, since without the faults an allowed anomaly would fail the run.
// A cluster that was answering gets as long as it does for anything else.
func (g *Generator) observe(ctx context.Context, answering bool) client.Observations {
	within := func(ctx context.Context, patience time.Duration) (client.Observations, error) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return g.driver.Observe(ctx)
	}
	observed, err := within(context.WithoutCancel(ctx), observeTimeout)
	if err != nil && answering {
		// With an error, the driver still says what it noticed by itself.
		observed, _ = within(ctx, g.workload.Drain)
	}
	for _, cause := range observed.Faults {
		g.marks.Record(&history.Event{Kind: history.Fault, At: g.clock.now(), Cause: cause})
	}
	return observed
}

func (g *Generator) measurements(observed client.Observations) *Measurements {
	end, tally, totals := g.clock.loadEnd(), g.meter.tally(), g.timeline.totals
	m := &Measurements{
		Started: g.clock.start, Warmup: min(g.clock.warmup, end), Duration: max(0, end-g.clock.warmup),
		Latency: result.Latencies{
			Publish: latencyOf(totals[publish]), EndToEnd: latencyOf(totals[endToEnd]),
			PublishFromSend: latencyOf(totals[publishFromSend]), GeneratorLag: latencyOf(totals[generatorLag]),
		},
		Timeline: g.timeline.intervals,
	}
	if g.workload.Rate > 0 {
		m.Unsent = max(0, int64(schedule{g.workload.Rate}.before(end))-tally.sent)
	}
	if seconds := m.Duration.Seconds(); seconds > 0 {
		m.Throughput.MessagesPerS = float64(tally.ackedInPhase) / seconds
		m.Throughput.BytesPerS = m.Throughput.MessagesPerS * float64(g.workload.SizeBytes)
		m.Throughput.ReceivedPerS = float64(tally.receivedInPhase) / seconds
	}
	if observed.RawBytes > 0 {
		m.Throughput.CompressionRatio = float64(observed.CompressedBytes) / float64(observed.RawBytes)
	}
	return m
}
