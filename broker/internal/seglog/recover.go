package seglog

import (
	"errors"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// Open recovers the log in dir. It trusts what lies below the checkpoint,
// verifies the rest, and cuts the log at the first batch that is torn, damaged
// or out of sequence.
func Open(dir string, options Options, nowMillis int64) (*Log, error) {
	l := New(dir, options)
	if err := l.recover(nowMillis); err != nil {
		for _, s := range l.shutDown() {
			s.file.Close()
		}
		return nil, err
	}
	return l, nil
}

func (l *Log) recover(nowMillis int64) error {
	files, pending, err := l.readCheckpoint()
	if err == nil && pending != nil {
		err = l.resumeCut(*pending, files)
	}
	if err != nil {
		return err
	}
	if err := l.listSegments(files, nowMillis); err != nil {
		return err
	}
	// A crash can come between recording a trim and removing its segments.
	for _, s := range l.detachBelow(l.start.Load()) {
		l.removeSegment(s, func() {})
	}
	// A killed process leaves files and names that only the page cache holds.
	l.dirUnsynced = true
	end, err := l.verifyTail(nowMillis)
	if err != nil {
		return err
	}
	if len(l.segments) > 0 && end < l.start.Load() {
		// A power cut took unsynced records that had already been trimmed.
		if err := l.discardFrom(0); err != nil {
			return err
		}
	}
	l.end.Store(max(end, l.start.Load()))
	l.synced.Store(max(l.start.Load(), min(l.snapshot.offset, l.end.Load())))
	if len(l.segments) == 0 {
		if err := l.roll(); err != nil {
			return err
		}
	}
	l.start.Store(max(l.start.Load(), l.segments[0].base))
	l.epochs.trim(l.start.Load())
	defer l.publishUnstable()
	if l.end.Load() < l.snapshot.offset {
		return l.rewindCheckpoint()
	}
	if l.active().base > l.snapshot.offset {
		// Trim relies on a snapshot that covers every sealed segment.
		l.takeSnapshot()
	}
	return nil
}

// rewindCheckpoint deals with a log that has lost synced records to disk damage.
func (l *Log) rewindCheckpoint() error {
	end := l.end.Load()
	l.options.Logger.Error("synced records are missing from a log", "log", l.dir, "from", end, "to", l.snapshot.offset)
	producers, err := l.rewindProducers(end)
	if err != nil {
		return err
	}
	aborted, err := l.abortedBefore(end)
	if err != nil {
		return err
	}
	l.rewindState(producers, aborted)
	l.takeSnapshot()
	return l.Checkpoint()
}

// listSegments takes each segment to be as long as its file, and to end where the next begins.
func (l *Log) listSegments(files layout, nowMillis int64) error {
	ids, err := l.sweep(files)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if len(l.segments) > 0 {
			l.active().next = id.base
		}
		s := &segment{segmentID: id, file: l.options.Files.Handle(l.segmentName(id, segmentSuffix)), begunMillis: nowMillis, writtenMillis: nowMillis}
		l.segments = append(l.segments, s)
		err := s.file.Use(func(f vfs.File) (err error) {
			s.size, err = f.Size()
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// verifyTail verifies the segments from the checkpoint on, and returns where the good data ends.
func (l *Log) verifyTail(nowMillis int64) (end int64, err error) {
	first := 0
	for first+1 < len(l.segments) && l.segments[first+1].base <= l.snapshot.offset {
		first++
	}
	for first > 0 && l.segments[first].size == 0 {
		// The log's end decides elections, so the newest records have to be there.
		first--
	}
	if first == 0 && len(l.segments) > 0 && l.segments[0].base > max(l.start.Load(), l.snapshot.offset) {
		// A power cut kept a later segment and not the one before it.
		return 0, l.discardFrom(0)
	}
	for i := first; i < len(l.segments); i++ {
		if i > first {
			if l.segments[i].base != end {
				return end, l.discardFrom(i)
			}
			l.segments[i-1].recent = nil
		}
		if err := l.verify(l.segments[i], nowMillis); err != nil {
			return 0, err
		}
		end = l.segments[i].next
	}
	return end, nil
}

// verify begins at the last index entry that the checkpoint vouches for.
func (l *Log) verify(s *segment, nowMillis int64) error {
	fileSize := s.size
	// After that entry, the segment may come to differ from what the index file says.
	kept, last, err := l.cutIndex(s.segmentID, func(e indexEntry) bool { return e.offset <= l.snapshot.offset && e.position < fileSize })
	if err != nil {
		return err
	}
	*s = *s.resumed(kept-1, last)
	s.begunMillis, s.writtenMillis, s.saved = nowMillis, nowMillis, kept
	if s.size > 0 {
		if s.firstTimestamp, err = s.readFirstTimestamp(); err != nil {
			return err
		}
	}
	err = l.scan(s, fileSize, func(header batch.Batch) {
		if header.NextOffset() > l.snapshot.offset {
			l.absorb(header, nowMillis)
		}
	})
	if err != nil || s.size == fileSize {
		return err
	}
	l.options.Logger.Warn("cutting a torn tail off a log", "file", s.file.Name(), "offset", s.next, "bytes", fileSize-s.size)
	return s.file.Use(func(f vfs.File) error { return shorten(f, s.size) })
}

// discardFrom removes the i-th and later segments for good: one that came back
// after another power cut could seem to continue the records written meanwhile.
func (l *Log) discardFrom(i int) (err error) {
	disk := l.options.Files.FS()
	for _, s := range l.segments[i:] {
		l.options.Logger.Warn("discarding a segment that does not continue its log", "file", s.file.Name())
		l.warnUnremoved(disk.Remove(l.segmentName(s.segmentID, indexSuffix)))
		s.file.Remove(func(removeErr error) { err = errors.Join(err, removeErr) })
	}
	l.segments = l.segments[:i]
	if err != nil {
		return err
	}
	return disk.SyncDir(l.dir)
}
