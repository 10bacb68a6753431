package redis

import (
	"context"
	"hash/maphash"
	"slices"
	"sort"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// maxTrail is how far back in a partition a reader can find where two logs part, at least.
const maxTrail = 1 << 16

var trailSeed = maphash.MakeSeed()

// cursor is a reader's place in a stream.
type cursor struct {
	key string
	// at has the next offset.
	at history.Position
	// trail has a hash of each of the entries just before at.
	trail []uint32
}

func (d *driver) newReader(from []history.Position, keyOf func(history.Position) string) client.Consumer {
	in := newInbox(1)
	count := min(max(d.FetchBytes/max(d.MaxMessageBytes, 1), 1), maxPipeline)
	for shard, positions := range d.byShard(from) {
		if len(positions) == 0 {
			continue
		}
		cursors := map[string]*cursor{}
		for _, p := range positions {
			p.Offset = max(p.Offset, 0)
			cursors[keyOf(p)] = &cursor{key: keyOf(p), at: p}
		}
		in.keepFetching(d.topology.line(shard), func(l *link, fresh bool) error {
			for _, c := range cursors {
				if !fresh {
					break
				} else if err := c.retrace(in.life, l); err != nil {
					return err
				}
			}
			batch, err := read(in.life, l, cursors, count)
			if d.Pattern != client.PatternLog {
				for i := range batch {
					batch[i].At.Offset = history.NoOffset
				}
			}
			in.put(batch)
			return err
		})
	}
	return in
}

func read(ctx context.Context, l *link, cursors map[string]*cursor, count int) (batch []client.Delivery, _ error) {
	args := []any{"xread", "count", count, "block", block.Milliseconds(), "streams"}
	after := make([]any, 0, len(cursors))
	for key, c := range cursors {
		args, after = append(args, key), append(after, idAt(c.at.Offset-1).String())
	}
	reply, err := l.Do(ctx, append(args, after...)...).Result()
	if err != nil {
		return nil, orNothing(err)
	}
	err = eachStream(reply, func(key string, entries []entry) error {
		c := cursors[key]
		batch = slices.Grow(batch, len(entries))
		for i := range entries {
			given, err := parseID(entries[i].id)
			if err != nil || c == nil {
				return errGarbled
			}
			d := entries[i].delivery()
			d.At = c.pass(given.offset(), d.Value)
			batch = append(batch, d)
		}
		return nil
	})
	return batch, err
}

func hashOf(value []byte) uint32 { return uint32(maphash.Bytes(trailSeed, value)) }

// pass moves past an entry, and returns its position.
func (c *cursor) pass(offset int64, value []byte) history.Position {
	if offset != c.at.Offset {
		c.trail = c.trail[:0]
	} else if len(c.trail) == 2*maxTrail {
		c.trail = append(c.trail[:0], c.trail[maxTrail:]...)
	}
	c.trail, c.at.Offset = append(c.trail, hashOf(value)), offset+1
	return history.Position{Topic: c.at.Topic, Partition: c.at.Partition, Offset: offset}
}

// retrace goes back to the first entry read that the server no longer has. A server
// that lost its tail gives the same ids to new messages, which would be skipped
// only because the driver numbers entries, where Redis by itself would time them.
func (c *cursor) retrace(ctx context.Context, l *link) (err error) {
	first := c.at.Offset - int64(len(c.trail))
	differs := func(i int) bool {
		var same bool
		if err == nil {
			same, err = holds(ctx, l, c.key, first+int64(i), c.trail[i])
		}
		return !same
	}
	if len(c.trail) == 0 || !differs(len(c.trail)-1) {
		return err
	}
	if kept := sort.Search(len(c.trail)-1, differs); err == nil {
		c.trail, c.at.Offset = c.trail[:kept], first+int64(kept)
	}
	return err
}

// holds takes an entry that was trimmed to have been the same. It asks for the end
// first: the other way round, one that is written in between would pass for trimmed.
func holds(ctx context.Context, l *link, key string, offset int64, hash uint32) (bool, error) {
	want := idAt(offset)
	if last, err := lastID(ctx, l, key); err != nil || last.less(want) {
		return false, err
	}
	reply, err := l.Do(ctx, "xrange", key, want.String(), want.String()).Result()
	if err != nil {
		return false, err
	}
	if entries, err := entriesOf(reply); err != nil || len(entries) > 0 {
		return err == nil && hashOf(entries[0].delivery().Value) == hash, err
	}
	return true, nil
}
