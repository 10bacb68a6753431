// Package batchtest builds record batches for tests. It encodes with franz-go,
// so that it shares no code with what it tests.
package batchtest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Record is the part of a record that tests choose.
type Record struct {
	Timestamp int64
	Value     string
	// Key is "k" unless it is set.
	Key       string
	Tombstone bool
}

// Stored is a record in a log.
type Stored struct {
	Record
	Offset int64
	// Headers has each key and value, one after another.
	Headers string
}

// Values returns an uncompressed batch from no particular producer.
func Values(timestamp int64, values ...string) kmsg.RecordBatch {
	records := make([]Record, len(values))
	for i, value := range values {
		records[i] = Record{Timestamp: timestamp, Value: value}
	}
	return Of(records...)
}

// Of is like Values, with a timestamp for each record.
func Of(records ...Record) kmsg.RecordBatch {
	b := kmsg.RecordBatch{
		Magic: 2, PartitionLeaderEpoch: -1, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		NumRecords: int32(len(records)), LastOffsetDelta: int32(len(records) - 1),
		FirstTimestamp: records[0].Timestamp, MaxTimestamp: records[0].Timestamp,
	}
	for i, r := range records {
		b.MaxTimestamp = max(b.MaxTimestamp, r.Timestamp)
		record := kmsg.Record{
			TimestampDelta64: r.Timestamp - b.FirstTimestamp, OffsetDelta: int32(i), Value: []byte(r.Value),
			Key: []byte(cmp.Or(r.Key, "k")), Headers: []kmsg.Header{{Key: "h", Value: []byte("v")}},
		}
		if r.Tombstone {
			record.Value = nil
		}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		b.Records = record.AppendTo(b.Records)
	}
	return b
}

// From returns b as an idempotent producer would send it.
func From(producerID int64, epoch int16, sequence int32, b kmsg.RecordBatch) kmsg.RecordBatch {
	b.ProducerID, b.ProducerEpoch, b.FirstSequence = producerID, epoch, sequence
	return b
}

// Transactional returns b as a producer would send it inside a transaction.
func Transactional(producerID int64, epoch int16, sequence int32, b kmsg.RecordBatch) kmsg.RecordBatch {
	b.Attributes |= 0x10
	return From(producerID, epoch, sequence, b)
}

// Compressed returns b with its records compressed.
func Compressed(codec kgo.CompressionCodec, b kmsg.RecordBatch) kmsg.RecordBatch {
	compressor, err := kgo.DefaultCompressor(codec)
	if err != nil {
		panic(err)
	}
	records, used := compressor.Compress(new(bytes.Buffer), b.Records)
	b.Records, b.Attributes = slices.Clone(records), b.Attributes|int16(used)
	return b
}

// Encode fills in the length and the checksum.
func Encode(b kmsg.RecordBatch) []byte {
	data := b.AppendTo(nil)
	binary.BigEndian.PutUint32(data[8:], uint32(len(data)-12))
	binary.BigEndian.PutUint32(data[17:], crc32.Checksum(data[21:], crc32.MakeTable(crc32.Castagnoli)))
	return data
}

// Decode splits stored bytes into batches, and panics unless they are whole and match their checksums.
func Decode(data []byte) []kmsg.RecordBatch {
	var batches []kmsg.RecordBatch
	for len(data) > 0 {
		var b kmsg.RecordBatch
		if err := b.ReadFrom(data); err != nil {
			panic(err)
		}
		size := 12 + int(b.Length)
		if !bytes.Equal(Encode(b), data[:size]) {
			panic("a batch does not match its checksum")
		}
		batches, data = append(batches, b), data[size:]
	}
	return batches
}

var decompressor = kgo.DefaultDecompressor()

// RecordsOf decodes a batch's records, and panics unless they are as many as it says.
func RecordsOf(b kmsg.RecordBatch) (records []Stored) {
	data, err := decompressor.Decompress(b.Records, kgo.CompressionCodecType(b.Attributes&7))
	for err == nil && len(data) > 0 {
		var r kmsg.Record
		if err = r.ReadFrom(data); err != nil {
			break
		}
		stored := Stored{Offset: b.FirstOffset + int64(r.OffsetDelta), Record: Record{
			Timestamp: b.FirstTimestamp + r.TimestampDelta64, Key: string(r.Key), Value: string(r.Value), Tombstone: r.Value == nil,
		}}
		for _, h := range r.Headers {
			stored.Headers += h.Key + string(h.Value)
		}
		length, n := binary.Varint(data)
		records, data = append(records, stored), data[n+int(length):]
	}
	if err != nil || len(records) != int(b.NumRecords) {
		panic(fmt.Sprintf("decoded %d of %d records: %v", len(records), b.NumRecords, err))
	}
	return records
}
