package seglog

import (
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// cut says where a log's files end: size bytes into a segment. The zero
// cut keeps nothing. It takes many disk operations, so the checkpoint records it
// first, and recovery finishes one that it finds there.
type cut struct {
	segmentID
	size int64
}

func (c cut) removes(base int64) bool { return base > c.base || base == c.base && c.size == 0 }

// cutAt makes a cut that leaves the log ending at end. It calls rewind, under mu,
// to bring the offsets and derived state into line. It needs upkeepMu.
func (l *Log) cutAt(c cut, end int64, rewind func()) error {
	// A running sync would fail on a revoked file, or vouch for the dropped offsets.
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	l.mu.Lock()
	if down := l.down; down != nil {
		l.mu.Unlock()
		return down
	}
	l.synced.Store(min(l.synced.Load(), end))
	rewind()
	l.cuts++
	l.publishUnstable()
	l.takeSnapshot()
	l.segments = slices.DeleteFunc(l.segments, func(s *segment) bool {
		if c.removes(s.base) {
			s.file.Revoke()
			s.file.Close()
		}
		return c.removes(s.base)
	})
	snap, parentUnsynced := l.snapshot, l.parentUnsynced
	l.mu.Unlock()
	for _, s := range l.obsolete {
		if c.removes(s.base) {
			s.file.Revoke() // The log may come to use its name again.
		}
	}

	files := l.currentLayout()
	err := l.writeCheckpoint(l.start.Load(), snap, files, &c)
	if err == nil {
		err = l.finishCut(c, snap, files)
	}
	if err == nil && parentUnsynced {
		err = l.options.Files.FS().SyncDir(path.Dir(l.dir))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		return l.failLocked(err)
	}
	l.segments = append(l.segments, newSegment(segmentID{base: end}, l.options.Files.Handle(l.fileName(end, segmentSuffix))))
	l.dirUnsynced, l.parentUnsynced = false, false
	l.synced.Store(end)
	return nil
}

// resumeCut finishes a cut that a crash interrupted.
func (l *Log) resumeCut(c cut, files layout) error {
	// After a kill, the checkpoint that announces the cut may not be durable yet.
	if err := l.options.Files.FS().SyncDir(l.dir); err != nil {
		return err
	}
	return l.finishCut(c, l.snapshot, files)
}

// finishCut changes the files, and can be repeated. It begins a new segment,
// because sendfile may still hold pages of the one that was shortened.
func (l *Log) finishCut(c cut, snap snapshot, files layout) error {
	disk := l.options.Files.FS()
	if err := l.removeFilesPast(c, snap.offset); err != nil {
		return err
	}
	if c.size > 0 {
		if _, _, err := l.cutIndex(c.segmentID, func(e indexEntry) bool { return e.position < c.size }); err != nil {
			return err
		}
		f, err := disk.Open(l.segmentName(c.segmentID, segmentSuffix))
		if err != nil {
			return err
		}
		if err := errors.Join(shorten(f, c.size), f.Close()); err != nil {
			return err
		}
	}
	f, err := disk.Create(l.fileName(snap.offset, segmentSuffix))
	if err != nil {
		return err
	}
	if err := errors.Join(f.Close(), disk.SyncDir(l.dir)); err != nil {
		return err
	}
	return l.writeCheckpoint(l.start.Load(), snap, files, nil)
}

func (l *Log) removeFilesPast(c cut, end int64) error {
	disk := l.options.Files.FS()
	names, err := disk.List(l.dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		id, suffix := parseFileName(name)
		if suffix == abortedSuffix && (id.base >= end || c == cut{}) || (suffix == segmentSuffix || suffix == indexSuffix) && c.removes(id.base) {
			// A pass that the cut has interrupted removes its own file meanwhile.
			if err := l.discard(path.Join(l.dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// shorten durably drops what a file holds past size.
func shorten(f vfs.File, size int64) error {
	if err := f.Truncate(size); err != nil {
		return err
	}
	return f.Sync()
}
