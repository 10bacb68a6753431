package producer

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
)

// AppendSnapshot appends the encoded table to dst.
func (t *Table) AppendSnapshot(dst []byte) []byte {
	dst = kbin.AppendArrayLen(dst, len(t.sessions))
	for _, id := range slices.Sorted(maps.Keys(t.sessions)) {
		s := t.sessions[id]
		dst = kbin.AppendInt64(dst, id)
		dst = kbin.AppendInt16(dst, s.epoch)
		dst = kbin.AppendInt64(dst, s.seenMillis)
		dst = kbin.AppendArrayLen(dst, len(s.recent))
		for _, w := range s.recent {
			dst = kbin.AppendInt64(dst, w.BaseOffset)
			dst = kbin.AppendInt64(dst, w.MaxTimestamp)
			dst = kbin.AppendInt32(dst, w.BaseSequence)
			dst = kbin.AppendInt32(dst, w.LastOffsetDelta)
		}
	}
	return dst
}

// ReadSnapshot decodes what AppendSnapshot wrote. The caller checks r for failure.
func ReadSnapshot(r *kbin.Reader) Table {
	var t Table
	for range r.ArrayLen() {
		id := r.Int64()
		s := &session{epoch: r.Int16(), seenMillis: r.Int64()}
		for range r.ArrayLen() {
			s.recent = append(s.recent, Written{r.Int64(), r.Int64(), r.Int32(), r.Int32()})
		}
		t.put(id, s)
	}
	return t
}
