package loadgen

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const maxMeterShards = 8

// Generator is a run's load in progress.
type Generator struct {
	workload Workload
	driver   client.Driver
	log      client.Log
	payloads *payloads
	clock    *clock
	meter    meter
	timeline *timeline
	// marks takes the events that belong to no client.
	marks *history.Process
	phase atomic.Value
	held  atomic.Bool

	senders       []*sender
	receivers     []*receiver
	subscriptions []*view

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
	g.cancel()
	g.wg.Wait()
}

// Start connects the workload's clients, within the context, and starts the
// clock and the load. The caller must then call Finish, and only after it close
// the history. The latency log gets the measured phase in HdrHistogram's format.
func Start(ctx context.Context, driver client.Driver, w Workload, h *history.Writer, latencies io.Writer) (*Generator, error) {
	if err := w.validate(); err != nil {
		return nil, err
	}
	log, isLog := driver.(client.Log)
	if !isLog {
		return nil, fmt.Errorf("%w: verifying a system that cannot be read back", errors.ErrUnsupported)
	}
	g := &Generator{
		workload: w, driver: driver, log: log,
		payloads: newPayloads(w, rand.Uint32()),
		clock:    &clock{warmup: w.Warmup},
		marks:    h.NewProcess(),
		stopped:  make(chan struct{}),
		readBack: newView(history.ReadBack, &w), readBackReads: h.NewProcess(),
	}
	g.meter = newMeter(g.clock, min(runtime.GOMAXPROCS(0), maxMeterShards))
	g.timeline = newTimeline(g.clock, g.meter, &latencyLog{out: latencies})
	if err := errors.Join(g.addSenders(ctx, h), g.addReceivers(ctx, h)); err != nil {
		g.closeSenders()
		g.closeReceivers()
		return nil, err
	}

	g.loading, g.endLoading = context.WithCancel(context.Background())
	g.clock.start = time.Now()
	g.clock.end.Store(int64(w.Warmup + w.Duration))
	g.timeline.log.begin(g.clock.start)
	g.sampling.start(g.timeline.run)
	for _, r := range g.receivers {
		g.receiving.start(r.run)
	}
	for _, s := range g.senders {
		g.sending.start(s.run)
	}
	return g, nil
}

func (g *Generator) addSenders(ctx context.Context, h *history.Writer) error {
	w := &g.workload
	shares := divide(w.Topics*w.Producers, MaxClients)
	for i, share := range shares {
		s := &sender{
			id: uint32(i), share: share, workload: w, clock: g.clock, payloads: g.payloads, meter: g.meter.shard(i),
			held: &g.held, sends: h.NewProcess(), completions: h.NewProcess(),
			keys:     rand.New(rand.NewPCG(w.Seed, uint64(i))),
			maxSlots: slotsPerSender(w, len(shares)),
			freed:    make(chan struct{}, 1),
		}
		var err error
		if s.alarm, err = newAlarm(); err != nil {
			return fmt.Errorf("making a producer's timer: %w", err)
		}
		if s.producer, err = g.driver.Producer(ctx, s.complete); err != nil {
			s.alarm.close()
			return err
		}
		g.senders = append(g.senders, s)
	}
	return nil
}

func (g *Generator) addReceivers(ctx context.Context, h *history.Writer) error {
	for i := range g.workload.Subscriptions {
		v := newView(history.View(i+1), &g.workload)
		g.subscriptions = append(g.subscriptions, v)
		for _, from := range assignments(g.workload) {
			consumer, err := g.driver.Consumer(ctx, client.Subscription{Name: fmt.Sprintf("subscription-%d", v.id), From: from})
			if err != nil {
				return err
			}
			g.receivers = append(g.receivers, &receiver{
				consumer: consumer, view: v, clock: g.clock, payloads: g.payloads, reads: h.NewProcess(),
				meter: g.meter.shard(len(g.senders) + len(g.receivers)),
			})
		}
	}
	return nil
}

// Clients close side by side, since each may wait a moment for a dead broker.
func (g *Generator) closeSenders() {
	var closing sync.WaitGroup
	for _, s := range g.senders {
		closing.Go(s.close)
	}
	closing.Wait()
}

func (g *Generator) closeReceivers() {
	var closing sync.WaitGroup
	for _, r := range g.receivers {
		closing.Go(r.consumer.Close)
	}
	closing.Wait()
}

// Stop ends the load now. Finish still drains it and reads it back.
func (g *Generator) Stop() {
	g.stopOnce.Do(func() {
		g.clock.endNow()
		close(g.stopped)
	})
}

// Hold keeps a flat-out load from sending more than its buffers hold, until it
// is called with false. A load with a schedule is never held.
func (g *Generator) Hold(held bool) { g.held.Store(held && g.workload.Rate == 0) }

// Phase is a stage of the load, in words fit for a progress line.
type Phase string

// The phases, in order.
const (
	WarmingUp   Phase = "warming up"
	Measuring   Phase = "measuring"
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
	}
	return p
}
