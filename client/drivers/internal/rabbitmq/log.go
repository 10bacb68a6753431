package rabbitmq

import (
	"context"
	"fmt"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// An empty stream says nothing to a reader, so silence for this long is taken for one.
// One that has confirmed a message is given the longer time.
const (
	emptySilence   = 500 * time.Millisecond
	writtenSilence = 5 * time.Second
)

// edge is one end of a stream, by its name in x-stream-offset.
type edge string

const first, last edge = "first", "last"

func (d *driver) Starts(ctx context.Context) ([]history.Position, error) { return d.edges(ctx, first) }
func (d *driver) Ends(ctx context.Context) ([]history.Position, error)   { return d.edges(ctx, last) }

// edges reads a chunk of each stream, since AMQP has no other way to ask.
func (d *driver) edges(ctx context.Context, e edge) ([]history.Position, error) {
	l := &d.layout
	if l.Pattern != client.PatternLog {
		return nil, unsupported.Errorf("the %s pattern has no offsets", l.Pattern)
	}
	found := make([]history.Position, len(d.written))
	var asking errgroup.Group
	asking.SetLimit(64)
	for i, b := range l.bindings() {
		found[i] = history.Position{Topic: int32(i / l.Partitions), Partition: int32(i % l.Partitions)}
		silence := emptySilence
		if d.written[i].Load() || l.Existing {
			silence = writtenSilence
		}
		asking.Go(func() (err error) {
			found[i].Offset, err = d.offsetOf(ctx, e, b.queue, silence)
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	return found, nil
}

// offsetOf asks every node, since each reads its own replica, which may be behind.
func (d *driver) offsetOf(ctx context.Context, e edge, name string, silence time.Duration) (highest int64, err error) {
	var mu sync.Mutex
	var asking sync.WaitGroup
	answers := 0
	for node := range d.cluster.Addresses {
		asking.Go(func() {
			var found int64
			failure := d.admin.askOnly(ctx, node, func(ch *amqp.Channel) (err error) {
				found, err = readEdge(ch, e, name, silence)
				return err
			})
			mu.Lock()
			defer mu.Unlock()
			if failure != nil {
				err = failure
				return
			}
			highest, answers = max(highest, found), answers+1
		})
	}
	asking.Wait()
	if answers < min(d.layout.Replicas/2+1, len(d.cluster.Addresses)) {
		return 0, fmt.Errorf("reading the %s offset of %s: %w", e, name, err)
	}
	return highest, nil
}

func readEdge(ch *amqp.Channel, e edge, name string, silence time.Duration) (offset int64, err error) {
	const tag = "edge"
	prefetch := maxPrefetch
	if e == first {
		prefetch = 1
	}
	if err := ch.Qos(prefetch, 0, false); err != nil {
		return 0, err
	}
	feed, err := ch.Consume(name, tag, false, false, false, false, amqp.Table{"x-stream-offset": string(e)})
	if err != nil {
		return 0, err
	}
	note := func(m *amqp.Delivery) {
		if offset = deliveryOf(m, history.Position{}).At.Offset; e == last {
			offset++
		}
	}
	select {
	case m, open := <-feed:
		if open {
			note(&m)
		}
	case <-time.After(silence):
	}
	// The node sends all that it has at once, so the rest is ahead of this answer.
	if err := ch.Cancel(tag, false); err != nil {
		return 0, err
	}
	for m := range feed {
		if e == last {
			note(&m)
		}
	}
	if ch.IsClosed() {
		return 0, amqp.ErrClosed
	}
	return offset, nil
}

func (d *driver) Trim(context.Context, []history.Position) error {
	return unsupported.Errorf("a RabbitMQ stream cannot be trimmed to an offset")
}
