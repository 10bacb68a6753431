package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	fetchMaxWait = 500 * time.Millisecond
	// minFetchBytes bounds a whole fetch, unless one partition may give more.
	minFetchBytes = 16 << 20
)

type consumer struct {
	conn   *kgo.Client
	driver *driver
	// next holds each partition's next offset, keyed by its position at offset 0.
	next map[history.Position]int64
	// pending is what the last poll gave, of which Receive has handed out taken.
	pending []client.Delivery
	taken   int
	err     error
}

func (d *driver) fetchBytes() int { return max(minFetchBytes, d.spec.FetchBytes) }

func (d *driver) consumerSettings() []client.Setting {
	return named("consumer",
		"fetch size", fmt.Sprintf("%d bytes a partition, %d in all", d.spec.FetchBytes, d.fetchBytes()),
		"fetch wait", fmt.Sprintf("for 1 byte, at most %v", fetchMaxWait),
	)
}

func (d *driver) newConsumer(sub client.Subscription) (*consumer, error) {
	c := &consumer{driver: d, next: map[history.Position]int64{}}
	options := []kgo.Opt{
		kgo.ConsumePartitions(c.startAt(sub.From)),
		// Any later place would skip messages, and look like loss.
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.AlwaysRetryEOF(),
		kgo.FetchMaxWait(fetchMaxWait),
		kgo.FetchMaxPartitionBytes(int32(d.spec.FetchBytes)),
		kgo.FetchMaxBytes(int32(d.fetchBytes())),
		kgo.BrokerMaxReadBytes(1 << 30),
	}
	if sub.Isolation == client.ReadCommitted {
		options = append(options, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	if sub.Markers {
		options = append(options, kgo.KeepControlRecords())
	}
	var err error
	if c.conn, err = d.connect(options...); err != nil {
		return nil, fmt.Errorf("making a consumer: %w", err)
	}
	return c, nil
}

// startAt takes history.NoOffset for the earliest.
func (c *consumer) startAt(positions []history.Position) map[string]map[int32]kgo.Offset {
	from := map[string]map[int32]kgo.Offset{}
	for _, p := range positions {
		topic := c.driver.spec.Destinations[p.Topic]
		if from[topic] == nil {
			from[topic] = map[int32]kgo.Offset{}
		}
		from[topic][p.Partition] = kgo.NewOffset().AtStart()
		if p.Offset >= 0 {
			from[topic][p.Partition] = kgo.NewOffset().At(p.Offset)
		}
		c.next[history.Position{Topic: p.Topic, Partition: p.Partition}] = max(p.Offset, 0)
	}
	return from
}

// stop ends the reading of partitions, and drops what was fetched of them.
func (c *consumer) stop(partitions []history.Position) {
	byTopic := map[string][]int32{}
	for _, p := range partitions {
		topic := c.driver.spec.Destinations[p.Topic]
		byTopic[topic] = append(byTopic[topic], p.Partition)
	}
	c.conn.RemoveConsumePartitions(byTopic)
	stopped := setOf(partitions)
	kept := slices.DeleteFunc(c.pending[c.taken:], func(d client.Delivery) bool { return stopped.has(d.At) })
	c.pending = c.pending[:c.taken+len(kept)]
}

func (c *consumer) Receive(ctx context.Context, into []client.Delivery) (int, error) {
	for c.taken == len(c.pending) {
		if err := c.err; err != nil {
			c.err = nil
			return 0, err
		}
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		c.poll(ctx)
	}
	return c.handOut(into), nil
}

func (c *consumer) poll(ctx context.Context) {
	clear(c.pending)
	c.pending, c.taken = c.pending[:0], 0
	c.conn.PollFetches(ctx).EachPartition(c.take)
}

func (c *consumer) handOut(into []client.Delivery) int {
	n := copy(into, c.pending[c.taken:])
	c.taken += n
	return n
}

func (c *consumer) take(p kgo.FetchTopicPartition) {
	partition := history.Position{Topic: c.driver.topics[p.Topic], Partition: p.Partition}
	at := partition
	// The spare capacity is all zero, and filling it in place saves a copy.
	first := len(c.pending)
	c.pending = slices.Grow(c.pending, len(p.Records))[:first+len(p.Records)]
	for i, r := range p.Records {
		at.Offset = r.Offset
		d := &c.pending[first+i]
		d.Key, d.Value, d.At = r.Key, r.Value, at
		if len(r.Headers) > 0 || r.Attrs.IsControl() {
			annotate(d, r)
		}
	}
	if len(p.Records) > 0 {
		c.next[partition] = at.Offset + 1
		c.driver.sawEpoch(partition, p.Records[len(p.Records)-1].LeaderEpoch)
	}
	switch {
	case p.Err == nil:
	case p.Topic == "" && (errors.Is(p.Err, context.Canceled) || errors.Is(p.Err, context.DeadlineExceeded)):
		// The poll's own context ended, which its caller can see.
	case isDamage(p.Err):
		// The library would fetch a bad batch for ever. Stepping an offset at a
		// time reports each of its messages, and stops at the next good one.
		at.Offset = c.next[partition]
		c.pending = append(c.pending, client.Delivery{At: at, Damaged: true})
		c.next[partition]++
		c.conn.SetOffsets(map[string]map[int32]kgo.EpochOffset{p.Topic: {p.Partition: {Epoch: -1, Offset: at.Offset + 1}}})
	case p.Topic == "":
		c.err = p.Err
	default:
		c.err = fmt.Errorf("fetching partition %d of %s: %w", p.Partition, p.Topic, p.Err)
	}
}

func annotate(d *client.Delivery, r *kgo.Record) {
	if r.Attrs.IsControl() {
		*d = client.Delivery{At: d.At, Marker: true}
		return
	}
	d.Headers = make([]client.Header, len(r.Headers))
	for i, h := range r.Headers {
		d.Headers[i] = client.Header(h)
	}
}

// isDamage goes by the text because the library has no type for a wrong CRC. A test pins it.
func isDamage(err error) bool {
	return errors.Is(err, kerr.CorruptMessage) || strings.Contains(err.Error(), "does not match calculated crc")
}

// Close gives up the partitions first. If the library learns of a new one's
// leader while it closes, it begins to fetch again, in a data race with itself.
func (c *consumer) Close() {
	c.stop(slices.Collect(maps.Keys(c.next)))
	c.conn.Close()
}
