package redis

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	goredis "github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// slabDeliveries is small, since a slab keeps all its messages in memory.
const slabDeliveries = 16

// newSubscriber returns once the server has confirmed every channel.
func (d *driver) newSubscriber(ctx context.Context, from []history.Position) (client.Consumer, error) {
	in := newInbox(maxPipeline)
	for shard, positions := range d.byShard(from) {
		if len(positions) == 0 {
			continue
		}
		subscribed := make(chan struct{})
		confirm := sync.OnceFunc(func() { close(subscribed) })
		in.keepFetching(d.topology.line(shard), func(l *link, _ bool) error { return d.listen(in, l, positions, confirm) })
		var err error
		select {
		case <-subscribed:
			continue
		case err = <-in.trouble:
		case <-ctx.Done():
			err = ctx.Err()
		}
		in.Close()
		return nil, fmt.Errorf("subscribing: %w", err)
	}
	return in, nil
}

// listen returns only with an error.
func (d *driver) listen(in *inbox, l *link, positions []history.Position, confirm func()) error {
	channels := map[string]history.Position{}
	for _, p := range positions {
		channels[d.key(p)] = p
	}
	subscription := l.Subscribe(in.life)
	defer func() { _ = subscription.Close() }()
	l.subscription.Store(subscription)
	subscribe := subscription.Subscribe
	if d.topology.form == cluster {
		subscribe = subscription.SSubscribe
	}
	if err := subscribe(in.life, slices.Collect(maps.Keys(channels))...); err != nil {
		return err
	}
	// Batches of one are cut from a slab, which saves an allocation for each message.
	var slab []client.Delivery
	for {
		reply, err := subscription.Receive(in.life)
		switch reply := reply.(type) {
		case *goredis.Message:
			if len(slab) == 0 {
				slab = make([]client.Delivery, slabDeliveries)
			}
			slab[0] = unpack(reply.Payload)
			slab[0].At = channels[reply.Channel]
			in.put(slab[:1])
			slab = slab[1:]
		case *goredis.Subscription:
			if strings.HasSuffix(reply.Kind, "unsubscribe") {
				return errors.New("the channel has moved to another shard")
			} else if reply.Count == len(channels) {
				confirm()
			}
		}
		if err != nil {
			return err
		}
	}
}
