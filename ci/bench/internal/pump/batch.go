package pump

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Where a record batch has its fields.
const (
	lengthAt, crcAt, checkedFrom = 8, 17, 21
	producerAt, sequenceAt       = 43, 53
	countAt, headerBytes         = 57, 61
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// NewBatch encodes so many records of random bytes, with no producer.
func NewBatch(messages, messageBytes int) []byte {
	random, now := rand.NewChaCha8([32]byte{}), time.Now().UnixMilli()
	b := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, LastOffsetDelta: int32(messages - 1), FirstTimestamp: now, MaxTimestamp: now, NumRecords: int32(messages),
	}
	for i := range int32(messages) {
		r := kmsg.Record{OffsetDelta: i, Value: make([]byte, messageBytes)}
		_, _ = random.Read(r.Value) // It never fails.
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		b.Records = r.AppendTo(b.Records)
	}
	b.Length = int32(headerBytes - lengthAt - 4 + len(b.Records))
	batch := b.AppendTo(nil)
	seal(batch, 0, 0)
	return batch
}

func seal(batch []byte, producer int64, sequence int32) {
	binary.BigEndian.PutUint64(batch[producerAt:], uint64(producer))
	binary.BigEndian.PutUint32(batch[sequenceAt:], uint32(sequence))
	binary.BigEndian.PutUint32(batch[crcAt:], crc32.Checksum(batch[checkedFrom:], castagnoli))
}

// Intact reports whether a whole batch has the right checksum.
func Intact(batch []byte) bool {
	return len(batch) >= headerBytes && binary.BigEndian.Uint32(batch[crcAt:]) == crc32.Checksum(batch[checkedFrom:], castagnoli)
}

// verify returns the offset after the whole batches, the first of which must hold next.
func verify(batches []byte, next int64) (int64, error) {
	for len(batches) >= headerBytes {
		size := lengthAt + 4 + int(binary.BigEndian.Uint32(batches[lengthAt:]))
		if size > len(batches) {
			break
		}
		first, count := int64(binary.BigEndian.Uint64(batches)), int64(binary.BigEndian.Uint32(batches[countAt:]))
		if !Intact(batches[:size]) || next < first || next >= first+count {
			return next, fmt.Errorf("the batch at offset %d is damaged, or does not hold offset %d", first, next)
		}
		next, batches = first+count, batches[size:]
	}
	return next, nil
}
