package loadgen

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/queuedefault"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// lies are the ways in which a memoryQueue can misbehave. Those without a count
// befall the hundredth message.
type lies struct {
	lose, duplicate, reorder, damage, bury bool
	// forgetAck delivers a message again, marked as a repeat, long after its Ack.
	forgetAck bool
	// dropUnsettled forgets what is handed back or abandoned, and keepUnsettled never lets go of it.
	dropUnsettled, keepUnsettled bool
	ignoreLimit, dropDeadLetters bool
	// refuseButKeep and doubt change only the answer to the send.
	refuseButKeep, doubt bool
	// dawdle is no lie: a message takes this long to reach a consumer.
	dawdle time.Duration
}

const victim = 100

// memoryQueue is a broker in memory, for queues and pub/sub. It pushes to its
// consumers in turn, as far as the prefetch allows.
type memoryQueue struct {
	*memoryLog
	lies
	queue client.Queue
	// lease, if set, takes back what a living consumer has held for that long.
	lease time.Duration

	mu      sync.Mutex
	changed chan struct{}
	lines   map[string]*line
	sends   int
	silent  bool
}

type line struct {
	ready     []*item
	dead      []client.Delivery
	consumers []*queueConsumer
	unsettled int64
}

type item struct {
	client.Delivery
	number   int
	priority uint8
	settled  bool
}

func newMemoryQueue(w Workload, l lies) *memoryQueue {
	m := &memoryQueue{memoryLog: newMemoryLog(w), lies: l, queue: w.Queue, changed: make(chan struct{}), lines: map[string]*line{}}
	if m.queue.Prefetch == 0 {
		m.queue.Prefetch = queuedefault.Prefetch
	}
	for _, name := range w.SubscriptionNames() {
		m.lines[name] = &line{}
	}
	return m
}

// change hands out what it can afterwards.
func (m *memoryQueue) change(apply func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	apply()
	for _, l := range m.lines {
		for len(l.ready) > 0 && !m.silent {
			i := slices.IndexFunc(l.consumers, func(c *queueConsumer) bool { return len(c.held) < m.queue.Prefetch })
			if i < 0 {
				break
			}
			c, next := l.consumers[i], l.ready[0]
			if l.ready = l.ready[1:]; !next.settled {
				l.consumers = append(slices.Delete(l.consumers, i, i+1), c)
				c.push(next)
			}
		}
	}
	close(m.changed)
	m.changed = make(chan struct{})
}

type queueProducer struct {
	*memoryQueue
	done client.Completion
}

func (m *memoryQueue) Producer(_ context.Context, done client.Completion) (client.Producer, error) {
	return queueProducer{m, done}, nil
}

func (p queueProducer) Send(token uint32, message client.Message) {
	at, outcome := history.Position{Topic: message.Destination, Offset: history.NoOffset}, history.OK
	p.change(func() {
		p.sends++
		for _, l := range p.lines {
			if p.queue.MaxLength > 0 && len(l.ready) >= p.queue.MaxLength {
				outcome = history.Rejected
				return
			}
			p.store(l, item{Delivery: client.Delivery{Value: bytes.Clone(message.Value), At: at}, number: p.sends, priority: message.Priority})
		}
		if p.sends == victim && p.refuseButKeep {
			outcome = history.Rejected
		} else if p.sends == victim+1 && p.doubt {
			outcome = history.Unknown
		}
	})
	p.done(token, at, outcome, nil)
}

func (m *memoryQueue) store(l *line, it item) {
	add := func(it item) {
		i := len(l.ready)
		for i > 0 && l.ready[i-1].priority < it.priority {
			i--
		}
		l.ready = slices.Insert(l.ready, i, &it)
		l.unsettled++
	}
	switch {
	case it.number != victim:
	case m.lose:
		return
	case m.bury:
		l.dead = append(l.dead, it.Delivery)
		return
	case m.reorder:
		time.AfterFunc(100*time.Millisecond, func() { m.change(func() { add(it) }) })
		return
	case m.duplicate:
		add(it)
	case m.damage:
		it.Value[len(it.Value)-1]++
	case m.forgetAck:
		again := it
		again.Redeliveries = 1
		time.AfterFunc(time.Second, func() { m.change(func() { add(again) }) })
	}
	add(it)
}

