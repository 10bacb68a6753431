// Package redis owns the driver for Redis, alone, under Sentinel or as Cluster:
// streams as logs, streams or lists as queues, and channels as pub/sub.
package redis

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

type driver struct {
	topology *topology
	// desks serve the driver's own requests, one for each shard.
	desks  []desk
	server server

	plan
	// keys holds the name of each partition of each destination.
	keys [][]string
	// created is set once the keys are known to be this driver's own.
	created   bool
	producers atomic.Int64

	stopTrimming context.CancelFunc
	trimming     sync.WaitGroup
}

// desk holds a line while nobody uses it.
type desk chan *line

var _ interface {
	client.Driver
	client.Log
	client.Queues
	client.Bundler
	client.Guest
} = (*driver)(nil)

// Open connects to the Redis at a URL, and reads its settings.
func Open(ctx context.Context, url string, access client.Access) (client.Driver, error) {
	e, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	e.login.Access = access
	t, err := discover(ctx, e)
	if err != nil {
		return nil, notLetIn(err)
	}
	d := &driver{topology: t, stopTrimming: func() {}}
	for shard := range t.tags {
		d.desks = append(d.desks, make(desk, 1))
		d.desks[shard] <- t.line(shard)
	}
	if d.server, err = d.describe(ctx); err != nil {
		d.Close()
		return nil, notLetIn(err)
	}
	return d, nil
}

func notLetIn(err error) error {
	switch code := codeOf(err); code {
	case "WRONGPASS":
		err = fmt.Errorf("%w: wrong password, or no such user", client.ErrLogin)
	case "NOAUTH":
		err = fmt.Errorf("%w: the server wants a password", client.ErrLogin)
	}
	return fmt.Errorf("connecting to Redis: %w", err)
}

// ask makes a request that may safely be repeated.
func (d *driver) ask(ctx context.Context, shard int, talk func(*link) error) error {
	select {
	case l := <-d.desks[shard]:
		defer func() { d.desks[shard] <- l }()
		return l.insist(ctx, talk)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// shardOf deals partitions out in turn. The very first goes to the shard with the lowest slot.
func (d *driver) shardOf(p history.Position) int { return int(p.Topic+p.Partition) % len(d.desks) }

func (d *driver) nameOf(p history.Position) string {
	name := d.Destinations[p.Topic]
	if p.Partition > 0 {
		name += ":" + strconv.Itoa(int(p.Partition))
	}
	return name + d.topology.tags[d.shardOf(p)]
}

func (d *driver) key(p history.Position) string { return d.keys[p.Topic][p.Partition] }

// These keys begin with their destination's, and so have its hash tag.
func deadKey(key, subscription string) string    { return key + ":dead:" + subscription }
func listKey(key, subscription string) string    { return key + ":list:" + subscription }
func holdersKey(key, subscription string) string { return key + ":holders:" + subscription }

func (d *driver) partitions() (all []history.Position) {
	for topic, keys := range d.keys {
		for partition := range keys {
			all = append(all, history.Position{Topic: int32(topic), Partition: int32(partition)})
		}
	}
	return all
}

// byShard groups positions, of which some groups may be empty.
func (d *driver) byShard(positions []history.Position) [][]history.Position {
	groups := make([][]history.Position, len(d.desks))
	for _, p := range positions {
		groups[d.shardOf(p)] = append(groups[d.shardOf(p)], p)
	}
	return groups
}

// askEach asks about one partition after another.
func (d *driver) askEach(ctx context.Context, positions []history.Position, talk func(*link, history.Position) error) error {
	for _, p := range positions {
		if err := d.ask(ctx, d.shardOf(p), func(l *link) error { return talk(l, p) }); err != nil {
			return fmt.Errorf("%s: %w", d.key(p), err)
		}
	}
	return nil
}

func (d *driver) check(p history.Position) error {
	switch {
	case p.Topic < 0 || int(p.Topic) >= len(d.keys):
		return fmt.Errorf("there is no destination %d", p.Topic)
	case p.Partition < 0 || int(p.Partition) >= len(d.keys[p.Topic]):
		return fmt.Errorf("%s has no partition %d", d.Destinations[p.Topic], p.Partition)
	}
	return nil
}

func (d *driver) Consumer(ctx context.Context, sub client.Subscription) (client.Consumer, error) {
	var from []history.Position
	for _, p := range sub.From {
		if d.Pattern != client.PatternLog {
			p = history.Position{Topic: p.Topic, Offset: history.NoOffset}
		}
		if err := d.check(p); err != nil {
			return nil, err
		}
		if !slices.Contains(from, p) {
			from = append(from, p)
		}
	}
	switch d.Pattern {
	case client.PatternLog:
		return d.newReader(from, d.key), nil
	case client.PatternPubSub:
		return d.newSubscriber(ctx, from)
	default:
		if err := d.checkSubscription(sub.Name); err != nil {
			return nil, err
		}
		return d.newWorker(sub.Name, from), nil
	}
}

func (d *driver) checkSubscription(name string) error {
	if d.Pattern != client.PatternQueue || !slices.Contains(d.Subscriptions, name) {
		return fmt.Errorf("no queue has the subscription %q", name)
	}
	return nil
}

// Observe asks once more, since a failover may be too recent for the watchers.
func (d *driver) Observe(ctx context.Context) (o client.Observations, _ error) {
	if t := d.topology; t.form != alone && !t.failedOver.Load() {
		for _, seed := range t.seeds {
			if t.visit(ctx, seed, func(l *link) error { return t.hear(ctx, l) }) == nil {
				break
			}
		}
	}
	if d.topology.failedOver.Load() {
		o.Faults = append(o.Faults, history.Failover)
	}
	return o, nil
}

func (d *driver) Close() {
	d.stopTrimming()
	d.trimming.Wait()
	d.topology.close()
	for _, desk := range d.desks {
		l := <-desk
		l.close()
		desk <- l
	}
}
