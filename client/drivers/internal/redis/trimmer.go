package redis

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	trimEvery = 200 * time.Millisecond
	// marksPerRetention bounds a trimmer's memory, and how late it may be.
	marksPerRetention = 100
)

// trimmer frees what a stream need no longer hold: what is past its retention, and
// what every group has settled without XACKDEL. Redis does neither by itself.
type trimmer struct {
	key string
	// marks say how far the stream reached, and when.
	marks []mark
}

type mark struct {
	last id
	at   time.Time
}

func (d *driver) startTrimming(ctx context.Context) {
	ctx, d.stopTrimming = context.WithCancel(context.WithoutCancel(ctx))
	for shard, positions := range d.byShard(d.partitions()) {
		if len(positions) > 0 {
			d.trimming.Go(func() { d.keepTrimming(ctx, d.topology.line(shard), positions) })
		}
	}
}

func (d *driver) keepTrimming(ctx context.Context, line *line, positions []history.Position) {
	defer line.close()
	trimmers := make([]trimmer, len(positions))
	for i, p := range positions {
		trimmers[i].key = d.key(p)
	}
	for retry.Pause(ctx, trimEvery) {
		for i := range trimmers {
			t := &trimmers[i]
			// A round that fails is made up for by the next. The marks are of one server's
			// stream, and another may have given their ids to younger messages.
			if line.do(ctx, func(l *link) error { return d.trim(ctx, l, t) }) != nil {
				for j := range trimmers {
					trimmers[j].marks = nil
				}
				break
			}
		}
	}
}

func (d *driver) trim(ctx context.Context, l *link, t *trimmer) (err error) {
	var keepFrom id
	if d.Pattern == client.PatternQueue {
		if keepFrom, err = firstUnsettled(ctx, l, t.key, len(d.Subscriptions)); err != nil {
			return err
		}
	}
	if d.Retention > 0 {
		last, err := lastID(ctx, l, t.key)
		if err != nil {
			return err
		}
		if young := t.firstYoung(mark{last, time.Now()}, d.Retention); keepFrom.less(young) {
			keepFrom = young
		}
	}
	if keepFrom == (id{}) {
		return nil
	}
	return l.XTrimMinID(ctx, t.key, keepFrom.String()).Err()
}

// firstYoung notes a mark, and returns zero unless an earlier one has just expired.
func (t *trimmer) firstYoung(now mark, retention time.Duration) (first id) {
	if n := len(t.marks); n == 0 || now.at.Sub(t.marks[n-1].at) >= retention/marksPerRetention {
		t.marks = append(t.marks, now)
	}
	for len(t.marks) > 0 && now.at.Sub(t.marks[0].at) >= retention {
		first, t.marks = t.marks[0].last.next(), t.marks[1:]
	}
	return first
}

// firstUnsettled reads each group's place before what it has pending, so that
// a message that is delivered in between is covered by the former.
func firstUnsettled(ctx context.Context, l *link, key string, subscriptions int) (first id, _ error) {
	groups, err := l.XInfoGroups(ctx, key).Result()
	if isMissing(err) || err == nil && len(groups) < subscriptions {
		// A restart lost them, and consumers are about to make them again.
		return id{}, nil
	} else if err != nil {
		return id{}, err
	}
	for i, g := range groups {
		pending, err := l.XPending(ctx, key, g.Name).Result()
		if err != nil {
			return id{}, err
		}
		from, err := parseID(g.LastDeliveredID)
		if from = from.next(); err == nil && pending.Count > 0 {
			var oldest id
			if oldest, err = parseID(pending.Lower); oldest.less(from) {
				from = oldest
			}
		}
		if err != nil {
			return id{}, err
		}
		if i == 0 || from.less(first) {
			first = from
		}
	}
	return first, nil
}
