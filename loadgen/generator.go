package loadgen

import (
	"context"
	"io"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen/internal/impact"
	"github.com/brokerlab/brokerlab/loadgen/internal/ownership"
)

const maxMeterShards = 8

// Generator is a run's load in progress.
type Generator struct {
	workload Workload
	driver   client.Driver
	// These four are the driver too, if the workload needs them.
	log          client.Log
	queues       client.Queues
	coordinator  client.Groups
	transactions client.Transactions
	history      *history.Writer
	payloads     *payloads
	clock        *clock
	meter        meter
	timeline     *timeline
	trace        *impact.Trace
	// written counts what the producers had acknowledged.
	written *dueCounts
	owners  *owners
	// marks takes the events that belong to no client.
	marks  journal
	counts counts
	phase  atomic.Value
	held   atomic.Bool

	senders       []*sender
	receivers     []*receiver
	subscriptions []*subscription
	groups        []*consumerGroup
	// bank is nil outside a pipeline.
	bank *banking
	// debts and tasks are nil on a log.
	debts *debts
	tasks *taskMeter

	// starts is where each partition of a shared log ended before the load, and otherwise nil.
	starts []history.Position
	// intruded means that somebody else's message came from a queue.
	intruded atomic.Bool
	budget   budget
	// service is nil without one.
	service *service

	// catchUp is nil unless a backlog is built.
	catchUp *catchUp

	mishaps   mishaps
	unhealed  atomic.Int64
	conductor conductor
	// producerTurns counts the crashes that were dealt to the senders.
	producerTurns atomic.Int64
	// alive ends when Finish does, or is abandoned.
	alive context.Context
	kill  context.CancelFunc

	sending, receiving, sampling group
	stopped                      chan struct{}
	stopOnce                     sync.Once

	// readBackMu lets one round of reading back run at a time.
	readBackMu    sync.Mutex
	readBack      *view
	readBackReads *history.Process
	// loading ends with the load, and takes a Reclaim with it.
	loading    context.Context
	endLoading context.CancelFunc
}

// group is goroutines that stop together.
type group struct {
	ctx    context.Context
	cancel context.CancelFunc
	wg     sync.WaitGroup
}

func (g *group) start(run func(context.Context)) {
	if g.ctx == nil {
		g.ctx, g.cancel = context.WithCancel(context.Background())
	}
	g.wg.Go(func() { run(g.ctx) })
}

func (g *group) stop() {
	if g.cancel != nil {
		g.cancel()
	}
	g.wg.Wait()
}

// Start connects the workload's clients and waits for its groups to be stable,
// within the context, and starts the clock and the load. The history must have
// the workload's Header.
//
// The caller must then call Finish, and only after it close
// the history. The latency log gets the measured phase in HdrHistogram's format.
func Start(ctx context.Context, driver client.Driver, w Workload, h *history.Writer, latencies io.Writer) (*Generator, error) {
	if err := w.validate(); err != nil {
		return nil, err
	}
	g := &Generator{
		workload: w, driver: driver, history: h,
		payloads: newPayloads(w, rand.Uint32()),
		clock:    &clock{warmup: w.Warmup, planned: w.Warmup + w.Duration},
		marks:    journal{process: h.NewProcess()},
		stopped:  make(chan struct{}),
		readBack: newView(history.ReadBack, &w, nil), readBackReads: h.NewProcess(),
	}
	g.budget.limit, g.budget.stop = w.Ceiling.Bytes, g.Stop
	if w.Service != nil {
		g.readBack = newView(history.ReadBack, &w, []int32{serviceInput})
	}
	if err := g.findAbilities(); err != nil {
		return nil, err
	}
	if w.Pipeline != nil {
		g.bank = newBanking(&w)
	}
	if !w.replays() {
		g.debts, g.tasks = &debts{mix: w.mix()}, newTaskMeter(g.clock, w.mix())
	}
	g.trace, g.written = newTrace(&w), newDueCounts(&w)
	g.owners = &owners{clock: g.clock, record: ownership.NewRecord(max(1, len(w.routes())))}
	g.meter = newMeter(g.clock, &w, min(runtime.GOMAXPROCS(0), maxMeterShards), g.trace, g.written)
	g.catchUp = newCatchUp(&w, g.clock)
	for _, shard := range g.meter {
		shard.backlog = g.catchUp.newLatencies()
	}
	g.timeline = newTimeline(g.clock, g.meter, &g.workload, &latencyLog{out: latencies})
	g.alive, g.kill = context.WithCancel(context.Background())
	if err := g.connect(ctx); err != nil {
		g.kill()
		g.service.close()
		g.closeSenders()
		g.retire(g.subscriptions...)
		g.marks.seal()
		return nil, err
	}

	g.loading, g.endLoading = context.WithCancel(context.Background())
	g.planEnd()
	start := time.Now()
	g.clock.start.Store(&start)
	g.timeline.log.begin(start)
	g.sampling.start(g.timeline.run)
	if w.Groups != nil {
		g.sampling.start(g.probe)
	}
	if w.Conducted && w.replays() {
		g.sampling.start(g.watchEnds)
	}
	for _, r := range g.receivers {
		g.receiving.start(r.run)
	}
	for _, s := range g.senders {
		g.sending.start(s.run)
	}
	if g.catchUp != nil {
		g.catchUp.following.Go(g.followBacklog)
	}
	g.startMishaps()
	return g, nil
}

// Stop ends the load now. Finish still drains it and reads it back.
func (g *Generator) Stop() {
	g.stopOnce.Do(func() {
		g.clock.endNow()
		close(g.stopped)
	})
}

func (g *Generator) isStopped() bool {
	select {
	case <-g.stopped:
		return true
	default:
		return false
	}
}

// Hold keeps a flat-out load from sending more than its buffers hold, until it
// is called with false. A load with a schedule is never held.
func (g *Generator) Hold(held bool) { g.held.Store(held && g.workload.Rate == 0) }

// Phase is a stage of the load, in words fit for a progress line.
type Phase string

// The phases. A backlog's two come first in the measured phase.
const (
	WarmingUp   Phase = "warming up"
	Measuring   Phase = "measuring"
	Building    Phase = "building a backlog"
	CatchingUp  Phase = "catching up"
	Draining    Phase = "draining"
	ReadingBack Phase = "reading back"
)

// Progress is a snapshot of a running load.
type Progress struct {
	Phase                           Phase
	Elapsed                         time.Duration
	Sent, Acked, Received, ReadBack int64
	// Latest is the last whole interval.
	Latest result.Interval
}

// Progress may be called at any time, from any goroutine.
func (g *Generator) Progress() Progress {
	t := g.meter.tally()
	p := Progress{
		Phase: Measuring, Elapsed: g.clock.now(), Latest: g.timeline.latest(),
		Sent: t.sent, Acked: t.acked, Received: t.received, ReadBack: g.readBack.reads.Load(),
	}
	if phase, ended := g.phase.Load().(Phase); ended {
		p.Phase = phase
	} else if p.Elapsed < g.clock.warmup {
		p.Phase = WarmingUp
	} else if u := g.catchUp; u != nil && int64(p.Elapsed) < u.resumedAt.Load() {
		p.Phase = Building
	} else if u != nil && int64(p.Elapsed) < u.drainedAt.Load() {
		p.Phase = CatchingUp
	}
	return p
}
