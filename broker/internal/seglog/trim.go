package seglog

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
)

// Trim durably raises the start of the log to offset, and removes the segments that
// lie wholly below. A segment that is being sent leaves the disk when the send ends.
// An offset past the end was chosen before a truncation, and is ignored.
func (l *Log) Trim(offset int64) error {
	l.upkeepMu.Lock()
	defer l.upkeepMu.Unlock()
	snap, needed, err := l.planTrim(offset)
	if err != nil || !needed {
		return err
	}
	// The snapshot is no older than the first segment that stays, so the state
	// of the others is safe before they go.
	if err := l.syncBelow(snap.offset); err != nil {
		return err
	}
	if err := l.writeCheckpoint(offset, snap, l.currentLayout(), nil); err != nil {
		return err
	}
	l.mu.Lock()
	l.start.Store(offset)
	l.epochs.trim(offset)
	obsolete := l.detachBelow(offset)
	l.mu.Unlock()
	l.retire(obsolete)
	l.forgetAborted()
	return nil
}

// retire removes segments that the checkpoint no longer counts on. It needs upkeepMu.
func (l *Log) retire(segments []*segment) {
	for _, s := range segments {
		l.removeSegment(s, func() {})
		l.obsolete = append(l.obsolete, newSegment(s.segmentID, s.file))
	}
	l.obsolete = slices.DeleteFunc(l.obsolete, func(s *segment) bool { return s.file.Gone() })
}

func (l *Log) planTrim(offset int64) (snap snapshot, needed bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down != nil || offset <= l.start.Load() || offset > l.end.Load() {
		return snapshot{}, false, l.down
	}
	if offset == l.end.Load() && l.active().size > 0 {
		// An empty segment takes over, so that the last full one can go too.
		if err := l.roll(); err != nil {
			return snapshot{}, false, err
		}
	}
	return l.snapshot, true, nil
}

// detachBelow takes out the segments whose successor begins at or before offset.
func (l *Log) detachBelow(offset int64) []*segment {
	n := 0
	for n+1 < len(l.segments) && l.segments[n+1].base <= offset {
		n++
	}
	detached := slices.Clone(l.segments[:n])
	l.segments = slices.Delete(l.segments, 0, n)
	return detached
}

// removeSegment only logs a failure, because the next recovery tries again.
func (l *Log) removeSegment(s *segment, done func()) {
	l.warnUnremoved(l.options.Files.FS().Remove(l.segmentName(s.segmentID, indexSuffix)))
	s.file.Remove(func(err error) {
		l.warnUnremoved(err)
		done()
	})
}

func (l *Log) warnUnremoved(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.options.Logger.Warn("cannot remove an obsolete file", "cause", err)
	}
}

// Retention says how much of a log to keep. A negative limit is none.
type Retention struct{ Bytes, Millis int64 }

// RetainedFrom returns the offset below which retention allows a Trim: whole
// segments, none of which reaches past limit.
func (l *Log) RetainedFrom(keep Retention, limit, nowMillis int64) (int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	from := l.start.Load()
	if l.down != nil {
		return from, l.down
	}
	total := sizeOf(l.segments)
	for _, s := range l.segments {
		if s.next > limit || s.size == 0 {
			break
		}
		total -= s.size
		if keep.Bytes >= 0 && total >= keep.Bytes {
			from = s.next
			continue
		}
		if keep.Millis < 0 {
			break
		}
		switch expired, err := l.expired(s, keep.Millis, nowMillis); {
		case err != nil:
			return from, err
		case expired:
			from = s.next
		default:
			// One without records has lost its age, and goes when a later one does.
			if hollow, err := s.hollow(); err != nil || !hollow {
				return from, err
			}
		}
	}
	return from, nil
}

func (l *Log) expired(s *segment, keepMillis, nowMillis int64) (bool, error) {
	latest, err := l.maxTimestamp(s)
	if err != nil {
		return false, err
	}
	if latest == batch.NoTimestamp {
		latest = s.writtenMillis
	}
	return nowMillis-latest > keepMillis, nil
}

// Shed frees the memory of producers that have been silent since
// producerCutoffMillis, and of indexes unused since the previous call.
func (l *Log) Shed(producerCutoffMillis int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.producers.Expire(producerCutoffMillis)
	for _, s := range l.segments {
		if !s.indexUsed && s != l.active() && len(s.unsaved(s.next)) == 0 {
			s.index, s.skipped = nil, 0
		}
		s.indexUsed = false
	}
	l.aborted.cached = nil
}
