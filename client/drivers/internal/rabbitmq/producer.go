package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// sendTimeout is how long messages wait while no node can be reached.
	sendTimeout = 30 * time.Second
	// stickyMessages is how many keyless messages in a row go to one stream.
	stickyMessages = 64
)

var errClosed = errors.New("the producer is closed")

// producer hands its messages to a goroutine that writes them, and connects again when it must.
// It never sends one twice, since RabbitMQ would keep both.
type producer struct {
	driver *driver
	done   client.Completion
	// keyless counts the messages that were placed without a key.
	keyless int
	// labels holds each token as text.
	labels []string

	closing context.Context
	stop    context.CancelFunc
	stopped chan struct{}
	// wake holds a signal once waiting has something.
	wake chan struct{}

	mu      sync.Mutex
	waiting []send
}

type send struct {
	client.Message
	token     uint32
	partition int32
	// label names it if the node returns it.
	label string
}

func (d *driver) Producer(ctx context.Context, done client.Completion) (client.Producer, error) {
	p := &producer{driver: d, done: done, stopped: make(chan struct{}), wake: make(chan struct{}, 1)}
	// With one destination of one partition, the leader is on the first node. Otherwise every node has some.
	node := 0
	if len(d.written) > 1 {
		node = int(d.producers.Add(1) - 1)
	}
	w, err := p.connect(ctx, node)
	if err != nil {
		return nil, fmt.Errorf("connecting a producer: %w", err)
	}
	p.closing, p.stop = context.WithCancel(context.Background())
	go p.run(w)
	return p, nil
}

func (p *producer) Send(token uint32, m client.Message) {
	s := send{Message: m, token: token}
	if err := p.driver.layout.checkMessage(&m); err != nil {
		p.complete(&s, history.Rejected, err)
		return
	}
	for int(token) >= len(p.labels) {
		p.labels = append(p.labels, strconv.Itoa(len(p.labels)))
	}
	s.partition, s.label = p.place(m.Key), p.labels[token]
	p.mu.Lock()
	closed := p.closing.Err() != nil
	if !closed {
		p.waiting = append(p.waiting, s)
	}
	p.mu.Unlock()
	if closed {
		p.complete(&s, history.Rejected, errClosed)
	}
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *producer) place(key []byte) int32 {
	l := &p.driver.layout
	if key != nil {
		return partitionOf(key, l.Partitions)
	}
	turn := p.keyless
	if p.keyless++; l.Partitioner != client.RoundRobin {
		turn /= stickyMessages
	}
	return int32(turn % l.Partitions)
}

func partitionOf(key []byte, partitions int) int32 {
	return int32(crc32.ChecksumIEEE(key) % uint32(partitions))
}

func (p *producer) complete(s *send, outcome history.Outcome, err error) {
	p.done(s.token, history.Position{Topic: s.Destination, Partition: s.partition, Offset: history.NoOffset}, outcome, err)
}

// take appends what waits to unsent.
func (p *producer) take(unsent []send) []send {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(unsent) == 0 {
		unsent, p.waiting = p.waiting, unsent
		return unsent
	}
	unsent, p.waiting = append(unsent, p.waiting...), p.waiting[:0]
	return unsent
}

func (p *producer) run(w *writer) {
	defer close(p.stopped)
	var unsent []send
	giveUp := func(outcome history.Outcome, err error) {
		for _, s := range p.take(unsent) {
			p.complete(&s, outcome, err)
		}
		unsent = nil
	}
	for {
		unsent = w.pump(unsent)
		w.close()
		if p.closing.Err() == nil {
			p.driver.disconnected.Store(true)
		}
		next := w.link.node + 1
		for w = nil; w == nil; {
			// The pause keeps a node that drops every connection from being hammered.
			if !retry.Pause(p.closing, retryPause) {
				giveUp(history.Unknown, errClosed)
				return
			}
			ctx, cancel := context.WithTimeout(p.closing, sendTimeout)
			err := retry.Until(ctx, retryPause, func() (err error) { w, err = p.connect(ctx, next); return err })
			if cancel(); err != nil && p.closing.Err() == nil {
				giveUp(history.Rejected, fmt.Errorf("no node could be reached for %v: %w", sendTimeout, err))
			}
		}
	}
}

func (p *producer) Close() {
	p.stop()
	<-p.stopped
}
