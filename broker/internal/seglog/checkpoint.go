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

const (
	checkpointName = "checkpoint"

	defaultCheckpointBytes = 64 << 20
	// replayPerStateByte keeps the checkpoints of a log with very many producers a small part of what it writes.
	replayPerStateByte = 16
)

// snapshot is the state derived from all batches below an offset. Once in the
// checkpoint file, that offset is the point from which recovery verifies the
// log, and the state outlives the segments that it came from.
type snapshot struct {
	offset int64
	state  []byte // epochs, producers and aborted transactions, encoded
}

// checkpointBytes returns how much may be appended between two snapshots. It needs mu.
func (l *Log) checkpointBytes() int64 {
	if l.options.CheckpointBytes > 0 {
		return l.options.CheckpointBytes
	}
	return max(defaultCheckpointBytes, replayPerStateByte*int64(len(l.snapshot.state)))
}

// takeSnapshot needs mu.
func (l *Log) takeSnapshot() {
	l.snapshot = snapshot{l.end.Load(), encodeState(l.epochs, &l.producers, &l.aborted)}
	l.checkpointDue, l.bytesToReplay = true, 0
	l.snapshotTaken.Store(true)
}

func encodeState(epochs epochHistory, producers *producer.Table, aborted *abortIndex) []byte {
	state := kbin.AppendArrayLen(nil, len(epochs))
	for _, e := range epochs {
		state = kbin.AppendInt32(state, e.epoch)
		state = kbin.AppendInt64(state, e.offset)
	}
	return aborted.appendSnapshot(producers.AppendSnapshot(state))
}

func decodeState(r *kbin.Reader) (epochs epochHistory, producers producer.Table, aborted abortIndex) {
	for range r.ArrayLen() {
		epochs = append(epochs, epochStart{r.Int32(), r.Int64()})
	}
	return epochs, producer.ReadSnapshot(r), readAbortIndex(r)
}

// WantsCheckpoint reports whether a Checkpoint has become worthwhile since the last call,
// because a segment was sealed or the log has grown.
func (l *Log) WantsCheckpoint() bool { return l.snapshotTaken.Load() && l.snapshotTaken.Swap(false) }

// Checkpoint syncs the log up to its last snapshot, and records that so much
// needs no recovery. Appends go on meanwhile.
func (l *Log) Checkpoint() error {
	l.upkeepMu.Lock()
	defer l.upkeepMu.Unlock()
	return l.checkpoint()
}

// checkpointNow records a change to the log's files or its cleaning. It needs upkeepMu.
func (l *Log) checkpointNow(change func()) error {
	l.mu.Lock()
	change()
	l.checkpointDue = true
	l.mu.Unlock()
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
	if err := l.pageOutAborted(); err != nil {
		return err
	}
	return l.writeCheckpoint(l.start.Load(), snap, l.currentLayout(), nil)
}

// writeCheckpoint also records the cut that is about to be made, if there is one.
func (l *Log) writeCheckpoint(startOffset int64, snap snapshot, files layout, pending *cut) error {
	if snap.state == nil {
		snap.state = encodeState(nil, new(producer.Table), new(abortIndex))
	}
	data := kbin.AppendInt64(nil, startOffset)
	data = kbin.AppendInt64(data, snap.offset)
	data = files.appendTo(append(data, snap.state...))
	if pending != nil {
		data = kbin.AppendInt64(data, pending.base)
		data = kbin.AppendInt64(data, pending.revision)
		data = kbin.AppendInt64(data, pending.size)
	}
	data = appendChecksum(data)
	if err := vfs.Replace(l.options.Files.FS(), path.Join(l.dir, checkpointName), data); err != nil {
		return l.fail(err)
	}
	return nil
}

func (l *Log) readCheckpoint() (files layout, pending *cut, err error) {
	name := path.Join(l.dir, checkpointName)
	data, err := vfs.ReadFile(l.options.Files.FS(), name)
	if errors.Is(err, fs.ErrNotExist) {
		return files, nil, nil
	}
	if err != nil {
		return files, nil, err
	}
	r, intact := checkedReader(data)
	l.start.Store(r.Int64())
	l.snapshot.offset = r.Int64()
	state := r.Src
	l.epochs, l.producers, l.aborted = decodeState(r)
	l.snapshot.state = state[:len(state)-len(r.Src)]
	files = readLayout(r)
	l.cleaning = files.cleaning
	if len(r.Src) > 0 {
		pending = &cut{segmentID{r.Int64(), r.Int64()}, r.Int64()}
	}
	if !intact || !r.Ok() {
		// No crash does this, and a guess at the start offset could destroy data.
		return files, nil, fmt.Errorf("%s is damaged; restore it, or remove its directory to start the partition empty", name)
	}
	return files, pending, nil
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
