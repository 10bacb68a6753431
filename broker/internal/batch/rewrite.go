package batch

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kbin"
)

// DeleteHorizon returns when compaction may drop the batch's tombstones or its
// marker, if that has been set. The format keeps it in place of the base timestamp.
func (b Batch) DeleteHorizon() (millis int64, isSet bool) {
	return b.int64(atBaseTimestamp), b.has(deleteHorizonBit)
}

// Rewriter makes compacted batches out of stored ones. They keep their range of
// offsets, their producer and their sequence. A result lasts until the next
// call, to which it may be passed.
type Rewriter struct {
	inspector *Inspector
	records   []byte
	out       Batch
}

// NewRewriter returns a Rewriter for one goroutine.
func NewRewriter(in *Inspector) *Rewriter { return &Rewriter{inspector: in} }

// Sift returns b with only the records that keep accepts, which is b itself if those are all.
func (w *Rewriter) Sift(b Batch, keep func(Record) bool) (Batch, error) {
	count, latest, err := w.encode(b, b.int64(atBaseTimestamp), keep)
	if err != nil || count == int(b.RecordCount()) {
		return b, err
	}
	if count == 0 {
		return w.Emptied(b), nil
	}
	w.out = append(w.out[:0], b[:HeaderBytes]...)
	binary.BigEndian.PutUint64(w.out[atMaxTimestamp:], uint64(latest))
	return w.assemble(count)
}

// WithDeleteHorizon returns b, which has records, with that horizon.
func (w *Rewriter) WithDeleteHorizon(b Batch, millis int64) (Batch, error) {
	count, _, err := w.encode(b, millis, func(Record) bool { return true })
	if err != nil {
		return nil, err
	}
	w.out = append(w.out[:0], b[:HeaderBytes]...)
	binary.BigEndian.PutUint16(w.out[atAttributes:], uint16(w.out.int16(atAttributes)|deleteHorizonBit))
	binary.BigEndian.PutUint64(w.out[atBaseTimestamp:], uint64(millis))
	return w.assemble(count)
}

// Emptied returns b without records, and so without timestamps.
func (w *Rewriter) Emptied(b Batch) Batch {
	none := int64(NoTimestamp)
	w.out = append(w.out[:0], b[:HeaderBytes]...)
	binary.BigEndian.PutUint16(w.out[atAttributes:], uint16(w.out.int16(atAttributes)&^(codecMask|deleteHorizonBit)))
	binary.BigEndian.PutUint64(w.out[atBaseTimestamp:], uint64(none))
	binary.BigEndian.PutUint64(w.out[atMaxTimestamp:], uint64(none))
	w.out.finish(0)
	return w.out
}

// encode leaves the kept records in w.records, and returns their number and latest timestamp.
func (w *Rewriter) encode(b Batch, baseTimestamp int64, keep func(Record) bool) (count int, latest int64, err error) {
	w.records, latest = w.records[:0], NoTimestamp
	err = w.inspector.eachStored(b, func(r storedRecord) bool {
		if keep(r.Record) {
			delta := r.ownTimestamp - baseTimestamp
			w.records = kbin.AppendVarint(w.records, int32(1+kbin.VarlongLen(delta)+len(r.rest)))
			w.records = append(kbin.AppendVarlong(append(w.records, r.attributes), delta), r.rest...)
			count, latest = count+1, max(latest, r.Timestamp)
		}
		return true
	})
	return count, latest, err
}

// assemble adds w.records to the header in w.out.
func (w *Rewriter) assemble(count int) (Batch, error) {
	out, err := Compress(w.out, w.out.Codec(), w.records)
	if err != nil {
		return nil, err
	}
	w.out = out
	w.out.finish(count)
	return w.out, nil
}
