// Package seglog owns the log of one partition on disk: segments of record
// batches, their indexes, the history of leader epochs, the producers' state,
// the aborted transactions, compaction, and recovery after a crash. It starts no
// goroutine; its caller decides when to sync, checkpoint, trim and compact.
package seglog

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/producer"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// ErrClosed is returned by a log that was closed or destroyed.
var ErrClosed = errors.New("the log is closed")

// Options are what a log needs from its node and its topic.
type Options struct {
	Files         *vfs.Pool
	Logger        *slog.Logger
	SegmentBytes  int64
	SegmentMillis int64
	// CheckpointBytes is how much may be appended before a checkpoint falls due. Zero is the default.
	CheckpointBytes int64
}

// Log is safe for concurrent use, except that AppendReplicated, Truncate and Reset
// must not overlap each other or Append. Its locks are taken in the order of their
// declaration, and mu is never held across a sync.
type Log struct {
	dir     string
	options Options

	compactMu sync.Mutex // one compaction at a time
	upkeepMu  sync.Mutex // one checkpoint, trim, truncation or close at a time
	// syncMu allows one sync at a time. The kernel reports a failure to only one
	// of two concurrent syncs, and the other would vouch for lost data.
	syncMu sync.Mutex
	mu     sync.Mutex

	// Written under mu; readable without.
	start, end, synced atomic.Int64
	firstUnstable      atomic.Int64
	snapshotTaken      atomic.Bool

	segments       []*segment // oldest first; none before the first append
	obsolete       []*segment // removed, but spans may still keep their files on disk; guarded by upkeepMu
	producers      producer.Table
	epochs         epochHistory
	aborted        abortIndex
	cleaning       cleaning
	lastRevision   int64 // the highest that a segment has had
	cuts           int64 // counts truncations and resets
	snapshot       snapshot
	checkpointDue  bool  // the checkpoint file lags behind start or snapshot
	bytesToReplay  int64 // appended since snapshot
	dirUnsynced    bool
	parentUnsynced bool
	settingAside   bool  // makes a cut keep the segments that it drops; guarded by upkeepMu
	down           error // why the log refuses everything, if it does
}

// New returns an empty log, which creates dir when it is first appended to.
func New(dir string, options Options) *Log {
	l := &Log{dir: dir, options: options, parentUnsynced: true}
	l.firstUnstable.Store(math.MaxInt64)
	return l
}

// SetSegmentLimits changes when the log begins a new segment.
func (l *Log) SetSegmentLimits(bytes, millis int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.options.SegmentBytes, l.options.SegmentMillis = bytes, millis
}

// Size returns the bytes in the log's segments.
func (l *Log) Size() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return sizeOf(l.segments)
}

// StartOffset returns the offset of the first record that can be read.
func (l *Log) StartOffset() int64 { return l.start.Load() }

// EndOffset returns the offset that the next record will get.
func (l *Log) EndOffset() int64 { return l.end.Load() }

// SyncedOffset returns the offset below which records survive a power cut.
func (l *Log) SyncedOffset() int64 { return l.synced.Load() }

// Err returns why the log is out of service, or nil.
func (l *Log) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.down
}

// Appended says where a batch is in the log.
type Appended struct {
	BaseOffset, NextOffset int64
	MaxTimestamp           int64
	// Duplicate is set if the batch was already there, and nothing was written.
	Duplicate bool
}

// Append gives an admitted batch its offsets and epoch, in place, and writes it.
func (l *Log) Append(b batch.Batch, leaderEpoch int32, terms producer.Terms, nowMillis int64) (Appended, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down != nil {
		return Appended{}, l.down
	}
	original, isRetry, err := l.producers.Check(b, terms)
	if err != nil {
		return Appended{}, err
	}
	if isRetry {
		return Appended{
			BaseOffset: original.BaseOffset, NextOffset: original.NextOffset(),
			MaxTimestamp: original.MaxTimestamp, Duplicate: true,
		}, nil
	}
	if len(l.segments) == 0 || l.active().full(b, nowMillis, &l.options) {
		if err := l.roll(); err != nil {
			return Appended{}, err
		}
	}
	b.Place(l.end.Load(), leaderEpoch)
	if err := l.write(b, nowMillis); err != nil {
		return Appended{}, err
	}
	return Appended{BaseOffset: b.BaseOffset(), NextOffset: b.NextOffset(), MaxTimestamp: b.MaxTimestamp()}, nil
}

// write adds whole batches to the active segment, in one write.
func (l *Log) write(batches []byte, nowMillis int64) error {
	active := l.active()
	if err := active.file.Write(batches, active.size); errors.Is(err, vfs.ErrNotOpened) {
		return err
	} else if err != nil {
		return l.failLocked(err)
	}
	if active.writtenMillis = nowMillis; active.size == 0 {
		active.begunMillis = nowMillis
	}
	pages := len(l.aborted.newest) / abortedPerPage
	for rest := batch.Batch(batches); len(rest) > 0; rest = rest[rest.Size():] {
		active.extend(rest)
		l.absorb(rest, nowMillis)
	}
	l.publishUnstable()
	l.end.Store(active.next)
	if l.bytesToReplay >= l.checkpointBytes() || len(l.aborted.newest)/abortedPerPage > pages {
		l.takeSnapshot()
	}
	return nil
}

// absorb updates the state that is derived from batches, on append and on recovery alike.
func (l *Log) absorb(header batch.Batch, nowMillis int64) {
	if aborted, aborts := l.producers.Record(header, nowMillis); aborts {
		l.aborted.newest = append(l.aborted.newest, aborted)
	}
	l.epochs.observe(header.LeaderEpoch(), max(header.BaseOffset(), l.start.Load()))
	l.bytesToReplay += header.Size()
}

func (l *Log) active() *segment { return l.segments[len(l.segments)-1] }

// roll begins a segment at the end of the log. A failure changes nothing.
func (l *Log) roll() error {
	if len(l.segments) == 0 {
		if err := l.options.Files.FS().Mkdir(l.dir); err != nil {
			return err
		}
	}
	id := segmentID{base: l.end.Load()}
	file, err := l.options.Files.Create(l.segmentName(id, segmentSuffix))
	if err != nil {
		return err
	}
	if len(l.segments) > 0 {
		l.active().recent = nil
		l.takeSnapshot()
	}
	l.segments = append(l.segments, newSegment(id, file))
	l.dirUnsynced = true
	return nil
}

// failLocked takes the log out of service until it is recovered. After a failed
// write or sync nobody knows what the disk holds, and a retry can falsely succeed.
func (l *Log) failLocked(cause error) error {
	if l.down == nil {
		l.down = fmt.Errorf("the log is offline after a storage failure: %w", cause)
		l.options.Logger.Error("a log is offline until its node restarts", "log", l.dir, "cause", cause)
	}
	return l.down
}

func (l *Log) fail(cause error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failLocked(cause)
}
