package loadgen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen/internal/ownership"
)

// rebalanceTimeout is how long a rebalance waits for a busy member.
const rebalanceTimeout = 15 * time.Second

// subscription is a view, with the consumer groups that make it up. With fixed
// assignment it has none, and at a desk it has one that the system knows nothing of.
type subscription struct {
	*view
	route
	groups []*consumerGroup
	stage  stage
	// desk is nil on a log.
	desk *desk
	// seen and timed hold, for each partition, what has been delivered and what has had its latency taken.
	seen, timed []frontier
	backlog     backlog
	// passedOn counts the results of a stage that another follows, and is otherwise nil.
	passedOn *dueCounts
	// turns counts the faults that were dealt to its groups.
	turns atomic.Int64
}

// consumerGroup keeps a worker running in each of its seats.
type consumerGroup struct {
	cohort
	g        *Generator
	sub      *subscription
	holdings *ownership.Group
	// partitions counts those of all its topics.
	partitions int
	// Workers take a request at the moment that they are most exposed, so a
	// request that was taken has bitten.
	crashes chan crash
	zombies chan chan<- bool
	// slowed counts the messages that a slowdown held up.
	slowed atomic.Int64
	// unsure is set while only a probe can tell how far the group has got.
	unsure atomic.Bool

	// When staying ends, the workers finish what they hold and leave. When
	// working ends, they stop at once.
	working, staying context.Context
	halt, dismiss    context.CancelFunc
	running          sync.WaitGroup

	mu        sync.Mutex
	seats     []*seat
	slowdowns []*slowdown
	standings map[*worker]standing
	// generation is the latest that any member has seen.
	generation int32
}

// seat is one consumer, through all its crashes and restarts.
type seat struct {
	number  uint32
	staying context.Context
	leave   context.CancelFunc
	// writer is nil unless the consumer has transactions.
	writer *writer
	// delay is the time that processing a message takes.
	delay atomic.Int64
	// shift is nil on a log.
	shift *shift
}

func (s *seat) String() string { return fmt.Sprintf("consumer %d", s.number) }

// standing is what a member has. Its generation is zero during a rebalance.
type standing struct {
	generation int32
	partitions int
}

func (g *Generator) newGroup(sub *subscription, c cohort) *consumerGroup {
	group := &consumerGroup{
		cohort: c, g: g, sub: sub, partitions: len(c.topics) * sub.partitions,
		crashes: make(chan crash), zombies: make(chan chan<- bool), standings: map[*worker]standing{},
	}
	if sub.desk == nil {
		group.holdings = g.owners.newGroup(sub, c.topics)
	}
	group.working, group.halt = context.WithCancel(g.alive)
	group.staying, group.dismiss = context.WithCancel(group.working)
	return group
}

// addSeat returns nil once the group is dismissed.
func (c *consumerGroup) addSeat() *seat {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.staying.Err() != nil {
		return nil
	}
	s := &seat{number: c.g.counts.seats.Add(1)}
	s.staying, s.leave = context.WithCancel(c.staying)
	if c.sub.output != noOutput && c.g.workload.Delivery == history.ExactlyOnce {
		s.writer = c.g.newWriter(fmt.Sprintf("consumer-%d", s.number))
	}
	if c.sub.desk != nil {
		c.g.tasks.hire(s, c.sub.id)
	}
	c.seats = append(c.seats, s)
	c.setDelays()
	c.fill(s)
	return s
}

// removeSeat takes the newest, and returns nil if that is the last.
func (c *consumerGroup) removeSeat() *seat {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := len(c.seats) - 1
	if last < 1 {
		return nil
	}
	s := c.seats[last]
	c.seats = c.seats[:last]
	if s.leave(); c.sub.desk != nil {
		c.g.tasks.release(s)
	}
	return s
}

// fill runs one worker after another, until the seat is left or has a new occupant.
func (c *consumerGroup) fill(s *seat) {
	c.running.Go(func() {
		for s.staying.Err() == nil {
			w := c.newWorker(s)
			if w.run(); w.replaced {
				return
			}
			retry.Pause(s.staying, max(w.down, errorPause))
		}
	})
}

func (c *consumerGroup) stand(w *worker, s standing) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.standings[w] = s
	if s.generation > c.generation {
		c.generation = s.generation
		if c.g.clock.begun() {
			c.g.counts.rebalances.Add(1)
		}
	}
}

func (c *consumerGroup) forget(w *worker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if delete(c.standings, w); c.sub.desk != nil {
		c.generation++
	}
}

// attend is stand at a desk, where each coming and going makes a generation.
func (c *consumerGroup) attend(w *worker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.standings[w] = standing{}
	c.generation++
}

// state calls a group stable if all its seats are in one generation, which has every partition.
func (c *consumerGroup) state() (generation int32, stable bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sub.desk != nil {
		return c.generation, len(c.standings) == len(c.seats)
	}
	partitions := 0
	for _, s := range c.standings {
		if s.generation == 0 || s.generation != c.generation {
			return c.generation, false
		}
		partitions += s.partitions
	}
	return c.generation, len(c.standings) == len(c.seats) && partitions >= c.partitions
}

// retire lets the workers finish for as long as patience, since at most once
// would lose what they hold.
func (c *consumerGroup) retire(patience time.Duration) {
	if c.holdings != nil {
		c.g.owners.dismiss(c.holdings)
	}
	c.mu.Lock()
	c.dismiss()
	c.mu.Unlock()
	defer time.AfterFunc(patience, c.halt).Stop()
	c.running.Wait()
	c.halt()
}

// awaitGroups keeps the time that groups take to form out of the load.
func (g *Generator) awaitGroups(ctx context.Context) error {
	var unstable *consumerGroup
	var formed int64
	var trouble error
	await(ctx, max(g.patience(), 2*rebalanceTimeout), func() int64 { return formed }, func(time.Duration) bool {
		for ; int(formed) < len(g.groups); formed++ {
			unstable = g.groups[formed]
			if err := unstable.sub.lastErr.Load(); err != nil {
				trouble = *err
			}
			if _, stable := unstable.state(); !stable {
				return errors.Is(trouble, errors.ErrUnsupported)
			}
		}
		unstable = nil
		return true
	})
	switch {
	case unstable == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case unstable.sub.desk != nil:
		return fmt.Errorf("subscribing to %s: %w", unstable.name, cmp.Or(trouble, context.DeadlineExceeded))
	case trouble != nil:
		return fmt.Errorf("joining the group %s: %w", unstable.name, trouble)
	default:
		return fmt.Errorf("the group %s did not become stable; workload.assignment fixed runs without groups", unstable.name)
	}
}
