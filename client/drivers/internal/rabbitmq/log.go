package rabbitmq

import (
	"context"
	"fmt"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// An empty stream says nothing to a reader, so silence for this long is taken for one.
// One that has confirmed a message is given the longer time.
const (
	emptySilence   = 500 * time.Millisecond
	writtenSilence = 5 * time.Second
)

// Ends reads the last chunk of each stream, since AMQP has no other way to ask.
func (d *driver) Ends(ctx context.Context) ([]history.Position, error) {
	l := &d.layout
	if l.Pattern != client.PatternLog {
		return nil, unsupported("the %s pattern has no offsets", l.Pattern)
	}
	ends := make([]history.Position, len(d.written))
	var asking errgroup.Group
	asking.SetLimit(64)
	for i, b := range l.bindings() {
		ends[i] = history.Position{Topic: int32(i / l.Partitions), Partition: int32(i % l.Partitions)}
		silence := emptySilence
		if d.written[i].Load() || l.Existing {
			silence = writtenSilence
		}
		asking.Go(func() (err error) {
			ends[i].Offset, err = d.end(ctx, b.queue, silence)
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	return ends, nil
}

// end asks every node, since each reads its own replica, which may be behind.
func (d *driver) end(ctx context.Context, name string, silence time.Duration) (end int64, err error) {
	var mu sync.Mutex
	var asking sync.WaitGroup
	answers := 0
	for node := range d.cluster.Addresses {
		asking.Go(func() {
			var found int64
			failure := d.admin.askOnly(ctx, node, func(ch *amqp.Channel) (err error) {
				found, err = readEnd(ch, name, silence)
				return err
			})
			mu.Lock()
			defer mu.Unlock()
			if failure != nil {
				err = failure
				return
			}
			end, answers = max(end, found), answers+1
		})
	}
	asking.Wait()
	if answers < min(d.layout.Replicas/2+1, len(d.cluster.Addresses)) {
		return 0, fmt.Errorf("reading the end of %s: %w", name, err)
	}
	return end, nil
}

func readEnd(ch *amqp.Channel, name string, silence time.Duration) (end int64, err error) {
	const tag = "end"
	if err := ch.Qos(maxPrefetch, 0, false); err != nil {
		return 0, err
	}
	feed, err := ch.Consume(name, tag, false, false, false, false, amqp.Table{"x-stream-offset": "last"})
	if err != nil {
		return 0, err
	}
	note := func(m *amqp.Delivery) { end = max(end, deliveryOf(m, history.Position{}).At.Offset+1) }
	select {
	case m := <-feed:
		note(&m)
	case <-time.After(silence):
	}
	// The node sends all that it has at once, so the rest is ahead of this answer.
	if err := ch.Cancel(tag, false); err != nil {
		return 0, err
	}
	for m := range feed {
		note(&m)
	}
	if ch.IsClosed() {
		return 0, amqp.ErrClosed
	}
	return end, nil
}

func (d *driver) Trim(context.Context, []history.Position) error {
	return unsupported("a RabbitMQ stream cannot be trimmed to an offset")
}