func (m *memoryQueue) Depth(_ context.Context, name string) (int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.silent {
		return 0, errors.New("no answer")
	}
	return m.lines[name].unsettled, nil
}

func (m *memoryQueue) Observe(context.Context) (client.Observations, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.silent {
		return client.Observations{}, errors.New("no answer")
	}
	return client.Observations{}, nil
}

// receive waits until there is something to take from.
func (m *memoryQueue) receive(ctx context.Context, from *[]client.Delivery, into []client.Delivery) (int, error) {
	for {
		m.mu.Lock()
		n, changed := copy(into, *from), m.changed
		*from = (*from)[n:]
		m.mu.Unlock()
		if n > 0 {
			return n, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

type deadLetterReader struct {
	*memoryQueue
	line *line
}

func (m *memoryQueue) DeadLetters(_ context.Context, name string) (client.Consumer, error) {
	return deadLetterReader{m, m.lines[name]}, nil
}

func (r deadLetterReader) Receive(ctx context.Context, into []client.Delivery) (int, error) {
	return r.receive(ctx, &r.line.dead, into)
}

type queueConsumer struct {
	*memoryQueue
	line     *line
	buffer   []client.Delivery
	held     map[uint64]*item
	receipts uint64
}

func (m *memoryQueue) Consumer(_ context.Context, sub client.Subscription) (client.Consumer, error) {
	c := &queueConsumer{memoryQueue: m, line: m.lines[sub.Name], held: map[uint64]*item{}}
	m.change(func() { c.line.consumers = append(c.line.consumers, c) })
	return c, nil
}

func (c *queueConsumer) push(it *item) {
	c.receipts++
	d := it.Delivery
	d.Receipt = c.receipts
	it.Redeliveries++
	if c.queue.AutoAck {
		c.finish(it)
	} else {
		c.held[d.Receipt] = it
	}
	if c.lease > 0 {
		time.AfterFunc(c.lease, func() {
			c.change(func() {
				if it.Redeliveries == 1 {
					c.line.ready = slices.Insert(c.line.ready, 0, it)
				}
			})
		})
	}
	if c.dawdle == 0 {
		c.buffer = append(c.buffer, d)
	} else {
		// The receipt keeps those of one instant in order.
		time.AfterFunc(c.dawdle+time.Duration(d.Receipt), func() { c.change(func() { c.buffer = append(c.buffer, d) }) })
	}
}

func (c *queueConsumer) finish(it *item) {
	if !it.settled {
		it.settled = true
		c.line.unsettled--
	}
}

func (c *queueConsumer) Receive(ctx context.Context, into []client.Delivery) (int, error) {
	return c.receive(ctx, &c.buffer, into)
}

func (c *queueConsumer) Ack(_ context.Context, receipts []uint64) error {
	c.change(func() {
		for _, receipt := range receipts {
			c.finish(c.held[receipt])
			delete(c.held, receipt)
		}
	})
	return nil
}

func (c *queueConsumer) Nack(_ context.Context, receipts []uint64) error {
	c.change(func() {
		for _, receipt := range receipts {
			c.handBack(receipt)
		}
	})
	return nil
}

func (c *queueConsumer) handBack(receipt uint64) {
	it := c.held[receipt]
	delete(c.held, receipt)
	switch limit := c.queue.MaxDeliveries; {
	case c.keepUnsettled:
	case c.dropUnsettled:
		c.finish(it)
	case limit > 0 && int(it.Redeliveries) >= limit && !c.ignoreLimit:
		if c.finish(it); !c.dropDeadLetters {
			c.line.dead = append(c.line.dead, it.Delivery)
		}
	default:
		c.line.ready = slices.Insert(c.line.ready, 0, it)
	}
}

func (c *queueConsumer) Abandon() { c.Close() }

func (c *queueConsumer) Close() {
	c.change(func() {
		c.line.consumers = slices.DeleteFunc(c.line.consumers, func(other *queueConsumer) bool { return other == c })
		for _, receipt := range slices.Backward(slices.Sorted(maps.Keys(c.held))) {
			c.handBack(receipt)
		}
	})
}
