package seglog

import (
	"math"
	"sort"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// Query asks for whole batches, beginning with the first that ends after Offset.
type Query struct {
	Offset int64
	// Limit is the first offset that the reader may not see. A batch begins there.
	Limit    int64
	MaxBytes int64
	// AtLeastOne returns the first batch even if it exceeds MaxBytes.
	AtLeastOne bool
	// ListAborted asks for Slice.Aborted.
	ListAborted bool
}

// Slice is the answer to a Query. The caller releases its Span.
type Slice struct {
	Span vfs.Span
	// Backlog is how many bytes lie between Offset and Limit. It is
	// math.MaxInt64 if they go on in another segment.
	Backlog int64
	// Aborted has every aborted transaction with a record in Span, and none that ended before Offset.
	Aborted []Aborted
	// Sparse means that compaction may have left gaps in the offsets.
	Sparse bool
}

// Read finds batches within one segment, and reads none of their records.
func (l *Log) Read(q Query) (Slice, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.down != nil:
		return Slice{}, l.down
	case q.Offset < l.start.Load() || q.Offset > l.end.Load():
		return Slice{}, kerr.OffsetOutOfRange
	case q.Offset >= min(q.Limit, l.end.Load()):
		return Slice{}, nil
	}
	s := l.segments[l.segmentAfter(q.Offset)]
	if err := l.loadIndex(s); err != nil {
		return Slice{}, err
	}
	begin, firstEnd, err := s.locate(q.Offset)
	if err != nil {
		return Slice{}, err
	}
	end := s.size
	if q.Limit < s.next {
		if end, _, err = s.locate(q.Limit); err != nil {
			return Slice{}, err
		}
	}
	if begin == end {
		return Slice{}, nil // Compaction has left nothing before the limit.
	}
	slice := Slice{Backlog: end - begin, Sparse: l.cleaning.sparse}
	if min(q.Limit, l.end.Load()) > s.next {
		slice.Backlog = math.MaxInt64
	}
	switch {
	case end-begin <= q.MaxBytes:
	case firstEnd-begin <= q.MaxBytes:
		if end, err = s.boundaryAtOrBefore(begin + q.MaxBytes); err != nil {
			return Slice{}, err
		}
	case q.AtLeastOne:
		end = firstEnd
	default:
		return slice, nil
	}
	if q.ListAborted {
		// Under the same lock as the span, or compaction could come between.
		if slice.Aborted, err = l.abortedBetween(q.Offset, min(q.Limit, s.index.offsetAtOrAfter(end, s.next))); err != nil {
			return Slice{}, err
		}
	}
	slice.Span = s.file.Span(begin, end-begin)
	return slice, nil
}

// segmentAfter returns the index of the first segment with a record at or after offset.
func (l *Log) segmentAfter(offset int64) int {
	return sort.Search(len(l.segments), func(i int) bool { return l.segments[i].next > offset })
}

// FindByTime returns the first batch that reaches both the offset and the
// timestamp of floor, or an empty span. The caller releases the span.
func (l *Log) FindByTime(floor batch.Stamp) (vfs.Span, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down != nil {
		return vfs.Span{}, l.down
	}
	for _, s := range l.segments[l.segmentAfter(floor.Offset):] {
		latest, err := l.maxTimestamp(s)
		if err != nil {
			return vfs.Span{}, err
		}
		if latest < floor.Timestamp {
			continue
		}
		if err := l.loadIndex(s); err != nil {
			return vfs.Span{}, err
		}
		from := s.index.floor(func(e indexEntry) bool {
			return e.maxTimestampBefore < floor.Timestamp || e.offset <= floor.Offset
		})
		begin, end, err := s.seek(from, func(header batch.Batch, _ int64) bool {
			return header.MaxTimestamp() >= floor.Timestamp && header.NextOffset() > floor.Offset
		})
		if err != nil {
			return vfs.Span{}, err
		}
		if begin < end {
			return s.file.Span(begin, end-begin), nil
		}
	}
	return vfs.Span{}, nil
}

// MaxTimestamp returns the latest timestamp in any segment.
func (l *Log) MaxTimestamp() (int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down != nil {
		return 0, l.down
	}
	latest := int64(batch.NoTimestamp)
	for _, s := range l.segments {
		timestamp, err := l.maxTimestamp(s)
		if err != nil {
			return 0, err
		}
		latest = max(latest, timestamp)
	}
	return latest, nil
}
