package seglog

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/producer"
)

const (
	transactionalBit = 0x10
	controlBit       = 0x20
)

var inspector = batch.NewInspector(batch.MaxInflatedBytes)

// history is every batch that a log was given, from which tests work out what it should show.
type history []event

type event struct {
	header  kmsg.RecordBatch
	records []batchtest.Stored // none for a marker
	commit  bool
}

func (e event) marker() bool        { return e.header.Attributes&controlBit != 0 }
func (e event) transactional() bool { return e.header.Attributes&transactionalBit != 0 }

func (h history) end() int64 {
	if len(h) == 0 {
		return 0
	}
	return nextOffset(h[len(h)-1].header)
}

func (h history) upTo(end int64) history {
	return slices.DeleteFunc(slices.Clone(h), func(e event) bool { return nextOffset(e.header) > end })
}

// next returns a producer's epoch and due sequence, and whether it has a transaction open.
func (h history) next(id int64) (epoch int16, sequence int32, open bool) {
	for _, e := range h {
		if e.header.ProducerID != id {
			continue
		}
		if e.header.ProducerEpoch != epoch {
			epoch, sequence = e.header.ProducerEpoch, 0
		}
		sequence += int32(len(e.records))
		open = e.transactional() && !e.marker()
	}
	return epoch, sequence, open
}

// grow appends a random batch or marker. Producer 0 has no transactions, and -1 no sequences either.
func (h *history) grow(t failer, l *Log, leaderEpoch int32, luck *rand.Rand) {
	id := luck.Int64N(5) - 1
	epoch, sequence, open := h.next(id)
	var data batch.Batch
	commit := luck.IntN(3) > 0
	if open && luck.IntN(2) == 0 {
		data = batch.Marker{ProducerID: id, ProducerEpoch: epoch + int16(luck.IntN(2)), Commit: commit}.Batch(h.end())
	} else {
		records := make([]batchtest.Record, 1+luck.IntN(4))
		for i := range records {
			records[i] = batchtest.Record{
				Timestamp: h.end() + luck.Int64N(20), Key: fmt.Sprint("key", luck.IntN(1+luck.IntN(30))),
				Value: strings.Repeat("v", luck.IntN(60)), Tombstone: luck.IntN(6) == 0,
			}
		}
		b := batchtest.Of(records...)
		if luck.IntN(40) == 0 {
			b = batchtest.Compressed(kgo.SnappyCompression(), b)
		}
		if id >= 0 {
			b = batchtest.From(id, epoch, sequence, b)
		}
		if id > 0 {
			b.Attributes |= transactionalBit
		}
		data = batchtest.Encode(b)
	}
	appended, err := l.Append(data, leaderEpoch, producer.Terms{}, 0)
	if err != nil || appended.Duplicate || appended.BaseOffset != h.end() {
		t.Fatalf("appending at %d: %+v, %v", h.end(), appended, err)
	}
	e := event{header: batchtest.Decode(data)[0], commit: commit}
	if !e.marker() {
		e.records = batchtest.RecordsOf(e.header)
	}
	*h = append(*h, e)
}

// stable returns the last stable offset for a high watermark, and the committed records below it.
func (h history) stable(highWatermark int64) (lastStable int64, committed []batchtest.Stored) {
	lastStable = highWatermark
	h = h.upTo(highWatermark)
	for i, e := range h {
		if e.transactional() && !e.marker() {
			end := slices.IndexFunc(h[i:], func(m event) bool { return m.marker() && m.header.ProducerID == e.header.ProducerID })
			if end < 0 {
				return e.header.FirstOffset, committed
			} else if !h[i+end].commit {
				continue
			}
		}
		committed = append(committed, e.records...)
	}
	return lastStable, committed
}

// consume reads as a read_committed consumer does, which forgets the aborted list between fetches.
func consume(t failer, l *Log, from, limit, maxBytes int64) (delivered []batchtest.Stored) {
	t.Helper()
	for from < limit {
		slice, err := l.Read(Query{Offset: from, Limit: limit, MaxBytes: maxBytes, AtLeastOne: true, ListAborted: true})
		must(t, err)
		batches := batchtest.Decode(bytesOf(t, slice.Span))
		if len(batches) == 0 {
			break
		}
		dropping := map[int64]bool{}
		for _, b := range batches {
			slice.Aborted = slices.DeleteFunc(slice.Aborted, func(a Aborted) bool {
				dropping[a.ProducerID] = dropping[a.ProducerID] || a.FirstOffset < nextOffset(b)
				return a.FirstOffset < nextOffset(b)
			})
			for _, r := range batchtest.RecordsOf(b) {
				switch {
				case b.Attributes&controlBit != 0:
					dropping[b.ProducerID] = dropping[b.ProducerID] && r.Key[3] != 0
				case r.Offset >= from && (b.Attributes&transactionalBit == 0 || !dropping[b.ProducerID]):
					delivered = append(delivered, r)
				}
			}
			from = nextOffset(b)
		}
	}
	return delivered
}

