package kafka

import (
	"context"
	"errors"
	"fmt"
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
		"assignment", "fixed, without a group or commits",
		"fetch size", fmt.Sprintf("%d bytes a partition, %d in all", d.spec.FetchBytes, d.fetchBytes()),
		"fetch wait", fmt.Sprintf("for 1 byte, at most %v", fetchMaxWait),
	)
}

func (d *driver) Consumer(_ context.Context, sub client.Subscription) (client.Consumer, error) {
	c := &consumer{driver: d, next: map[history.Position]int64{}}
	from := map[string]map[int32]kgo.Offset{}
	for _, p := range sub.From {
		topic := d.spec.Destinations[p.Topic]
		if from[topic] == nil {
			from[topic] = map[int32]kgo.Offset{}
		}
		from[topic][p.Partition] = kgo.NewOffset().At(p.Offset)
		c.next[history.Position{Topic: p.Topic, Partition: p.Partition}] = p.Offset
	}
	var err error
	c.conn, err = d.connect(
		kgo.ConsumePartitions(from),
		// Any later place would skip messages, and look like loss.
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.AlwaysRetryEOF(),
		kgo.FetchMaxWait(fetchMaxWait),
		kgo.FetchMaxPartitionBytes(int32(d.spec.FetchBytes)),
		kgo.FetchMaxBytes(int32(d.fetchBytes())),
		kgo.BrokerMaxReadBytes(1<<30),
	)
	if err != nil {
		return nil, fmt.Errorf("making a consumer: %w", err)
	}
	return c, nil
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
		clear(c.pending)
		c.pending, c.taken = c.pending[:0], 0
		c.conn.PollFetches(ctx).EachPartition(c.take)
	}
	n := copy(into, c.pending[c.taken:])
	c.taken += n
	return n, nil
}

func (c *consumer) take(p kgo.FetchTopicPartition) {
	partition := history.Position{Topic: c.driver.topics[p.Topic], Partition: p.Partition}
	at := partition
	for _, r := range p.Records {
		at.Offset = r.Offset
		c.pending = append(c.pending, client.Delivery{Key: r.Key, Value: r.Value, At: at})
	}
	if len(p.Records) > 0 {
		c.next[partition] = at.Offset + 1
		c.driver.sawEpoch(partition, p.Records[len(p.Records)-1].LeaderEpoch)
	}
	switch {
	case p.Err == nil:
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

// isDamage goes by the text because the library has no type for a wrong CRC. A test pins it.
func isDamage(err error) bool {
	return errors.Is(err, kerr.CorruptMessage) || strings.Contains(err.Error(), "does not match calculated crc")
}

func (c *consumer) Close() { c.conn.Close() }
