package kit

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
)

// The bits of a batch's attributes.
const (
	CodecMask     = 0x07
	LogAppendTime = 0x08
	Transactional = 0x10
	Control       = 0x20
)

// The codecs, as a batch's attributes have them.
const (
	Gzip int16 = iota + 1
	Snappy
	LZ4
	Zstd
)

const (
	lengthAt = 8
	crcAt    = 17
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Record is one record, with its absolute offset and time.
type Record struct {
	// Offset is ignored in a batch to be sent.
	Offset     int64
	Timestamp  int64
	Key, Value []byte
	Headers    []kmsg.Header
}

// Batch is a record batch. A case may spoil any field of Header before Bytes.
type Batch struct {
	Header  kmsg.RecordBatch
	Records []Record
}

// Values makes a batch of keyless records, stamped now, from no idempotent producer.
func Values(values ...string) *Batch {
	var records []Record
	for _, value := range values {
		records = append(records, Record{Value: []byte(value)})
	}
	return NewBatch(records...)
}

// NewBatch makes a batch from no idempotent producer. A Timestamp of zero means now.
func NewBatch(records ...Record) *Batch {
	b := &Batch{Records: records, Header: kmsg.RecordBatch{
		Magic: 2, PartitionLeaderEpoch: -1, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		NumRecords: int32(len(records)), LastOffsetDelta: int32(len(records) - 1),
	}}
	now := time.Now().UnixMilli()
	for i := range records {
		if records[i].Timestamp == 0 {
			records[i].Timestamp = now
		}
		b.Header.FirstTimestamp = records[0].Timestamp
		b.Header.MaxTimestamp = max(b.Header.MaxTimestamp, records[i].Timestamp)
		b.Header.Records = AppendRecord(b.Header.Records, kmsg.Record{
			OffsetDelta: int32(i), TimestampDelta64: records[i].Timestamp - records[0].Timestamp,
			Key: records[i].Key, Value: records[i].Value, Headers: records[i].Headers,
		})
	}
	return b
}

// AppendRecord encodes a record, working out its length.
func AppendRecord(buf []byte, r kmsg.Record) []byte {
	r.Length = 0
	r.Length = int32(len(r.AppendTo(nil)) - 1)
	return r.AppendTo(buf)
}

// From makes the batch an idempotent producer's.
func (b *Batch) From(producerID int64, epoch int16, sequence int32) *Batch {
	b.Header.ProducerID, b.Header.ProducerEpoch, b.Header.FirstSequence = producerID, epoch, sequence
	return b
}

// Compressed compresses the records with one of the codecs.
func (b *Batch) Compressed(codec int16) *Batch {
	choice := map[int16]kgo.CompressionCodec{
		Gzip: kgo.GzipCompression(), Snappy: kgo.SnappyCompression(), LZ4: kgo.Lz4Compression(), Zstd: kgo.ZstdCompression(),
	}[codec]
	compressor, err := kgo.DefaultCompressor(choice)
	if err != nil {
		panic(err)
	}
	b.Header.Records, _ = compressor.Compress(new(bytes.Buffer), b.Header.Records)
	b.Header.Attributes |= codec
	return b
}

// Bytes encodes the batch with a true length and CRC.
func (b *Batch) Bytes() []byte {
	raw := b.Header.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[lengthAt:], uint32(len(raw)-lengthAt-4))
	binary.BigEndian.PutUint32(raw[crcAt:], crc32.Checksum(raw[crcAt+4:], castagnoli))
	return raw
}

// Decode reads fetched batches and checks their CRCs. It drops a cut-off last one, as clients do.
func Decode(c *check.C, raw []byte) (batches []Batch) {
	for len(raw) >= lengthAt+4 {
		size := lengthAt + 4 + int(binary.BigEndian.Uint32(raw[lengthAt:]))
		if size > len(raw) {
			break
		}
		var b Batch
		if err := b.Header.ReadFrom(raw[:size]); err != nil {
			c.Fail("a fetched batch", "well formed", err.Error())
		}
		check.Equal(c, "a fetched batch's CRC", uint32(b.Header.CRC), crc32.Checksum(raw[crcAt+4:size], castagnoli))
		if err := b.decodeRecords(); err != nil {
			c.Fail("the records of a fetched batch", "well formed", err.Error())
		}
		batches, raw = append(batches, b), raw[size:]
	}
	return batches
}

func (b *Batch) decodeRecords() error {
	raw, err := kgo.DefaultDecompressor().Decompress(b.Header.Records, kgo.CompressionCodecType(b.Header.Attributes&CodecMask))
	if err != nil {
		return err
	}
	for i := range b.Header.NumRecords {
		length, n := binary.Varint(raw)
		var r kmsg.Record
		if n <= 0 || length < 0 || length > int64(len(raw)-n) || r.ReadFrom(raw[:n+int(length)]) != nil {
			return fmt.Errorf("record %d of %d does not decode", i+1, b.Header.NumRecords)
		}
		raw = raw[n+int(length):]
		record := Record{b.Header.FirstOffset + int64(r.OffsetDelta), b.Header.FirstTimestamp + r.TimestampDelta64, r.Key, r.Value, r.Headers}
		if b.Header.Attributes&LogAppendTime != 0 {
			record.Timestamp = b.Header.MaxTimestamp
		}
		b.Records = append(b.Records, record)
	}
	return nil
}

// RecordsOf returns the records of all but control batches.
func RecordsOf(batches []Batch) (records []Record) {
	for _, b := range batches {
		if b.Header.Attributes&Control == 0 {
			records = append(records, b.Records...)
		}
	}
	return records
}

// ValuesOf returns the values of all but control batches.
func ValuesOf(batches []Batch) (values []string) {
	for _, r := range RecordsOf(batches) {
		values = append(values, string(r.Value))
	}
	return values
}
