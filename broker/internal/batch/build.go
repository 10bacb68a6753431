package batch

import (
	"encoding/binary"
	"math"

	"github.com/twmb/franz-go/pkg/kbin"
)

// NoSequence is the sequence number of a batch that no producer has numbered.
const NoSequence = -1

// Build returns an uncompressed batch of the keys and values of one or more records.
func Build(nowMillis int64, records []Record) Batch { return build(0, -1, -1, nowMillis, records) }

// BuildTransactional is Build for records that a coordinator adds to a producer's transaction.
func BuildTransactional(producerID int64, epoch int16, nowMillis int64, records []Record) Batch {
	return build(transactionalBit, producerID, epoch, nowMillis, records)
}

func build(attributes int16, producerID int64, epoch int16, nowMillis int64, records []Record) Batch {
	const maxRecordOverhead = 3 + 4*binary.MaxVarintLen32
	size := HeaderBytes
	for _, r := range records {
		size += len(r.Key) + len(r.Value) + maxRecordOverhead
	}
	b := make(Batch, HeaderBytes, size)
	b.Place(0, -1)
	b[atMagic] = magic
	binary.BigEndian.PutUint16(b[atAttributes:], uint16(attributes))
	binary.BigEndian.PutUint32(b[atLastOffsetDelta:], uint32(len(records)-1))
	binary.BigEndian.PutUint64(b[atBaseTimestamp:], uint64(nowMillis))
	binary.BigEndian.PutUint64(b[atMaxTimestamp:], uint64(nowMillis))
	binary.BigEndian.PutUint64(b[atProducerID:], uint64(producerID))
	binary.BigEndian.PutUint16(b[atProducerEpoch:], uint16(epoch))
	binary.BigEndian.PutUint32(b[atBaseSequence:], math.MaxUint32) // NoSequence
	for i, r := range records {
		// The attributes, the timestamp delta and the count of headers take a zero byte each.
		b = kbin.AppendVarint(b, int32(3+kbin.VarintLen(int32(i))+nullableBytes(r.Key)+nullableBytes(r.Value)))
		b = kbin.AppendVarint(append(b, 0, 0), int32(i))
		b = kbin.AppendVarintBytes(b, r.Key)
		b = append(kbin.AppendVarintBytes(b, r.Value), 0)
	}
	b.finish(len(records))
	return b
}

func nullableBytes(data []byte) int { return kbin.VarintLen(int32(len(data))) + len(data) }

// finish fills in the fields that follow from the records.
func (b Batch) finish(recordCount int) {
	binary.BigEndian.PutUint32(b[atLength:], uint32(len(b)-atLeaderEpoch))
	binary.BigEndian.PutUint32(b[atRecordCount:], uint32(recordCount))
	binary.BigEndian.PutUint32(b[atCRC:], b.computedCRC())
}
