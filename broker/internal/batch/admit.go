package batch

import (
	"encoding/binary"
	"fmt"
	"slices"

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
	// Recompress has every batch stored in Codec, whatever the producer chose.
	Recompress bool
	Codec      Codec
}

// Admit checks that data from a producer is exactly one good batch, and
// corrects its timestamp fields in place. The result is a copy only if it was recompressed.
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
	recompress := rules.Recompress && rules.Codec != b.Codec()
	if recompress || rules.NeedKeys && b.Codec() != Uncompressed {
		return in.admitOpened(b, rules, recompress)
	}
	latest, err := in.checkRecords(b, rules)
	if err != nil {
		return nil, err
	}
	return rules.stamp(b, latest), nil
}

// admitOpened admits a batch whose records are needed more than once, and decompresses them only once.
func (in *Inspector) admitOpened(b Batch, rules Rules, recompress bool) (Batch, error) {
	in.slots <- struct{}{}
	defer func() { <-in.slots }()
	plain := b
	if b.Codec() != Uncompressed {
		f := in.inflaters.Get().(*inflater)
		defer in.inflaters.Put(f)
		if err := f.inflateAfter(b[:HeaderBytes], b.Codec(), b[HeaderBytes:]); err != nil {
			return nil, f.refuse(err)
		}
		plain = f.out
		plain.relabel(Uncompressed)
	}
	latest, err := in.checkRecords(plain, rules)
	if err == nil && recompress {
		b, err = recompressed(plain, rules)
	}
	if err != nil {
		return nil, err
	}
	return rules.stamp(b, latest), nil
}

func recompressed(plain Batch, rules Rules) (Batch, error) {
	b, err := Compress(slices.Clone(plain[:HeaderBytes]), rules.Codec, plain[HeaderBytes:])
	if err != nil {
		return nil, err
	}
	if int64(len(b)) > rules.MaxBytes {
		return nil, refusal.New(kerr.MessageTooLarge,
			"the batch has %d bytes in the topic's compression.type, and max.message.bytes is %d", len(b), rules.MaxBytes)
	}
	Batch(b).relabel(rules.Codec)
	binary.BigEndian.PutUint32(b[atCRC:], Batch(b).computedCRC())
	return b, nil
}

// relabel has the header state the codec and the length of the records that now follow it.
func (b Batch) relabel(codec Codec) {
	binary.BigEndian.PutUint16(b[atAttributes:], uint16(b.int16(atAttributes)&^codecMask|int16(codec)))
	binary.BigEndian.PutUint32(b[atLength:], uint32(len(b)-atLeaderEpoch))
}

// maxBlamedRecords keeps a reply in proportion to its request, however well the batch compresses.
const maxBlamedRecords = 1000

// checkRecords returns the latest timestamp. If the rules need keys, b must not be compressed.
func (in *Inspector) checkRecords(b Batch, rules Rules) (latest int64, err error) {
	var blamed []refusal.Record
	code, keys := kerr.InvalidRecord, cursor{data: b[HeaderBytes:]}
	latest = NoTimestamp
	err = in.eachRecord(b, func(index int, timestamp int64) bool {
		latest = max(latest, timestamp)
		switch {
		case rules.NeedKeys && !keys.keyedRecord():
			blamed = append(blamed, refusal.Record{Index: int32(index), Reason: "a compacted topic takes no record without a key"})
		case !rules.timely(timestamp):
			code = kerr.InvalidTimestamp
			reason := fmt.Sprintf("timestamp %d is too far from the broker's time of %d", timestamp, rules.NowMillis)
			blamed = append(blamed, refusal.Record{Index: int32(index), Reason: reason})
		}
		return len(blamed) < maxBlamedRecords
	})
	if err == nil && len(blamed) > 0 {
		err = refusal.OfRecords(code, blamed, "record %d: %s", blamed[0].Index, blamed[0].Reason)
	}
	return latest, err
}

// keyedRecord passes over a record that is known to be well formed, and reports whether it has a key.
func (c *cursor) keyedRecord() bool {
	length := c.varint()
	end := c.at + length
	c.skip(1)   // attributes
	c.varlong() // timestamp
	c.varint()  // offset
	keyed := c.varint() >= 0
	c.at = end
	return keyed
}

func (r *Rules) stamp(b Batch, latest int64) Batch {
	switch {
	case r.LogAppendTime:
		b.restamp(r.NowMillis, logAppendTimeBit)
	case latest != b.MaxTimestamp() || b.has(logAppendTimeBit):
		// Some clients leave the field unset, and time lookups rely on it.
		b.restamp(latest, 0)
	}
	return b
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
