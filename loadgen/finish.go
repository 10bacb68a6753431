package loadgen

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen/internal/impact"
)

const (
	// maxOvertime bounds how long after the schedule's end overdue messages are still sent.
	maxOvertime    = 5 * time.Second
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
	Ownership  *result.Ownership
	Skew       *result.Skew
	// EndToEndUntil says where end-to-end latency stops.
	EndToEndUntil string
	// Uncommitted counts scheduled messages whose transaction was not acknowledged as committed.
	Uncommitted int64
	// Groups and Transactions are nil without them, and Bank unless a pipeline was drained and read back.
	Groups       *result.Groups
	Transactions *result.Transactions
	Bank         *result.Bank
	// Backlog is nil unless one was built.
	Backlog *result.Backlog
	// Queue is nil outside one.
	Queue *result.Queue
	// Served is nil without a Service.
	Served *Served
	// Throttling is nil unless a quota held a client back, and Ceiling without one.
	Throttling *result.Throttling
	Ceiling    *result.Ceiling
	// Doubts are sentences about faults that were asked for and did not happen.
	Doubts []string
	// Troubles are sentences about errors that the clients met, and what may mislead in the figures.
	Troubles []string

	trace *impact.Trace
}

// Finish waits for the load to end and faults to heal, lets the subscriptions
// catch up, and reads a log back with a fresh client.
// When the context ends it does no more of
// that, and the history shows what was left undone. The measurements are good
// even with an error, which is from writing the latency log.
func (g *Generator) Finish(ctx context.Context) (*Measurements, error) {
	defer g.marks.seal()
	defer g.kill()
	defer context.AfterFunc(ctx, g.kill)()
	g.endLoad(ctx)
	finish := g.finishLog
	if g.service != nil {
		finish = g.finishService
	} else if !g.workload.replays() {
		finish = g.finishDesks
	}
	m := finish(ctx)
	if err := g.timeline.log.err; err != nil {
		return m, fmt.Errorf("writing the latency log: %w", err)
	}
	return m, nil
}

func (g *Generator) finishDesks(ctx context.Context) *Measurements {
	if g.workload.ConsumeAfter {
		g.hireWorkers()
	}
	caughtUp, answering := g.drainDesks(ctx)
	g.mishaps.stop()
	g.sampling.stop()
	observed := g.observe(ctx, answering)
	m := g.measurements(observed)
	m.Ownership, m.Troubles = nil, append(g.troubles(), g.caveats(nil)...)
	if g.workload.isQueue() {
		m.Queue = g.closeQueues(observed)
	}
	if g.bank != nil && caughtUp {
		m.Bank = g.balance()
	}
	return m
}

func (g *Generator) finishLog(ctx context.Context) *Measurements {
	ends, caughtUp, endsErr := g.drain(ctx)
	g.mishaps.stop()
	g.sampling.stop()

	g.phase.Store(ReadingBack)
	var readBack bool
	var readBackErr error
	if endsErr == nil {
		g.probeAll(ctx)
		readBack, readBackErr = g.readBackToTheEnd(ctx, ends)
	}
	m := g.measurements(g.observe(ctx, endsErr == nil))
	if g.bank != nil && caughtUp && readBack {
		m.Bank = g.balance()
	}
	m.Troubles = append(g.troubles(), g.caveats(ends)...)
	if err := errors.Join(endsErr, readBackErr); err != nil && ctx.Err() == nil {
		m.Troubles = append(m.Troubles, fmt.Sprintf("The log could not be read back: %v.", err))
	}
	return m
}

func (g *Generator) endLoad(ctx context.Context) {
	if g.awaitEnd(ctx); g.isStopped() {
		// A stop from before the clock began could not move its end.
		g.clock.endNow()
	}
	g.phase.Store(Draining)
	if g.endLoading(); g.catchUp != nil {
		g.catchUp.following.Wait()
	}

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

	g.awaitCalm(ctx)
	outstanding := func() int64 { t := g.meter.tally(); return t.sent - t.acked - t.failed }
	await(ctx, g.workload.Drain, outstanding, func(time.Duration) bool { return outstanding() == 0 })
	g.closeSenders()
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
		g.marks.record(history.Event{Kind: history.Fault, At: g.clock.now(), Cause: cause})
	}
	return observed
}

func (g *Generator) measurements(observed client.Observations) *Measurements {
	end, tally, totals := g.clock.loadEnd(), g.meter.tally(), g.timeline.totals
	m := &Measurements{
		Started: *g.clock.start.Load(), Warmup: min(g.clock.warmup, end), Duration: max(0, end-g.clock.warmup),
		Latency:  latenciesOf(totals),
		Timeline: g.timeline.intervals, EndToEndUntil: g.workload.endToEndUntil(),
		Ownership: g.owners.end(), Skew: g.meter.skew(), trace: g.trace,
	}
	if !g.isStopped() {
		m.Doubts = g.unmetMishaps()
	}
	if g.intruded.Load() {
		m.Doubts = append(m.Doubts, intrusion)
	}
	if observed.Throttles > 0 {
		m.Throttling = &result.Throttling{Seconds: observed.Throttled.Seconds(), Replies: observed.Throttles}
	}
	m.Ceiling = g.ceilingResult()
	if m.Backlog = g.catchUp.result(g.meter); m.Backlog != nil && g.catchUp.doubt != "" && !g.isStopped() {
		m.Doubts = append(m.Doubts, g.catchUp.doubt)
	}
	if g.workload.Groups != nil && !g.workload.producersOnly() {
		m.Groups = g.counts.ofGroups()
	}
	if g.workload.Delivery == history.ExactlyOnce {
		m.Transactions, m.Uncommitted = g.counts.ofTransactions(), tally.sent-tally.acked
	}
	var offered uint64
	if schedule := g.workload.schedule(); schedule != nil {
		m.Unsent = max(0, int64(schedule.Before(end))-tally.sent)
		offered = schedule.Before(end) - schedule.Before(m.Warmup)
	}
	if seconds := m.Duration.Seconds(); seconds > 0 {
		m.Throughput.MessagesPerS = float64(tally.ackedInPhase) / seconds
		m.Throughput.BytesPerS = float64(tally.ackedBytesInPhase) / seconds
		m.Throughput.OfferedPerS = float64(offered) / seconds
		m.Throughput.ReceivedPerS = float64(tally.receivedInPhase) / seconds
	}
	if observed.RawBytes > 0 {
		m.Throughput.CompressionRatio = float64(observed.CompressedBytes) / float64(observed.RawBytes)
	}
	return m
}
