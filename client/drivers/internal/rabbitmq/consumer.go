package rabbitmq

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// A receipt is a delivery's tag, under the number of its session.
const tagBits = 40

// settling is who settles a consumer's deliveries.
type settling uint8

const (
	// byCaller is through Ack and Nack.
	byCaller settling = iota
	// byNode is as they are sent.
	byNode
	// onReceipt is by Receive, so that the node sends more.
	onReceipt
	// whenFull leaves them for the next reader, unless there is no other way to be sent more.
	whenFull
)

// source is a queue that a consumer reads.
type source struct {
	queue string
	// next has the offset to read next, of a stream.
	next history.Position
}

// consumer has a goroutine that keeps it connected, and one for each source that passes deliveries on.
type consumer struct {
	driver   *driver
	sources  []source
	settling settling
	// prefetch is for each source.
	prefetch int
	// ended runs once the last connection is gone.
	ended func()

	arrivals chan<- arrival
	// gate holds a token while a connection is being made, or none may be.
	gate    chan struct{}
	closing context.Context
	stop    context.CancelFunc
	stopped chan struct{}
	// arrived counts deliveries, for Depth.
	arrived atomic.Int64
	// scratch holds the tags being settled.
	scratch []uint64

	// mu guards session, and its retired.
	mu      sync.Mutex
	session *session
}

// session is one connection of a consumer.
type session struct {
	number uint64
	link   *link
	ch     *amqp.Channel
	closed chan *amqp.Error
	feeds  []<-chan amqp.Delivery
	tags   tags
	owed   owed
	// received holds the tags that Receive has yet to settle.
	received []uint64
	// held counts what has arrived and is not settled.
	held atomic.Int64
	// retired means that the node takes back, or has taken, what is not settled.
	retired bool
	// copies holds what a Nack may have to put back, by tag.
	copies map[uint64]*copied
}

// arrival is a delivery, or word of a lost connection.
type arrival struct {
	client.Delivery
	from    *consumer
	session *session
	tag     uint64
	copy    *copied
	err     error
}

// start connects, at the node given if it can.
func (c *consumer) start(ctx context.Context, node int) error {
	c.gate, c.stopped = make(chan struct{}, 1), make(chan struct{})
	ctx, cancel := context.WithTimeout(ctx, 2*connectTimeout)
	defer cancel()
	// A queue that is electing a leader refuses consumers for a moment.
	if err := retry.Until(ctx, retryPause, func() error { return c.connect(ctx, node) }); err != nil {
		return fmt.Errorf("connecting a consumer: %w", err)
	}
	c.closing, c.stop = context.WithCancel(context.Background())
	go c.run(c.session)
	return nil
}

func (c *consumer) connect(ctx context.Context, node int) error {
	select {
	case c.gate <- struct{}{}:
		defer func() { <-c.gate }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var s *session
	err := c.driver.cluster.connect(ctx, node, func(l *link) error {
		s = &session{link: l, copies: map[uint64]*copied{}}
		return c.subscribe(s)
	})
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session != nil {
		s.number = c.session.number + 1
	}
	if c.session = s; c.closing != nil && c.closing.Err() != nil {
		s.link.cut()
	}
	return nil
}

func (c *consumer) subscribe(s *session) (err error) {
	if s.ch, err = s.link.conn.Channel(); err != nil {
		return err
	}
	s.closed = s.ch.NotifyClose(make(chan *amqp.Error, 1))
	if c.driver.layout.countsDeliveries() {
		if err := s.ch.Confirm(false); err != nil {
			return err
		}
	}
	if err := s.ch.Qos(c.prefetch, 0, false); err != nil {
		return err
	}
	for _, from := range c.sources {
		var arguments amqp.Table
		if c.driver.layout.Pattern == client.PatternLog {
			arguments = amqp.Table{"x-stream-offset": max(0, from.next.Offset)}
		}
		feed, err := s.ch.Consume(from.queue, "", c.settling == byNode, false, false, false, arguments)
		if err != nil {
			return err
		}
		s.feeds = append(s.feeds, feed)
	}
	return nil
}

func (c *consumer) run(s *session) {
	defer close(c.stopped)
	for {
		var forwarding sync.WaitGroup
		for i, feed := range s.feeds {
			forwarding.Go(func() { c.forward(s, &c.sources[i], feed) })
		}
		forwarding.Wait()
		node := s.link.node
		if c.retire(s) {
			c.driver.disconnected.Store(true)
			c.pass(arrival{err: fmt.Errorf("the consumer's channel was lost: %w", whyClosed(s.closed))})
			node++
			retry.Pause(c.closing, retryPause)
		}
		if c.closing.Err() != nil || retry.Until(c.closing, retryPause, func() error { return c.connect(c.closing, node) }) != nil {
			return
		}
		s = c.current()
	}
}

func (c *consumer) forward(s *session, from *source, feed <-chan amqp.Delivery) {
	// The node cancels a consumer whose queue is gone. The others then start again with it.
	defer func() {
		if !s.ch.IsClosed() {
			s.link.close(s.ch)
		}
	}()
	for m := range feed {
		a := arrival{Delivery: deliveryOf(&m, from.next), from: c, session: s, tag: m.DeliveryTag}
		if c.settling == byCaller && c.driver.layout.countsDeliveries() {
			a.copy = copyOf(&m, from.queue, a.Redeliveries)
		}
		from.next.Offset = a.At.Offset + 1
		s.held.Add(1)
		c.arrived.Add(1)
		c.pass(a)
	}
}

func (c *consumer) pass(a arrival) {
	select {
	case c.arrivals <- a:
	default:
		select {
		case c.arrivals <- a:
		case <-c.closing.Done():
		}
	}
}

func (c *consumer) current() *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session
}

// retire returns false if that was done already, on purpose.
func (c *consumer) retire(s *session) (unexpected bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	unexpected, s.retired = !s.retired && c.closing.Err() == nil, true
	if unexpected {
		s.link.cut()
	}
	return unexpected
}

func (c *consumer) end(disconnect func(*session)) {
	if c.closing.Err() != nil {
		return
	}
	c.stop()
	s := c.current()
	defer time.AfterFunc(closeTimeout, s.link.cut).Stop()
	s.pay()
	disconnect(s)
	<-c.stopped
	if c.ended != nil {
		c.ended()
	}
}
