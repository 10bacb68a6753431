package rabbitmq

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/internal/queuedefault"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

var _ interface {
	client.Queues
	client.Log
	client.SharedLog
	client.Bundler
} = (*driver)(nil)

var _ client.Settler = worker{}

func (d *driver) Consumer(ctx context.Context, sub client.Subscription) (client.Consumer, error) {
	l := &d.layout
	if len(sub.From) == 0 {
		return nil, errors.New("a consumer needs at least one partition")
	}
	var destinations []int32
	for _, at := range sub.From {
		if at.Topic < 0 || int(at.Topic) >= len(l.Destinations) || l.Pattern == client.PatternLog && (at.Partition < 0 || int(at.Partition) >= l.Partitions) {
			return nil, fmt.Errorf("there is no partition %d of destination %d", at.Partition, at.Topic)
		}
		destinations = append(destinations, at.Topic)
	}
	if l.Pattern == client.PatternLog {
		return d.reader(ctx, sub.From)
	}
	if err := d.checkSubscription(sub.Name); err != nil {
		return nil, err
	}
	slices.Sort(destinations)
	if destinations = slices.Compact(destinations); l.Pattern == client.PatternPubSub {
		return d.subscriber(ctx, sub.Name, destinations)
	}
	return d.worker(ctx, sub.Name, destinations)
}

func (d *driver) checkSubscription(name string) error {
	if !slices.Contains(d.layout.Subscriptions, name) {
		return fmt.Errorf("there is no subscription %q", name)
	}
	return nil
}

// alone returns a receiver of one connection.
func alone(ctx context.Context, c *consumer, node int) (client.Consumer, error) {
	r := newReceiver()
	if err := r.add(ctx, c, node); err != nil {
		return nil, err
	}
	return r, nil
}

// reader connects to each node on which one of its streams was declared, since a node serves only
// the replicas that it has. One that is electing a leader then holds up none of the other nodes'.
func (d *driver) reader(ctx context.Context, from []history.Position) (client.Consumer, error) {
	l := &d.layout
	placed := make([][]source, len(d.cluster.Addresses))
	for _, at := range from {
		node := (int(at.Topic)*l.Partitions + int(at.Partition)) % len(placed)
		placed[node] = append(placed[node], source{streamName(l.Destinations[at.Topic], int(at.Partition)), at})
	}
	r := newReceiver()
	for node, sources := range placed {
		if sources == nil {
			continue
		}
		if err := r.add(ctx, &consumer{driver: d, sources: sources, settling: onReceipt, prefetch: queuedefault.Prefetch}, node); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (d *driver) worker(ctx context.Context, subscription string, destinations []int32) (client.Consumer, error) {
	l := &d.layout
	// A quorum queue has no prefetch for a whole channel, so it is divided.
	c := &consumer{driver: d, prefetch: max(1, l.prefetch()/len(destinations))}
	if l.Queue.AutoAck {
		c.settling = byNode
	}
	for _, i := range destinations {
		c.sources = append(c.sources, source{queueName(l.Destinations[i], subscription), history.Position{Topic: i}})
	}
	c.ended = func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.workers[subscription], c)
	}
	leader := int(destinations[0])*len(l.Subscriptions) + slices.Index(l.Subscriptions, subscription)
	r := newReceiver()
	if err := r.add(ctx, c, leader); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.workers[subscription] == nil {
		d.workers[subscription] = map[*consumer]bool{}
	}
	d.workers[subscription][c] = true
	return worker{r, c}, nil
}

// subscriber has queues of its own. They are not exclusive, so that they outlast a lost connection.
func (d *driver) subscriber(ctx context.Context, subscription string, destinations []int32) (client.Consumer, error) {
	l := &d.layout
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	c := &consumer{driver: d, settling: onReceipt, prefetch: queuedefault.Prefetch}
	node := slices.Index(l.Subscriptions, subscription)
	var bindings []binding
	for _, i := range destinations {
		b := binding{queue: queueName(l.Destinations[i], subscription), exchange: l.Destinations[i]}
		d.mu.Lock()
		if l.Existing || d.queues[b.queue] {
			// The name may be taken, by an earlier subscriber's queue.
			b.queue += "." + rand.Text()[:8]
		}
		d.mu.Unlock()
		if err := d.createBound(ctx, node, b); err != nil {
			return nil, err
		}
		bindings, c.sources = append(bindings, b), append(c.sources, source{b.queue, history.Position{Topic: i}})
	}
	d.spread(ctx, bindings[len(bindings)-1:])
	c.ended = func() {
		ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
		defer cancel()
		for _, b := range bindings {
			// Teardown tries again.
			_ = d.deleteQueue(ctx, b.queue)
		}
	}
	return alone(ctx, c, node)
}

func (d *driver) DeadLetters(ctx context.Context, subscription string) (client.Consumer, error) {
	if d.layout.Queue.MaxDeliveries == 0 {
		return nil, unsupported.Errorf("there are no dead letters without a limit on deliveries")
	}
	if err := d.checkSubscription(subscription); err != nil {
		return nil, err
	}
	c := &consumer{driver: d, settling: whenFull, prefetch: maxPrefetch}
	for i, destination := range d.layout.Destinations {
		c.sources = append(c.sources, source{deadName(queueName(destination, subscription)), history.Position{Topic: int32(i)}})
	}
	return alone(ctx, c, 0)
}
