package seglog

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// maxRecent is how many of the newest batches can be found without a read.
const maxRecent = 64

// location is where a batch begins. Its offset is the one that follows the batch
// before, and so takes in a gap that compaction has left.
type location struct{ offset, position int64 }

// segment is one file of batches in order, guarded by its log's mu. Its last
// batch ends at next, where the following segment begins.
type segment struct {
	segmentID
	file   *vfs.Handle
	next   int64
	size   int64
	recent []location // the newest batches, in the active segment only
	// The times of the first write and the last, or else of recovery, stand in for missing timestamps.
	begunMillis, writtenMillis int64

	// The index is loaded on demand, and a sealed segment's is dropped when idle.
	index index
	// skipped counts the entries before those of index, which recovery left on disk.
	skipped int
	// saved counts the entries that the index file is known to have.
	saved        int
	indexUsed    bool
	maxTimestamp int64 // valid if timeKnown
	timeKnown    bool
	// firstTimestamp is that of the first batch. It is valid in the active segment.
	firstTimestamp int64
	// damage is why the index cannot be rebuilt, which is too costly to find out twice.
	damage error
}

func newSegment(id segmentID, file *vfs.Handle) *segment {
	return &segment{segmentID: id, file: file, next: id.base, maxTimestamp: batch.NoTimestamp, timeKnown: true}
}

func sizeOf(segments []*segment) (bytes int64) {
	for _, s := range segments {
		bytes += s.size
	}
	return bytes
}

// full reports whether a batch belongs in a new segment. As in Kafka, a segment's
// age goes by the records' timestamps, and by the clock only if it began without one.
func (s *segment) full(incoming batch.Batch, nowMillis int64, options *Options) bool {
	age := incoming.MaxTimestamp() - s.firstTimestamp
	if s.firstTimestamp < 0 {
		age = nowMillis - s.begunMillis
	}
	return s.size > 0 && (s.size+incoming.Size() > options.SegmentBytes || age > options.SegmentMillis)
}

// readFirstTimestamp needs a segment that is not empty.
func (s *segment) readFirstTimestamp() (int64, error) {
	header := make(batch.Batch, batch.HeaderBytes)
	err := s.file.Read(header, 0)
	return header.MaxTimestamp(), err
}

// hollow reports whether compaction has left only empty batches. It needs the latest timestamp to be known.
func (s *segment) hollow() (bool, error) {
	if s.maxTimestamp != batch.NoTimestamp {
		return false, nil
	}
	begin, _, err := s.seek(0, func(header batch.Batch, _ int64) bool { return header.RecordCount() > 0 })
	return begin == s.size, err
}

// extend accounts for a batch that lies at the end of the file.
func (s *segment) extend(header batch.Batch) {
	at := location{s.next, s.size}
	s.index.note(at, s.maxTimestamp)
	if s.size == 0 {
		s.firstTimestamp = header.MaxTimestamp()
	}
	if len(s.recent) == maxRecent {
		s.recent = slices.Delete(s.recent, 0, maxRecent/2)
	}
	s.recent = append(s.recent, at)
	s.maxTimestamp = max(s.maxTimestamp, header.MaxTimestamp())
	s.size += header.Size()
	s.next = header.NextOffset()
}

// scan extends a segment over its file's further batches, up to the first one
// that is damaged or does not continue the offsets, and shows each to visit.
func (l *Log) scan(s *segment, fileSize int64, visit func(header batch.Batch)) error {
	return s.file.Use(func(f vfs.File) error {
		scanner := batch.NewScanner(f, s.size, fileSize)
		for {
			header, err := scanner.Next()
			switch {
			case errors.Is(err, io.EOF), errors.Is(err, batch.ErrDamaged):
				return nil
			case err != nil:
				return err
			case s.size == 0 && s.base <= l.start.Load() && header.Straddles(s.base):
				// A follower's log can begin in the middle of a batch.
			case header.BaseOffset() < s.next, header.BaseOffset() > s.next && !l.cleaning.sparse:
				return nil
			}
			s.extend(header)
			visit(header)
		}
	})
}

// window holds the header of every batch from one index entry to the next.
type window [indexIntervalBytes + batch.HeaderBytes]byte

var windows = sync.Pool{New: func() any { return new(window) }}

// seek walks the batches from a position on, and returns the bounds of the first
// that matches. Both are the segment's size if none does.
func (s *segment) seek(position int64, matches func(header batch.Batch, position int64) bool) (begin, end int64, err error) {
	w := windows.Get().(*window)
	defer windows.Put(w)
	var loaded []byte
	for position < s.size {
		if len(loaded) < batch.HeaderBytes {
			loaded = w[:min(int64(len(w)), s.size-position)]
			if err := s.file.Read(loaded, position); err != nil {
				return 0, 0, err
			}
		}
		header := batch.Batch(loaded)
		if len(header) < batch.HeaderBytes || !header.Plausible() || position+header.Size() > s.size {
			return 0, 0, fmt.Errorf("%s at byte %d: %w", s.file.Name(), position, batch.ErrDamaged)
		}
		if matches(header, position) {
			return position, position + header.Size(), nil
		}
		position += header.Size()
		loaded = loaded[min(header.Size(), int64(len(loaded))):]
	}
	return s.size, s.size, nil
}

// locate returns the bounds of the first batch that ends after offset, which the segment must have.
func (s *segment) locate(offset int64) (begin, end int64, err error) {
	end = s.size
	for _, at := range slices.Backward(s.recent) {
		if at.offset <= offset {
			return at.position, end, nil
		}
		end = at.position
	}
	from := s.index.floor(func(e indexEntry) bool { return e.offset <= offset })
	return s.seek(from, func(header batch.Batch, _ int64) bool { return header.NextOffset() > offset })
}

// boundaryAtOrBefore returns the last position, up to limit, at which a batch begins.
func (s *segment) boundaryAtOrBefore(limit int64) (int64, error) {
	from := s.index.floor(func(e indexEntry) bool { return e.position <= limit })
	begin, _, err := s.seek(from, func(header batch.Batch, position int64) bool { return position+header.Size() > limit })
	return begin, err
}
