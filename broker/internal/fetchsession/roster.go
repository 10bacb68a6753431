package fetchsession

import (
	"iter"
	"maps"
	"slices"

	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

// Member is a partition in a session.
type Member[S any] struct {
	Wanted wire.FetchPartition
	// Source is the caller's means of reading the partition.
	Source S

	told         bounds
	due, removed bool
}

type bounds struct{ start, lastStable, highWatermark int64 }

// untold differs from any real bounds, so the next ones are news.
var untold = bounds{-1, -1, -1}

// Roster holds a session's partitions, and a queue of those that are due to be
// read. A fetch costs time for these alone. The zero Roster is empty.
type Roster[S any] struct {
	members       map[wire.TopicPartition]*Member[S]
	size          int
	due, served   []*Member[S]
	readCommitted bool
}

// SizeOf is what a partition counts for in a Cache. It is 1 unless the name is too long to be a topic's.
func SizeOf(tp wire.TopicPartition) int { return 1 + len(tp.Topic)/256 }

// Size returns the sum of SizeOf over the members.
func (r *Roster[S]) Size() int { return r.size }

// Members returns every member, in no order.
func (r *Roster[S]) Members() iter.Seq[*Member[S]] { return maps.Values(r.members) }

// Update applies a request: the partitions that it names join or change and are
// due, and then those that it forgets are handed to leave.
func (r *Roster[S]) Update(request *wire.FetchRequest, leave func(*Member[S])) {
	if r.members == nil {
		r.members = make(map[wire.TopicPartition]*Member[S], len(request.Partitions))
	}
	if request.ReadCommitted != r.readCommitted {
		r.readCommitted = request.ReadCommitted
		for _, m := range r.members {
			r.MarkDue(m)
		}
	}
	for _, wanted := range request.Partitions {
		m := r.members[wanted.TopicPartition]
		if m == nil {
			m = &Member[S]{told: untold}
			r.members[wanted.TopicPartition], r.size = m, r.size+SizeOf(wanted.TopicPartition)
		}
		m.Wanted = wanted
		r.MarkDue(m)
	}
	for _, tp := range request.Forgotten {
		if m := r.members[tp]; m != nil {
			delete(r.members, tp)
			m.removed, r.size = true, r.size-SizeOf(tp)
			leave(m)
		}
	}
	if len(request.Forgotten) > 0 {
		r.due = slices.DeleteFunc(r.due, func(m *Member[S]) bool { return m.removed })
	}
}

// MarkDue queues a member that may have news. One that is queued keeps its place.
func (r *Roster[S]) MarkDue(m *Member[S]) {
	if !m.due && !m.removed {
		m.due, r.due = true, append(r.due, m)
	}
}

// Due returns the members to read, in the order in which they may use up a reply's bytes.
func (r *Roster[S]) Due() []*Member[S] { return r.due }

// Answer takes the results of reading Due, in its order, and keeps those that
// tell the client something. A member stays due while it has records or trouble
// to report. Those that got records go to the back, so none is starved.
func (r *Roster[S]) Answer(results []wire.FetchResult) []wire.FetchResult {
	news, passedOver, served := results[:0], r.due[:0], r.served[:0]
	for i, m := range r.due {
		result := &results[i]
		now, limit := bounds{result.LogStartOffset, result.LastStableOffset, result.HighWatermark}, result.HighWatermark
		if r.readCommitted {
			limit = result.LastStableOffset
		}
		hasRecords, trouble := result.Records.Len() > 0, result.ErrorCode != 0 || result.Diverged != nil
		if hasRecords || trouble || now != m.told {
			news = append(news, *result)
		}
		if m.told = now; trouble {
			m.told = untold
		}
		switch {
		case hasRecords:
			served = append(served, m)
		case trouble || m.Wanted.Offset < limit:
			passedOver = append(passedOver, m)
		default:
			m.due = false
		}
	}
	r.due, r.served = passedOver, served
	r.due = append(r.due, served...)
	return news
}
