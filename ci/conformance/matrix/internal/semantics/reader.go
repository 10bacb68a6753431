package semantics

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// maxDeliveries bounds what a reader notes, should a system deliver without end.
const maxDeliveries = 1 << 17

// reaction is what a consumer does with a delivery from a queue.
type reaction uint8

const (
	acknowledge reaction = iota
	hold
	handBack
)

// policy is given a message, and how often this reader has had it, counting this time.
type policy func(id uint64, times int) reaction

func always(r reaction) policy { return func(uint64, int) reaction { return r } }

// reader is a consumer that runs by itself.
type reader struct {
	consumer client.Consumer
	// halt stops its goroutine, and waits for that.
	halt func()
	// leave closes the consumer in good order.
	leave func()

	mu      sync.Mutex
	got     []uint64
	offsets map[uint64]int64
	err     error
}

// subscription is the one that reads from the start, under the rig's i-th name.
func (r *rig) subscription(i int) client.Subscription {
	s := client.Subscription{Name: r.spec.Destinations[0] + "-reader", From: []history.Position{{}}, Isolation: client.ReadCommitted}
	if i < len(r.spec.Subscriptions) {
		s.Name = r.spec.Subscriptions[i]
	}
	for partition := 1; partition < r.spec.Partitions; partition++ {
		s.From = append(s.From, history.Position{Partition: int32(partition)})
	}
	return s
}

func (r *rig) reader(p policy) (*reader, error) { return r.readerOf(r.subscription(0), p) }

func (r *rig) readerOf(s client.Subscription, p policy) (*reader, error) {
	consumer, err := r.driver.Consumer(r.ctx, s)
	if err != nil {
		return nil, fmt.Errorf("opening a consumer: %w", err)
	}
	return r.follow(consumer, p), nil
}

func (l *lab) follow(consumer client.Consumer, p policy) *reader {
	ctx, cancel := context.WithCancel(l.ctx)
	var running sync.WaitGroup
	c := &reader{consumer: consumer, offsets: map[uint64]int64{}, halt: func() { cancel(); running.Wait() }}
	c.leave = sync.OnceFunc(func() { c.halt(); consumer.Close() })
	running.Go(func() { c.run(ctx, p) })
	l.later(c.leave)
	return c
}

func (c *reader) run(ctx context.Context, p policy) {
	batch, times := make([]client.Delivery, 64), map[uint64]int{}
	for ctx.Err() == nil && len(c.ids()) < maxDeliveries {
		n, err := c.consumer.Receive(ctx, batch)
		receipts := map[reaction][]uint64{}
		for _, d := range batch[:n] {
			if len(d.Value) >= idBytes {
				id := binary.BigEndian.Uint64(d.Value)
				c.note(id, d.At.Offset)
				times[id]++
				react := p(id, times[id])
				receipts[react] = append(receipts[react], d.Receipt)
			}
		}
		if settler, settles := c.consumer.(client.Settler); settles && err == nil {
			if len(receipts[acknowledge]) > 0 {
				err = settler.Ack(ctx, receipts[acknowledge])
			}
			if len(receipts[handBack]) > 0 && err == nil {
				err = settler.Nack(ctx, receipts[handBack])
			}
		}
		if err != nil && ctx.Err() == nil {
			c.mu.Lock()
			c.err = err
			c.mu.Unlock()
			time.Sleep(lookEvery)
		}
	}
}

func (c *reader) note(id uint64, offset int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.got, c.offsets[id] = append(c.got, id), offset
}

// ids are all that it has received, in order.
func (c *reader) ids() []uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.got)
}

func (c *reader) offsetOf(id uint64) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.offsets[id]
}

// trouble ends a sentence with the consumer's last error, if it had one.
func (c *reader) trouble() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		return ""
	}
	return "; its last error was: " + c.err.Error()
}

func (c *reader) crash() {
	c.halt()
	if settler, settles := c.consumer.(client.Settler); settles {
		settler.Abandon()
	}
}
