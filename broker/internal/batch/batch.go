// Package batch owns Kafka's record batch format, version 2: its header, its
// checksum, its compression codecs, the checks on a batch from a producer, and
// the batches that the broker writes or rewrites itself. It works on the encoded bytes.
package batch

import (
	"encoding/binary"
	"hash/crc32"
)

// Where each field of the header begins.
const (
	atBaseOffset      = 0
	atLength          = 8
	atLeaderEpoch     = 12
	atMagic           = 16
	atCRC             = 17
	atAttributes      = 21
	atLastOffsetDelta = 23
	atBaseTimestamp   = 27
	atMaxTimestamp    = 35
	atProducerID      = 43
	atProducerEpoch   = 51
	atBaseSequence    = 53
	atRecordCount     = 57

	// HeaderBytes is the size of everything that precedes the records.
	HeaderBytes = 61
)

const (
	magic = 2

	codecMask        = 0x07
	logAppendTimeBit = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
	deleteHorizonBit = 0x40
)

// NoTimestamp stands for the timestamp of a record that has none.
const NoTimestamp = -1

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Batch is an encoded record batch. The header's accessors need only its first HeaderBytes.
type Batch []byte

func (b Batch) int16(at int) int16 { return int16(binary.BigEndian.Uint16(b[at:])) }
func (b Batch) int32(at int) int32 { return int32(binary.BigEndian.Uint32(b[at:])) }
func (b Batch) int64(at int) int64 { return int64(binary.BigEndian.Uint64(b[at:])) }

func (b Batch) has(bit int16) bool { return b.int16(atAttributes)&bit != 0 }

// Size returns the size of the whole batch, as its header states it.
func (b Batch) Size() int64 { return atLeaderEpoch + int64(b.int32(atLength)) }

// BaseOffset returns the offset of the first record.
func (b Batch) BaseOffset() int64 { return b.int64(atBaseOffset) }

// NextOffset returns the offset that follows the last record.
func (b Batch) NextOffset() int64 { return b.BaseOffset() + int64(b.LastOffsetDelta()) + 1 }

// LastOffsetDelta returns the distance from the first record to the last.
func (b Batch) LastOffsetDelta() int32 { return b.int32(atLastOffsetDelta) }

// LeaderEpoch returns the epoch of the leader that appended the batch.
func (b Batch) LeaderEpoch() int32 { return b.int32(atLeaderEpoch) }

// MaxTimestamp returns the latest timestamp among the records.
func (b Batch) MaxTimestamp() int64 { return b.int64(atMaxTimestamp) }

// ProducerID is negative unless the producer is idempotent.
func (b Batch) ProducerID() int64 { return b.int64(atProducerID) }

// ProducerEpoch returns the producer's epoch.
func (b Batch) ProducerEpoch() int16 { return b.int16(atProducerEpoch) }

// BaseSequence returns the producer's sequence number for the first record.
func (b Batch) BaseSequence() int32 { return b.int32(atBaseSequence) }

// RecordCount can be less than the offsets suggest, and even 0, after compaction.
func (b Batch) RecordCount() int32 { return b.int32(atRecordCount) }

// Transactional reports whether the batch is part of a transaction, or ends one.
func (b Batch) Transactional() bool { return b.has(transactionalBit) }

// Control reports whether the batch holds a marker, and no data.
func (b Batch) Control() bool { return b.has(controlBit) }

// Codec returns how the records are compressed.
func (b Batch) Codec() Codec { return Codec(b.int16(atAttributes) & codecMask) }

// Plausible reports whether the header can be that of a batch.
func (b Batch) Plausible() bool {
	return b[atMagic] == magic && b.Size() >= HeaderBytes && b.LastOffsetDelta() >= 0
}

// Straddles reports whether offset lies inside the batch, past its first record.
func (b Batch) Straddles(offset int64) bool {
	return b.BaseOffset() >= 0 && b.BaseOffset() < offset && offset < b.NextOffset()
}

// Place gives the batch its position in a log. The checksum covers neither field.
func (b Batch) Place(baseOffset int64, leaderEpoch int32) {
	binary.BigEndian.PutUint64(b[atBaseOffset:], uint64(baseOffset))
	binary.BigEndian.PutUint32(b[atLeaderEpoch:], uint32(leaderEpoch))
}

func (b Batch) storedCRC() uint32   { return binary.BigEndian.Uint32(b[atCRC:]) }
func (b Batch) computedCRC() uint32 { return crc32.Checksum(b[atAttributes:], castagnoli) }

func (b Batch) restamp(maxTimestamp int64, timestampTypeBit int16) {
	binary.BigEndian.PutUint16(b[atAttributes:], uint16(b.int16(atAttributes)&^logAppendTimeBit|timestampTypeBit))
	binary.BigEndian.PutUint64(b[atMaxTimestamp:], uint64(maxTimestamp))
	binary.BigEndian.PutUint32(b[atCRC:], b.computedCRC())
}