// verify checks a log against its history, allowing for what compaction may drop if it is compacted.
func (h history) verify(t failer, l *Log, highWatermark int64, compacted bool, luck *rand.Rand) {
	t.Helper()
	start, firstBatch := l.StartOffset(), int64(0)
	if compacted && start > 0 && start < l.EndOffset() {
		firstBatch = readAll(t, l)[0].FirstOffset
	}
	lastStable, committed := h.stable(highWatermark)
	l.Settle(highWatermark)
	if got := min(l.FirstUnstable(), highWatermark); l.EndOffset() != h.end() || max(got, start) != max(lastStable, start) {
		t.Fatalf("the log is stable to %d and ends at %d, want %d and %d", got, l.EndOffset(), lastStable, h.end())
	}
	for _, from := range []int64{start, start + luck.Int64N(h.end()-start+1)} {
		got := consume(t, l, from, lastStable, []int64{1, 500, math.MaxInt32}[luck.IntN(3)])
		delivered := map[string]bool{}
		for i, r := range committed {
			switch {
			case r.Offset < from:
			case len(got) > 0 && got[0] == r:
				got, delivered[r.Key] = got[1:], true
			case !compacted:
				t.Fatalf("from %d, %+v is missing", from, r)
			case slices.ContainsFunc(committed[i+1:], func(later batchtest.Stored) bool { return later.Key == r.Key }):
			case !r.Tombstone || delivered[r.Key]:
				t.Fatalf("from %d, the last word on its key is missing: %+v, with %+v next", from, r, got[:min(len(got), 1)])
			}
		}
		if len(got) > 0 {
			t.Fatalf("from %d, %+v was delivered and never committed", from, got[0])
		}
	}
	for _, e := range h {
		// A copy knows nothing of a gap that it begins with.
		if at := e.header.FirstOffset; at >= start && at >= firstBatch && l.EpochAt(at) != e.header.PartitionLeaderEpoch {
			t.Fatalf("offset %d is of epoch %d, want %d", at, l.EpochAt(at), e.header.PartitionLeaderEpoch)
		}
	}
}

// verifyProducers checks that a log would let each producer carry on.
func (h history) verifyProducers(t *testing.T, l *Log) {
	t.Helper()
	for _, d := range l.Producers() {
		epoch, sequence, open := h.next(d.ID)
		if d.Epoch != epoch || d.LastSequence != sequence-1 || (d.TransactionStart >= 0) != open {
			t.Fatalf("got %+v, want epoch %d, sequence %d and open %t", d, epoch, sequence-1, open)
		}
	}
	for _, e := range h {
		if id := e.header.ProducerID; id >= 0 && !slices.ContainsFunc(l.Producers(), func(d producer.Description) bool { return d.ID == id }) {
			t.Fatalf("producer %d is forgotten", id)
		}
	}
}

// copyLog brings a follower up to date, in reads of the given size.
func copyLog(t *testing.T, follower, leader *Log, maxBytes int64) {
	t.Helper()
	for follower.EndOffset() < leader.EndOffset() {
		slice, err := leader.Read(Query{Offset: follower.EndOffset(), Limit: math.MaxInt64, MaxBytes: maxBytes, AtLeastOne: true})
		must(t, err)
		must(t, follower.AppendReplicated(bytesOf(t, slice.Span), Source{math.MaxInt32, slice.Sparse}, 0))
	}
}

// eager compacts whatever it may, and keeps tombstones for 10 ms.
func eager(limit, nowMillis int64) Compaction {
	return Compaction{
		Inspector: inspector, Limit: limit, CopiedTo: math.MaxInt64, NowMillis: nowMillis,
		MaxLagMillis: math.MaxInt64, DeleteRetentionMillis: 10, KeyBytes: 1 << 20, Stopped: func() bool { return false },
	}
}

func compact(t failer, l *Log, c Compaction) (passes int) {
	t.Helper()
	for more := true; more; passes++ {
		var err error
		more, err = l.Compact(c)
		must(t, err)
	}
	return passes
}
