package seglog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/brokerlab/brokerlab/broker/internal/producer"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

const checkpointName = "checkpoint"

// snapshot is the state derived from all batches below an offset. Once in the
// checkpoint file, that offset is the point from which recovery verifies the
// log, and the state outlives the segments that it came from.
type snapshot struct {
	offset int64
	state  []byte // epochs and producers, encoded
}

// takeSnapshot needs mu.
func (l *Log) takeSnapshot() {
	l.snapshot = snapshot{l.end.Load(), encodeState(l.epochs, &l.producers)}
	l.checkpointDue, l.bytesToReplay = true, 0
}

func encodeState(epochs epochHistory, producers *producer.Table) []byte {
	state := kbin.AppendArrayLen(nil, len(epochs))
	for _, e := range epochs {
		state = kbin.AppendInt32(state, e.epoch)
		state = kbin.AppendInt64(state, e.offset)
	}
	return producers.AppendSnapshot(state)
}

func decodeState(r *kbin.Reader) (epochs epochHistory, producers producer.Table) {
	for range r.ArrayLen() {
		epochs = append(epochs, epochStart{r.Int32(), r.Int64()})
	}
	return epochs, producer.ReadSnapshot(r)
}

// Checkpoint syncs the sealed segments and records that they need no recovery.
func (l *Log) Checkpoint() error {
	l.upkeepMu.Lock()
	defer l.upkeepMu.Unlock()
	return l.checkpoint()
}

// checkpoint needs upkeepMu.
func (l *Log) checkpoint() error {
	l.mu.Lock()
	due, snap, down := l.checkpointDue, l.snapshot, l.down
	l.checkpointDue = false
	l.mu.Unlock()
	if down != nil || !due {
		return down
	}
	if err := l.syncBelow(snap.offset); err != nil {
		return err
	}
	if err := l.saveIndexes(snap.offset); err != nil {
		return l.fail(err)
	}
	return l.writeCheckpoint(l.start.Load(), snap, nil)
}

// writeCheckpoint also records the cut that is about to be made, if there is one.
func (l *Log) writeCheckpoint(startOffset int64, snap snapshot, pending *cut) error {
	if snap.state == nil {
		snap.state = encodeState(nil, new(producer.Table))
	}
	data := kbin.AppendInt64(nil, startOffset)
	data = kbin.AppendInt64(data, snap.offset)
	data = append(data, snap.state...)
	if pending != nil {
		data = kbin.AppendInt64(data, pending.base)
		data = kbin.AppendInt64(data, pending.size)
	}
	data = appendChecksum(data)
	if err := vfs.Replace(l.options.Files.FS(), path.Join(l.dir, checkpointName), data); err != nil {
		return l.fail(err)
	}
	return nil
}

func (l *Log) readCheckpoint() (pending *cut, err error) {
	name := path.Join(l.dir, checkpointName)
	data, err := vfs.ReadFile(l.options.Files.FS(), name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	r, intact := checkedReader(data)
	l.start.Store(r.Int64())
	l.snapshot.offset = r.Int64()
	state := r.Src
	l.epochs, l.producers = decodeState(r)
	l.snapshot.state = state[:len(state)-len(r.Src)]
	if len(r.Src) > 0 {
		pending = &cut{base: r.Int64(), size: r.Int64()}
	}
	if !intact || !r.Ok() {
		// No crash does this, and a guess at the start offset could destroy data.
		return nil, fmt.Errorf("%s is damaged; restore it, or remove its directory to start the partition empty", name)
	}
	return pending, nil
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func appendChecksum(data []byte) []byte {
	return binary.BigEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

// checkedReader reads what precedes the checksum, or nothing if that does not match.
func checkedReader(data []byte) (r *kbin.Reader, intact bool) {
	end := len(data) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(data[end:]) != crc32.Checksum(data[:end], castagnoli) {
		return new(kbin.Reader), false
	}
	return &kbin.Reader{Src: data[:end]}, true
}
