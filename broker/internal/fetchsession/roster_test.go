package fetchsession

import (
	"slices"
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

// rig is a roster over logs that are nothing but their bounds.
type rig struct {
	Roster[struct{}]
	t    *testing.T
	logs [4]wire.FetchResult
	left []int32
}

func at(partition int32, offset int64) wire.FetchPartition {
	return wire.FetchPartition{TopicPartition: wire.TopicPartition{Partition: partition}, Offset: offset}
}

func (r *rig) update(request wire.FetchRequest) {
	r.Update(&request, func(m *Member[struct{}]) { r.left = append(r.left, m.Wanted.Partition) })
}

func (r *rig) member(partition int32) *Member[struct{}] {
	return r.members[wire.TopicPartition{Partition: partition}]
}

// fetch has room for the records of one partition.
func (r *rig) fetch(what string, wantRead, wantTold []int32) {
	r.t.Helper()
	var results []wire.FetchResult
	var read, told []int32
	room := true
	for _, m := range r.Due() {
		result := r.logs[m.Wanted.Partition]
		result.TopicPartition = m.Wanted.TopicPartition
		limit := result.HighWatermark
		if r.readCommitted {
			limit = result.LastStableOffset
		}
		if room && m.Wanted.Offset < limit {
			room, result.Records = false, vfs.NewPool(nil, 1).Handle("").Span(0, 1)
		}
		results, read = append(results, result), append(read, result.Partition)
	}
	for _, result := range r.Answer(results) {
		told = append(told, result.Partition)
	}
	if !slices.Equal(read, wantRead) || !slices.Equal(told, wantTold) {
		r.t.Fatalf("%s: read %v and told of %v, want %v and %v", what, read, told, wantRead, wantTold)
	}
}

type list = []int32

func newRig(t *testing.T) *rig {
	r := &rig{t: t}
	r.update(wire.FetchRequest{Partitions: []wire.FetchPartition{at(0, 0), at(1, 0), at(2, 0), at(1, 0)}})
	r.fetch("the first fetch", list{0, 1, 2}, list{0, 1, 2})
	return r
}

func TestOnlyPartitionsWithNewsAreReadAndMentioned(t *testing.T) {
	r := newRig(t)
	r.fetch("nothing new", nil, nil)
	r.MarkDue(r.member(2))
	r.fetch("a false alarm", list{2}, nil)
	r.logs[1].HighWatermark = 5
	r.MarkDue(r.member(1))
	r.fetch("records", list{1}, list{1})
	r.fetch("a client that has not moved on", list{1}, list{1})
	r.update(wire.FetchRequest{Partitions: []wire.FetchPartition{at(1, 5), at(3, 0)}})
	r.fetch("one moves on and one joins", list{1, 3}, list{3})
	r.logs[1].LogStartOffset = 2
	r.MarkDue(r.member(1))
	r.fetch("a new start", list{1}, list{1})
	r.logs[0].ErrorCode = 6
	r.MarkDue(r.member(0))
	r.fetch("an error", list{0}, list{0})
	r.fetch("the same error", list{0}, list{0})
	r.logs[0].ErrorCode = 0
	r.fetch("its end", list{0}, list{0})
	r.fetch("nothing new", nil, nil)
}

func TestPartitionsTakeTurnsUnderAByteLimit(t *testing.T) {
	r := newRig(t)
	for partition := range int32(3) {
		r.logs[partition].HighWatermark = 100
		r.MarkDue(r.member(partition))
	}
	r.fetch("first", list{0, 1, 2}, list{0, 1, 2})
	r.update(wire.FetchRequest{Partitions: []wire.FetchPartition{at(0, 1)}})
	r.fetch("second", list{1, 2, 0}, list{1})
	r.fetch("third", list{2, 0, 1}, list{2})
	r.fetch("fourth", list{0, 1, 2}, list{0})
}

func TestForgottenPartitionsAreNeverRead(t *testing.T) {
	r := newRig(t)
	gone := r.member(1)
	r.MarkDue(gone)
	r.update(wire.FetchRequest{Forgotten: []wire.TopicPartition{{Partition: 1}, {Partition: 1}, {Partition: 3}}})
	r.MarkDue(gone)
	if r.fetch("after leaving", nil, nil); r.Size() != 2 || !slices.Equal(r.left, list{1}) {
		t.Errorf("size %d after %v left", r.Size(), r.left)
	}
}

func TestRecordsBehindAnOpenTransactionAreDueOnlyIfReadable(t *testing.T) {
	r := &rig{t: t}
	r.logs[0].HighWatermark = 5
	r.update(wire.FetchRequest{ReadCommitted: true, Partitions: []wire.FetchPartition{at(0, 0)}})
	r.fetch("the first fetch", list{0}, list{0})
	r.fetch("read_committed", nil, nil)
	r.update(wire.FetchRequest{})
	r.fetch("read_uncommitted", list{0}, list{0})
}
