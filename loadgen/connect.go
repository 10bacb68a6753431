package loadgen

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/shape"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func (g *Generator) findAbilities() error {
	g.log, _ = g.driver.(client.Log)
	g.queues, _ = g.driver.(client.Queues)
	g.coordinator, _ = g.driver.(client.Groups)
	g.transactions, _ = g.driver.(client.Transactions)
	switch {
	case g.log == nil && g.workload.replays():
		return fmt.Errorf("%w: the pattern log, on a system that cannot be read back", errors.ErrUnsupported)
	case g.queues == nil && g.workload.isQueue():
		return fmt.Errorf("%w: the pattern queue, which the system does not have", errors.ErrUnsupported)
	case g.coordinator == nil && g.workload.Groups != nil:
		return fmt.Errorf("%w: consumer groups, which the system does not have", errors.ErrUnsupported)
	case g.transactions == nil && g.workload.Delivery == history.ExactlyOnce:
		return fmt.Errorf("%w: exactly-once delivery on a system without transactions", errors.ErrUnsupported)
	}
	return nil
}

func (g *Generator) connect(ctx context.Context) error {
	if err := g.addSenders(ctx); err != nil {
		return err
	}
	if err := g.findStarts(ctx); err != nil {
		return err
	}
	if g.workload.Service != nil {
		return g.addService(ctx)
	}
	for _, r := range g.workload.routes() {
		if err := g.addSubscription(ctx, r); err != nil {
			return err
		}
	}
	if err := g.awaitGroups(ctx); err != nil || g.workload.Ready == nil {
		return err
	}
	return g.workload.Ready(ctx)
}

func (g *Generator) addSenders(ctx context.Context) error {
	w := &g.workload
	shares := divide(w.Topics*w.Producers, MaxClients)
	var zipf *shape.Zipf
	if w.KeySkew > 0 {
		zipf = shape.NewZipf(w.Keys, w.KeySkew)
	}
	for i, share := range shares {
		s := &sender{
			id: g.newProducerNumber(), share: share, workload: w, clock: g.clock, payloads: g.payloads, meter: g.meter.shard(i),
			mix: w.mix(), debts: g.debts, held: &g.held, sends: g.history.NewProcess(), completions: g.history.NewProcess(),
			keys:     rand.New(rand.NewPCG(w.Seed, uint64(i))),
			composer: newComposer(w, g.payloads, i), zipf: zipf,
			maxSlots: slotsPerSender(w, len(shares)), governor: newGovernor(w.Ceiling.Rate, share), budget: &g.budget, alone: len(shares) == 1,
			freed: make(chan struct{}, 1),
		}
		var err error
		if !w.simulated {
			s.alarm, err = newAlarm()
		}
		if err != nil {
			return fmt.Errorf("making a producer's timer: %w", err)
		}
		if w.Delivery == history.ExactlyOnce {
			b := &batcher{writer: g.newWriter(fmt.Sprintf("producer-%d", i)), random: rand.New(rand.NewPCG(w.Seed, ^uint64(i)))}
			if s.batcher = b; w.Aborts > 0 {
				// The first comes at once, so that even a slow run has one.
				b.owedAborts = 1 + b.random.Float64()
			}
			b.current, err = b.writer.open(ctx, s.complete)
			s.producer = b.current
		} else {
			s.producer, err = g.driver.Producer(ctx, s.complete)
		}
		if err != nil {
			s.alarm.close()
			return err
		}
		g.senders, s.meter.senders = append(g.senders, s), append(s.meter.senders, s)
	}
	return nil
}

func (g *Generator) addSubscription(ctx context.Context, r route) error {
	w := &g.workload
	s := &subscription{view: newView(history.View(len(g.subscriptions)+1), w, r.topics), route: r}
	s.backlog = backlog{written: g.written, delivered: newDueCounts(w)}
	if n := len(g.subscriptions); g.bank != nil && n > 0 {
		s.backlog.written = newDueCounts(w)
		g.subscriptions[n-1].passedOn = s.backlog.written
	}
	g.subscriptions, g.timeline.backlogs = append(g.subscriptions, s), append(g.timeline.backlogs, s.backlog)
	if !w.replays() {
		return g.addDesk(ctx, s)
	}
	if g.starts != nil {
		s.beginAt(g.starts)
	}
	if w.Groups == nil {
		return g.addReceivers(ctx, s)
	}
	s.seen, s.timed = make([]frontier, len(s.next)), make([]frontier, len(s.next))
	if g.bank != nil {
		s.stage = g.bank.stageFor(r, w)
	}
	for _, cohort := range r.cohorts {
		c := g.newGroup(s, cohort)
		if g.starts != nil {
			starts := g.startsOf(cohort.topics)
			if err := g.place(ctx, cohort.name, s.id, starts); err != nil {
				c.halt()
				return err
			}
			c.partitions = len(starts)
		}
		s.groups, g.groups = append(s.groups, c), append(g.groups, c)
		for range w.Consumers {
			c.addSeat()
		}
	}
	return nil
}

func (g *Generator) addReceivers(ctx context.Context, s *subscription) error {
	v, holdings := s.view, g.owners.newGroup(s, s.topics)
	for _, from := range assignments(g.workload) {
		if from = g.fromStarts(v, from); len(from) == 0 {
			continue
		}
		consumer, err := g.driver.Consumer(ctx, client.Subscription{Name: fmt.Sprintf("subscription-%d", v.id), From: from, Markers: g.workload.needsMarkers()})
		if err != nil {
			return err
		}
		g.receivers = append(g.receivers, &receiver{
			consumer: consumer, view: v, clock: g.clock, payloads: g.payloads, reads: g.history.NewProcess(),
			meter: g.meter.shard(len(g.senders) + len(g.receivers)), delivered: s.backlog.delivered, catchUp: g.catchUp,
		})
		g.owners.own(holdings, g.owners.newOwner(len(g.receivers)), from)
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
