package redis

import (
	"context"
	"fmt"
	"hash/crc32"
	"strconv"

	goredis "github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// maxStickyBytes moves on often enough that a slow run still uses every partition.
const maxStickyBytes = 64 << 10

// pushScript gives a message to the lists of several subscriptions in one step.
const pushScript = `for _, list in ipairs(KEYS) do redis.call('RPUSH', list, ARGV[1]) end return 1`

type producer struct {
	driver *driver
	done   client.Completion
	// lanes has one for each shard, and turns one for each destination.
	lanes []*lane
	turns []turn
	stop  context.CancelFunc
}

// turn is the partition that keyless messages go to, and how much it has had.
type turn struct{ partition, bytes int }

func (d *driver) Producer(ctx context.Context, done client.Completion) (client.Producer, error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	p := &producer{driver: d, done: done, stop: stop, turns: make([]turn, len(d.keys))}
	// Equal producers that started on one partition would stay together.
	first := int(d.producers.Add(1) - 1)
	for i := range p.turns {
		p.turns[i].partition = first
	}
	for shard, partitions := range d.byShard(d.partitions()) {
		l := &lane{driver: d, done: done, line: d.topology.line(shard), woken: make(chan struct{}, 1)}
		if p.lanes = append(p.lanes, l); len(partitions) == 0 {
			continue
		}
		if err := l.line.insist(ctx, func(l *link) error { return l.Ping(ctx).Err() }); err != nil {
			stop()
			return nil, fmt.Errorf("connecting a producer: %w", err)
		}
		go l.run(life)
	}
	return p, nil
}

func (p *producer) Send(token uint32, m client.Message) {
	at := history.Position{Topic: m.Destination, Offset: history.NoOffset}
	if err := p.driver.check(at); err != nil {
		p.done(token, at, history.Rejected, err)
		return
	}
	at.Partition = p.partitionOf(&m)
	p.lanes[p.driver.shardOf(at)].add(send{token: token, at: at, message: m})
}

func (p *producer) partitionOf(m *client.Message) int32 {
	partitions := len(p.driver.keys[m.Destination])
	if m.Key != nil {
		return int32(crc32.ChecksumIEEE(m.Key) % uint32(partitions))
	}
	t := &p.turns[m.Destination]
	partition := t.partition % partitions
	if t.bytes += len(m.Value); p.driver.Partitioner == client.RoundRobin || t.bytes >= min(p.driver.BatchBytes, maxStickyBytes) {
		*t = turn{partition: partition + 1}
	}
	return int32(partition)
}

func (p *producer) Close() { p.stop() }

// scripted reports whether a send is a script, and not a plain command.
func (d *driver) scripted() bool { return d.structure == list && len(d.Subscriptions) > 1 }

// command returns what sends a message. It packs into scratch, which it returns too.
func (d *driver) command(ctx context.Context, at history.Position, m *client.Message, scratch []byte) (*goredis.Cmd, []byte) {
	key := d.key(at)
	if d.structure == stream {
		args := append(make([]any, 0, 5), "xadd", key)
		switch {
		case d.Pattern == client.PatternLog:
			args = append(args, "0-*")
		case d.deduplicates && m.ID != 0:
			args = append(args, "idmp", "brokerlab", strconv.FormatUint(m.ID, 36), "*")
		default:
			args = append(args, "*")
		}
		return goredis.NewCmd(ctx, appendFields(args, m)...), scratch
	}
	start := len(scratch)
	scratch = appendPacked(scratch, m)
	switch packed := scratch[start:]; {
	case d.scripted():
		args := []any{"eval", pushScript, len(d.Subscriptions)}
		for _, name := range d.Subscriptions {
			args = append(args, listKey(key, name))
		}
		return goredis.NewCmd(ctx, append(args, packed)...), scratch
	case d.structure == list:
		return goredis.NewCmd(ctx, "rpush", listKey(key, d.Subscriptions[0]), packed), scratch
	case d.topology.form == cluster:
		// PUBLISH would go to every node of the cluster.
		return goredis.NewCmd(ctx, "spublish", key, packed), scratch
	default:
		return goredis.NewCmd(ctx, "publish", key, packed), scratch
	}
}
