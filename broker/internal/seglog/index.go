package seglog

import (
	"fmt"
	"sort"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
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

func (s *segment) encodeIndex() []byte {
	data := kbin.AppendInt64(nil, s.size)
	data = kbin.AppendInt64(data, s.next)
	data = kbin.AppendInt64(data, s.maxTimestamp)
	data = kbin.AppendArrayLen(data, len(s.index))
	for _, e := range s.index {
		data = kbin.AppendInt64(data, e.offset)
		data = kbin.AppendInt64(data, e.position)
		data = kbin.AppendInt64(data, e.maxTimestampBefore)
	}
	return appendChecksum(data)
}

// readIndex returns s as its index file describes it, or nil if that file is of no use.
func (l *Log) readIndex(s *segment) *segment {
	data, err := vfs.ReadFile(l.options.Files.FS(), l.fileName(s.base, indexSuffix))
	r, intact := checkedReader(data)
	if err != nil || !intact {
		return nil
	}
	saved := newSegment(s.base, s.file)
	saved.size, saved.next, saved.maxTimestamp = r.Int64(), r.Int64(), r.Int64()
	saved.index = make(index, max(r.ArrayLen(), 0))
	for i := range saved.index {
		saved.index[i] = indexEntry{location{r.Int64(), r.Int64()}, r.Int64()}
	}
	if !r.Ok() {
		return nil
	}
	saved.indexSaved = true
	return saved
}

// loadIndex makes a segment's index and latest timestamp available, from its
// index file or else from its batches. It needs mu.
func (l *Log) loadIndex(s *segment) error {
	s.indexUsed = true
	if s.index != nil || s.next == s.base {
		return nil
	}
	loaded := l.readIndex(s)
	if loaded == nil || loaded.size != s.size || loaded.next != s.next {
		loaded = newSegment(s.base, s.file)
		if err := loaded.scan(s.size, l.start.Load(), func(batch.Batch) {}); err != nil {
			return err
		}
		if loaded.next != s.next {
			return l.failLocked(fmt.Errorf("%s at byte %d: %w", s.file.Name(), loaded.size, batch.ErrDamaged))
		}
		l.checkpointDue = true // which saves the rebuilt index
	}
	s.index, s.indexSaved = loaded.index, loaded.indexSaved
	s.maxTimestamp, s.timeKnown = loaded.maxTimestamp, true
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

// saveIndexes writes the missing index files of the segments that end at or
// before offset. They are not synced, since a lost one can be rebuilt.
func (l *Log) saveIndexes(offset int64) error {
	var unsaved []*segment
	l.mu.Lock()
	for _, s := range l.segments {
		if s.next <= offset && s.index != nil && !s.indexSaved {
			unsaved = append(unsaved, s)
		}
	}
	l.mu.Unlock()
	for _, s := range unsaved {
		l.mu.Lock()
		saved := *s
		l.mu.Unlock()
		if err := vfs.WriteFile(l.options.Files.FS(), l.fileName(s.base, indexSuffix), saved.encodeIndex()); err != nil {
			return err
		}
		l.mu.Lock()
		s.indexSaved = s.size == saved.size
		l.mu.Unlock()
	}
	return nil
}
