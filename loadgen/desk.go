package loadgen

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen/internal/tasks"
)

// desk is what the consumers of a subscription share, where there is no log: in a queue, or pub/sub.
type desk struct {
	client.Subscription
	book *tasks.Book
	// stages has one for each topic of a pipeline but the last.
	stages []stage
	// busy counts the consumers with messages in hand, steps the batches that
	// they and the reader of dead letters finished, and errors what they met.
	busy, steps, errors atomic.Int64

	deadLetters client.Consumer
	burying     group
}

func (g *Generator) addDesk(ctx context.Context, s *subscription) (err error) {
	w := &g.workload
	d := &desk{book: tasks.NewBook(w.mix(), w.Queue.MaxDeliveries)}
	d.Name, d.From = w.SubscriptionNames()[s.id-1], s.positions()
	// A fault may break a connection more than once before it is over.
	d.book.Upset(w.BrokerFaults * w.Queue.MaxDeliveries)
	if g.bank != nil {
		d.stages = []stage{g.bank.stageFor(route{output: withdrawn}, w), g.bank.stageFor(route{output: deposited}, w)}
	}
	s.desk = d
	if w.Queue.MaxDeliveries > 0 {
		if d.deadLetters, err = g.queues.DeadLetters(ctx, d.Name); err != nil {
			return fmt.Errorf("opening the dead letters: %w", err)
		}
		d.burying.start(func(ctx context.Context) { g.readDeadLetters(ctx, s) })
	}
	c := g.newGroup(s, cohort{d.Name, s.topics})
	s.groups, g.groups = append(s.groups, c), append(g.groups, c)
	for i := 0; i < w.Consumers && !w.hiresLate(); i++ {
		c.addSeat()
	}
	return nil
}

func (g *Generator) readDeadLetters(ctx context.Context, s *subscription) {
	deliveries := make([]client.Delivery, receiveBatch)
	for ctx.Err() == nil {
		n, err := s.desk.deadLetters.Receive(ctx, deliveries)
		for i := range deliveries[:n] {
			if e := g.payloads.read(&deliveries[i], s.id, g.clock.now()); e.Outcome == history.OK {
				s.desk.book.Bury(e.Msg, e.At)
			} else {
				e.Pos.Offset = history.NoOffset
				g.marks.record(e)
			}
			s.desk.steps.Add(1)
		}
		if err != nil && ctx.Err() == nil {
			s.lastErr.Store(new(fmt.Errorf("reading the dead letters: %w", err)))
			s.desk.errors.Add(1)
			retry.Pause(ctx, errorPause)
		}
	}
}

func (d *desk) close() {
	if d.burying.stop(); d.deadLetters != nil {
		d.deadLetters.Close()
	}
}

// debts tells exactly how many messages each subscription is owed, where no end offset can.
type debts struct {
	mix tasks.Mix
	// results counts those that a pipeline's stages had acknowledged.
	results atomic.Int64

	mu sync.Mutex
	// unacknowledged are owed to nobody, although they may arrive.
	unacknowledged tasks.Set
}

// forgive does nothing on a log, which has no debts.
func (d *debts) forgive(id history.MessageID) {
	if d != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.unacknowledged.Add(d.mix.Dense(id))
	}
}

// isPaid reports whether every acknowledged message has been finished or given up.
func (g *Generator) isPaid(d *desk) bool {
	g.debts.mu.Lock()
	closed := d.book.Closed(&g.debts.unacknowledged)
	g.debts.mu.Unlock()
	return closed >= g.meter.tally().acked+g.debts.results.Load()
}

// drainDesks lets the subscriptions finish, side by side. It also reports whether the system still answers.
func (g *Generator) drainDesks(ctx context.Context) (caughtUp, answering bool) {
	marks := make([]history.Kind, len(g.subscriptions))
	var draining sync.WaitGroup
	for i, s := range g.subscriptions {
		draining.Go(func() { marks[i] = g.awaitDesk(ctx, s) })
	}
	draining.Wait()
	g.retire(g.subscriptions...)
	caughtUp = true
	for i, kind := range marks {
		if caughtUp = caughtUp && kind == history.CaughtUp; kind != 0 {
			answering = true
			g.marks.record(history.Event{Kind: kind, At: g.clock.now(), View: g.subscriptions[i].id})
		}
	}
	return caughtUp, answering
}

// awaitDesk returns CaughtUp, Stalled, or zero if it cannot tell.
//
// An empty queue is not enough: its last messages may be on their way, or in a
// client's buffer. So while any is missing, it must stay empty and quiet for long.
func (g *Generator) awaitDesk(ctx context.Context, s *subscription) history.Kind {
	w, d := &g.workload, s.desk
	longest := min(minStall, w.Drain)
	most := 2 * int64(w.Copies()) * g.meter.tally().sent * int64(2+w.Queue.MaxDeliveries)
	var emptySince time.Time
	var steps, errors int64
	var answered, empty bool
	// stirred looks back to its last call.
	stirred := func() bool {
		stepsBefore, errorsBefore, busy := steps, errors, d.busy.Load() > 0
		steps, errors = d.steps.Load(), d.errors.Load()
		return busy || steps != stepsBefore || errors != errorsBefore && !g.isPaid(d)
	}
	// Asking can disturb a system's consumers, so it is left for the start and the end of a quiet.
	caughtUp := await(ctx, g.patience()+longest, func() int64 { return min(d.steps.Load(), most) }, func(still time.Duration) bool {
		quiet := longest
		if retry.Pause(ctx, errorPause); g.isPaid(d) {
			quiet = briefQuiet
		}
		if g.intruded.Load() {
			// The queue will never be empty.
			return g.isPaid(d) || still >= longest
		} else if stirred() {
			emptySince = time.Time{}
			return false
		}
		first := emptySince.IsZero()
		if !first && time.Since(emptySince) < quiet {
			return false
		}
		if answered, empty = g.isEmpty(ctx, d); !empty || stirred() {
			emptySince = time.Time{}
			return false
		}
		if first {
			emptySince = time.Now()
		}
		return !first
	})
	switch {
	case ctx.Err() != nil || g.intruded.Load():
		return 0
	case caughtUp:
		return history.CaughtUp
	case answered && !empty && w.Drain >= minStall && d.busy.Load() == 0 && steps < most:
		return history.Stalled
	default:
		return 0
	}
}

// isEmpty takes any answer from pub/sub for a yes, since that holds nothing.
func (g *Generator) isEmpty(ctx context.Context, d *desk) (answered, empty bool) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if !g.workload.isQueue() {
		_, err := g.driver.Observe(ctx)
		return err == nil, err == nil
	}
	depth, err := g.queues.Depth(ctx, d.Name)
	return err == nil, err == nil && depth == 0
}
