package seglog

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

const (
	segmentSuffix = ".log"
	indexSuffix   = ".index"
	nameDigits    = 20

	// maxRecent is how many of the newest batches can be found without a read.
	maxRecent = 64
)

func (l *Log) fileName(base int64, suffix string) string {
	return path.Join(l.dir, fmt.Sprintf("%0*d%s", nameDigits, base, suffix))
}

func parseFileName(name, suffix string) (base int64, ok bool) {
	digits, ok := strings.CutSuffix(name, suffix)
	base, err := strconv.ParseInt(digits, 10, 64)
	return base, ok && err == nil && len(digits) == nameDigits && base >= 0
}

// location is where a batch begins.
type location struct{ offset, position int64 }

// segment is one file of consecutive batches, guarded by its log's mu.
type segment struct {
	file        *vfs.Handle
	base, next  int64
	size        int64
	begunMillis int64
	recent      []location // the newest batches, in the active segment only

	// A sealed segment's index is loaded on demand and dropped when idle.
	index        index
	maxTimestamp int64 // valid if timeKnown
	timeKnown    bool
	indexSaved   bool
	indexUsed    bool
}

func newSegment(base int64, file *vfs.Handle) *segment {
	return &segment{file: file, base: base, next: base, maxTimestamp: batch.NoTimestamp, timeKnown: true}
}

// full reports whether incomingBytes more belong in a new segment.
func (s *segment) full(incomingBytes, nowMillis int64, options *Options) bool {
	return s.size > 0 && (s.size+incomingBytes > options.SegmentBytes || nowMillis-s.begunMillis > options.SegmentMillis)
}

// extend accounts for a batch that lies at the end of the file.
func (s *segment) extend(header batch.Batch) {
	at := location{header.BaseOffset(), s.size}
	s.index.note(at, s.maxTimestamp)
	s.indexSaved = false
	if len(s.recent) == maxRecent {
		s.recent = slices.Delete(s.recent, 0, maxRecent/2)
	}
	s.recent = append(s.recent, at)
	s.maxTimestamp = max(s.maxTimestamp, header.MaxTimestamp())
	s.size += header.Size()
	s.next = header.NextOffset()
}

// scan extends the segment over the file's further batches, up to the first one
// that is damaged or does not continue the offsets, and shows each to visit.
func (s *segment) scan(fileSize, logStart int64, visit func(header batch.Batch)) error {
	return s.file.Use(func(f vfs.File) error {
		scanner := batch.NewScanner(f, s.size, fileSize)
		for {
			header, err := scanner.Next()
			switch {
			case errors.Is(err, io.EOF), errors.Is(err, batch.ErrDamaged):
				return nil
			case err != nil:
				return err
			case s.size == 0 && s.base <= logStart && header.Straddles(s.base):
				// A follower's log can begin in the middle of a batch.
			case header.BaseOffset() != s.next:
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

// locate returns the bounds of the batch that holds offset, which the segment must have.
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
