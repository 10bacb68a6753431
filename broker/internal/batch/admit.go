package batch

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

// Rules are the conditions on which a topic takes a batch. Times are Unix milliseconds.
type Rules struct {
	MaxBytes        int64
	AllowZstd       bool
	LogAppendTime   bool
	NowMillis       int64
	MaxBeforeMillis int64
	MaxAfterMillis  int64
	// NeedKeys is set for a compacted topic.
	NeedKeys bool
	// Compression is the topic's compression.type. Unless it names a codec, the producer's stays.
	Compression string
}

// Admit checks that data from a producer is exactly one good batch, and
// corrects its timestamp fields in place.
func (in *Inspector) Admit(data []byte, rules Rules) (Batch, error) {
	b := Batch(data)
	if err := checkFraming(b, rules); err != nil {
		return nil, err
	}
	if err := checkHeader(b); err != nil {
		return nil, err
	}
	if rules.LogAppendTime && b.has(logAppendTimeBit) {
		return nil, refusal.New(kerr.InvalidTimestamp, "only the broker may mark a batch LogAppendTime")
	}
	var untimely error
	latest := int64(NoTimestamp)
	err := in.eachRecord(b, func(index int, timestamp int64) bool {
		latest = max(latest, timestamp)
		if !rules.timely(timestamp) {
			untimely = refusal.New(kerr.InvalidTimestamp,
				"record %d has timestamp %d, too far from the broker's time of %d", index, timestamp, rules.NowMillis)
		}
		return untimely == nil
	})
	switch {
	case err != nil:
		return nil, err
	case untimely != nil:
		return nil, untimely
	case rules.LogAppendTime:
		b.restamp(rules.NowMillis, logAppendTimeBit)
	case latest != b.MaxTimestamp() || b.has(logAppendTimeBit):
		// Some clients leave the field unset, and time lookups rely on it.
		b.restamp(latest, 0)
	}
	return b, nil
}

func (r *Rules) timely(timestamp int64) bool {
	switch {
	case r.LogAppendTime || timestamp == NoTimestamp:
		return true
	case timestamp > r.NowMillis:
		return timestamp-r.NowMillis <= r.MaxAfterMillis
	default:
		return timestamp >= r.NowMillis-r.MaxBeforeMillis
	}
}

func checkFraming(b Batch, rules Rules) error {
	switch {
	case len(b) > atMagic && b[atMagic] != magic:
		return refusal.New(kerr.InvalidRecord, "the batch has format version %d; only %d is accepted", b[atMagic], magic)
	case len(b) < HeaderBytes || b.Size() > int64(len(b)):
		return refusal.New(kerr.InvalidRecord, "a partition's records must hold one whole batch")
	case b.Size() < HeaderBytes:
		return refusal.New(kerr.CorruptMessage, "the batch states a size of %d bytes, less than its header", b.Size())
	case b.Size() < int64(len(b)):
		return refusal.New(kerr.InvalidRecord, "a partition's records must hold one batch and nothing more")
	case b.Codec() == Zstd && !rules.AllowZstd:
		return refusal.New(kerr.UnsupportedCompressionType, "zstd needs version 7 of Produce")
	case b.BaseOffset() != 0:
		return refusal.New(kerr.InvalidRecord, "the batch has base offset %d, not 0", b.BaseOffset())
	case b.Size() > rules.MaxBytes:
		return refusal.New(kerr.MessageTooLarge, "the batch has %d bytes, and max.message.bytes is %d", len(b), rules.MaxBytes)
	case b.storedCRC() != b.computedCRC():
		return refusal.New(kerr.CorruptMessage, "the batch does not match its checksum")
	}
	return nil
}

func checkHeader(b Batch) error {
	switch count := b.int32(atRecordCount); {
	case count <= 0 || count-1 != b.LastOffsetDelta():
		return refusal.New(kerr.InvalidRecord, "the batch counts %d records, with a last offset delta of %d", count, b.LastOffsetDelta())
	case b.has(controlBit):
		return refusal.New(kerr.InvalidRecord, "only the broker may write a control batch")
	case b.has(transactionalBit) && b.ProducerID() < 0:
		return refusal.New(kerr.InvalidRecord, "the batch is transactional but has no producer id")
	case b.ProducerID() >= 0 && b.BaseSequence() < 0:
		return refusal.New(kerr.InvalidRecord, "the batch has a producer id but no sequence number")
	}
	return nil
}
