package producer

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
)

// AppendSnapshot appends the encoded table to dst.
func (t *Table) AppendSnapshot(dst []byte) []byte {
	dst = kbin.AppendArrayLen(dst, len(t.sessions))
	for _, id := range slices.Sorted(maps.Keys(t.sessions)) {
		s := t.sessions[id]
		dst = kbin.AppendInt64(dst, id)
		dst = kbin.AppendInt16(dst, s.epoch)
		dst = kbin.AppendInt32(dst, s.coordinatorEpoch)
		dst = kbin.AppendBool(dst, s.sequenceKnown)
		for _, field := range [...]int64{s.seenMillis, s.first, s.last, s.marker, s.lastTimestamp, s.transaction.Offset, s.transaction.Timestamp} {
			dst = kbin.AppendInt64(dst, field)
		}
		dst = kbin.AppendArrayLen(dst, len(s.recent))
		for _, w := range s.recent {
			dst = kbin.AppendInt64(dst, w.BaseOffset)
			dst = kbin.AppendInt64(dst, w.MaxTimestamp)
			dst = kbin.AppendInt32(dst, w.BaseSequence)
			dst = kbin.AppendInt32(dst, w.LastOffsetDelta)
		}
	}
	dst = kbin.AppendArrayLen(dst, len(t.holds))
	for _, h := range t.holds {
		dst = kbin.AppendInt64(kbin.AppendInt64(dst, h.first), h.marker)
	}
	return dst
}

// ReadSnapshot decodes what AppendSnapshot wrote. The caller checks r for failure.
func ReadSnapshot(r *kbin.Reader) Table {
	var t Table
	for range r.ArrayLen() {
		id := r.Int64()
		s := &session{
			epoch: r.Int16(), coordinatorEpoch: r.Int32(), sequenceKnown: r.Bool(),
			seenMillis: r.Int64(), first: r.Int64(), last: r.Int64(), marker: r.Int64(),
			lastTimestamp: r.Int64(), transaction: batch.Stamp{Offset: r.Int64(), Timestamp: r.Int64()},
		}
		for range r.ArrayLen() {
			s.recent = append(s.recent, Written{r.Int64(), r.Int64(), r.Int32(), r.Int32()})
		}
		t.put(id, s)
	}
	for range r.ArrayLen() {
		t.holds = append(t.holds, hold{r.Int64(), r.Int64()})
	}
	t.listOpen()
	return t
}
