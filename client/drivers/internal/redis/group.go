package redis

import (
	"context"
	"crypto/rand"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/client"
)

// buryScript makes a dead letter of an entry, unless another worker has settled it.
const buryScript = `
if #redis.call('XPENDING', KEYS[1], ARGV[1], ARGV[2], ARGV[2], 1) == 0 then return 0 end
redis.call('XADD', KEYS[2], '0-*', unpack(ARGV, 3))
return redis.call('XACK', KEYS[1], ARGV[1], ARGV[2])`

// groupSource is a consumer in a stream's group.
type groupSource struct {
	key, group, name string
	queue            client.Queue
	// groups are all of the stream's.
	groups []string
	// native means that the server hands out abandoned entries by itself, and takes nacks.
	native bool
	// deletes has the server drop an entry once every group has acknowledged it.
	deletes   bool
	claimedAt time.Time
}

// consumerPrefix tells the consumers that an earlier run left in a group from other people's.
const consumerPrefix = "brokerlab-"

func newGroupSource(d *driver, key, subscription string) *groupSource {
	return &groupSource{
		key: key, group: subscription, name: consumerPrefix + rand.Text(), queue: d.Queue, groups: d.Subscriptions,
		native: d.server.version >= withNack, deletes: d.server.version >= withAckDelete && !d.Existing,
	}
}

func (g *groupSource) take(ctx context.Context, l *link, n int, _ bool) (batch []client.Delivery, handles []handle, err error) {
	entries, err := g.claim(ctx, l, n)
	if err == nil && len(entries) == 0 {
		entries, err = g.read(ctx, l, n)
	}
	if codeOf(err) == "NOGROUP" {
		// The server has restarted without its data, and producers may have made the stream again.
		return nil, nil, makeGroups(ctx, l, g.key, g.groups)
	}
	batch, handles = make([]client.Delivery, 0, len(entries)), make([]handle, 0, len(entries))
	var burials []goredis.Cmder
	for _, e := range entries {
		if limit := g.queue.MaxDeliveries; limit > 0 && e.earlier >= int64(limit) {
			args := []any{"eval", buryScript, 2, g.key, deadKey(g.key, g.group), g.group, e.id}
			burials = append(burials, goredis.NewCmd(ctx, append(args, e.fields...)...))
			continue
		}
		d := e.delivery()
		d.Redeliveries = int32(e.earlier)
		batch, handles = append(batch, d), append(handles, handle{name: e.id})
	}
	if len(burials) > 0 {
		err = l.send(ctx, burials...)
	}
	return batch, handles, err
}

func (g *groupSource) read(ctx context.Context, l *link, n int) (entries []entry, _ error) {
	args := []any{"xreadgroup", "group", g.group, g.name, "count", n, "block", look.Milliseconds()}
	if g.queue.AutoAck {
		args = append(args, "noack")
	} else if g.native {
		args = append(args, "claim", g.queue.AckWait.Milliseconds())
	}
	reply, err := l.Do(ctx, append(args, "streams", g.key, ">")...).Result()
	if err != nil {
		return nil, orNothing(err)
	}
	err = eachStream(reply, func(_ string, read []entry) error {
		entries = read
		return nil
	})
	return entries, err
}

// claim does for an older server what CLAIM does. XAUTOCLAIM would not say how often an entry was delivered.
func (g *groupSource) claim(ctx context.Context, l *link, n int) ([]entry, error) {
	if g.native || g.queue.AutoAck || time.Since(g.claimedAt) < look {
		return nil, nil
	}
	idle, err := l.XPendingExt(ctx, &goredis.XPendingExtArgs{Stream: g.key, Group: g.group, Idle: g.queue.AckWait, Start: "-", End: "+", Count: int64(n)}).Result()
	if err != nil || len(idle) == 0 {
		g.claimedAt = time.Now()
		return nil, err
	}
	args, earlier := []any{"xclaim", g.key, g.group, g.name, g.queue.AckWait.Milliseconds()}, map[string]int64{}
	for _, p := range idle {
		args, earlier[p.ID] = append(args, p.ID), p.RetryCount
	}
	reply, err := l.Do(ctx, args...).Result()
	if err != nil {
		return nil, err
	}
	entries, err := entriesOf(reply)
	for i := range entries {
		entries[i].earlier = earlier[entries[i].id]
	}
	return entries, err
}

// about runs a command with the ids in its middle. A group that is gone has nothing to settle.
func about(ctx context.Context, l *link, before []any, handles []handle, after ...any) error {
	args := append(make([]any, 0, len(before)+len(handles)+len(after)), before...)
	for _, h := range handles {
		args = append(args, h.name)
	}
	if err := l.Do(ctx, append(args, after...)...).Err(); codeOf(err) != "NOGROUP" {
		return err
	}
	return nil
}

func (g *groupSource) ack(ctx context.Context, l *link, handles []handle) error {
	if g.deletes {
		return about(ctx, l, []any{"xackdel", g.key, g.group, "acked", "ids", len(handles)}, handles)
	}
	return about(ctx, l, []any{"xack", g.key, g.group}, handles)
}

func (g *groupSource) nack(ctx context.Context, l *link, handles []handle) error {
	if g.native {
		return about(ctx, l, []any{"xnack", g.key, g.group, "fail", "ids", len(handles)}, handles)
	}
	// The entries are made to look long abandoned.
	return about(ctx, l, []any{"xclaim", g.key, g.group, "nobody", 0}, handles, "time", 1, "justid")
}

// renew counts as no delivery, because of JUSTID.
func (g *groupSource) renew(ctx context.Context, l *link, handles []handle) error {
	return about(ctx, l, []any{"xclaim", g.key, g.group, g.name, 0}, handles, "justid")
}

func (g *groupSource) leave(ctx context.Context, l *link) error {
	for {
		pending, err := l.XPendingExt(ctx, &goredis.XPendingExtArgs{Stream: g.key, Group: g.group, Consumer: g.name, Start: "-", End: "+", Count: maxPipeline}).Result()
		if err != nil || len(pending) == 0 {
			return err
		}
		handles := make([]handle, len(pending))
		for i, p := range pending {
			handles[i].name = p.ID
		}
		if err := g.nack(ctx, l, handles); err != nil {
			return err
		}
	}
}

// disown has nothing to do, since each entry ages by itself.
func (*groupSource) disown() {}
