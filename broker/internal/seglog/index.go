package seglog

import (
	"fmt"
	"slices"
	"sort"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
)

const indexIntervalBytes = 8 << 10

// indexEntry serves lookups by offset, position and time: all three only rise.
type indexEntry struct {
	location
	maxTimestampBefore int64
}

// index is sparse. Unless its segment is empty, it starts with the first batch.
type index []indexEntry

func (x *index) note(at location, maxTimestampBefore int64) {
	if n := len(*x); n == 0 || at.position-(*x)[n-1].position >= indexIntervalBytes {
		*x = append(*x, indexEntry{at, maxTimestampBefore})
	}
}

// floor returns the position of the last entry that is not past the target.
func (x index) floor(notPast func(indexEntry) bool) int64 {
	past := sort.Search(len(x), func(i int) bool { return !notPast(x[i]) })
	if past == 0 {
		return 0
	}
	return x[past-1].position
}

// offsetAtOrAfter returns the offset of the first entry that is not before position, or else fallback.
func (x index) offsetAtOrAfter(position, fallback int64) int64 {
	if i := sort.Search(len(x), func(i int) bool { return x[i].position >= position }); i < len(x) {
		return x[i].offset
	}
	return fallback
}

// resumed returns s as it was before the batch of its n-th index entry.
func (s *segment) resumed(n int, e indexEntry) *segment {
	r := newSegment(s.segmentID, s.file)
	if n > 0 {
		r.next, r.size, r.maxTimestamp, r.skipped = e.offset, e.position, e.maxTimestampBefore, n
	}
	return r
}

// loadIndex makes a segment's whole index and latest timestamp available, from
// its index file as far as that is good, and from its batches after that. It needs mu.
func (l *Log) loadIndex(s *segment) error {
	s.indexUsed = true
	if s.skipped == 0 && (s.index != nil || s.next == s.base) {
		return nil
	}
	if s.damage != nil {
		return s.damage
	}
	saved := l.readIndex(s)
	if s.skipped > 0 && len(saved) >= s.skipped {
		// Recovery has indexed the rest.
		s.index, s.skipped = slices.Concat(saved[:s.skipped], s.index), 0
		return nil
	}
	rest := s.resumed(0, indexEntry{})
	if n := len(saved) - 1; n > 0 {
		rest = s.resumed(n, saved[n])
	}
	if err := l.scan(rest, s.size, func(batch.Batch) {}); err != nil {
		return err
	}
	if rest.next != s.next {
		s.damage = fmt.Errorf("%s at byte %d: %w", s.file.Name(), rest.size, batch.ErrDamaged)
		return s.damage
	}
	s.index, s.skipped, s.saved = slices.Concat(saved[:rest.skipped], rest.index), 0, len(saved)
	s.maxTimestamp, s.timeKnown = rest.maxTimestamp, true
	if len(s.unsaved(l.snapshot.offset)) > 0 {
		l.checkpointDue = true // which saves what was rebuilt
	}
	return nil
}

// maxTimestamp needs mu.
func (l *Log) maxTimestamp(s *segment) (int64, error) {
	if !s.timeKnown {
		if err := l.loadIndex(s); err != nil {
			return 0, err
		}
	}
	return s.maxTimestamp, nil
}

// unsaved returns the entries below offset that the index file lacks. The first
// entry alone says nothing, and gets no file.
func (s *segment) unsaved(offset int64) index {
	end := sort.Search(len(s.index), func(i int) bool { return s.index[i].offset >= offset })
	if s.skipped+end <= max(s.saved, 1) {
		return nil
	}
	return s.index[s.saved-s.skipped : end]
}
