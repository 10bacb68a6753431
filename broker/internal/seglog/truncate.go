package seglog

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/producer"
)

// Truncate durably drops every batch that does not end at or below offset. A crash
// leaves all of them or none. An offset at or below the start is a Reset, and any
// other at or past the end does nothing. If the start lies inside a dropped
// batch, the log is left empty at its start. Spans of dropped batches may fail or
// read as zeros, and never show what is appended later.
func (l *Log) Truncate(offset int64) error {
	l.upkeepMu.Lock()
	defer l.upkeepMu.Unlock()
	start := l.start.Load()
	if offset <= start {
		return l.reset(offset)
	}
	if err := l.Err(); err != nil || offset >= l.end.Load() {
		return err
	}
	i, stump, err := l.planStump(offset)
	if err != nil {
		return err
	}
	if stump.next < start {
		return l.reset(start)
	}
	rewind, err := l.rewindProducers(stump.next)
	if err != nil {
		return err
	}
	l.mu.Lock()
	aborted, err := l.abortedBefore(stump.next)
	l.mu.Unlock()
	if err != nil {
		return err
	}
	// The checkpoint will vouch for all that stays.
	if err := l.syncBelow(stump.next); err != nil {
		return err
	}
	return l.cutAt(cut{stump.segmentID, stump.size}, stump.next, func() {
		if stump.size > 0 {
			l.segments[i] = stump
		}
		l.end.Store(stump.next)
		l.rewindState(rewind, aborted)
	})
}

// rewindState brings what is derived from batches back to the log's end. It needs mu.
func (l *Log) rewindState(producers *producer.Rewind, aborted abortIndex) {
	end := l.end.Load()
	l.epochs.truncate(end)
	producers.Apply(&l.producers)
	l.aborted, l.cleaning.cleanedTo = aborted, min(l.cleaning.cleanedTo, end)
}

// Reset durably makes the log empty at offset, with no epochs or producers.
// A crash leaves the old log or the new.
func (l *Log) Reset(offset int64) error {
	l.upkeepMu.Lock()
	defer l.upkeepMu.Unlock()
	return l.reset(offset)
}

// reset needs upkeepMu.
func (l *Log) reset(offset int64) error {
	if offset < 0 {
		return fmt.Errorf("cannot begin %s at the negative offset %d", l.dir, offset)
	}
	l.mu.Lock()
	down, onDisk := l.down, len(l.segments) > 0
	l.mu.Unlock()
	if down != nil || !onDisk && offset == 0 {
		return down
	}
	if !onDisk {
		if err := l.options.Files.FS().Mkdir(l.dir); err != nil {
			return err
		}
	}
	return l.cutAt(cut{}, offset, func() {
		// In this order, the start is never past the end.
		l.end.Store(max(offset, l.end.Load()))
		l.start.Store(offset)
		l.end.Store(offset)
		l.epochs, l.producers, l.aborted, l.cleaning = nil, producer.Table{}, abortIndex{}, cleaning{}
	})
}

// planStump finds the segment that holds offset, and what a truncation leaves of it.
func (l *Log) planStump(offset int64) (i int, stump *segment, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i = l.segmentAfter(offset)
	s := l.segments[i]
	if err := l.loadIndex(s); err != nil {
		return 0, nil, err
	}
	stump = newSegment(s.segmentID, s.file)
	stump.begunMillis, stump.writtenMillis = s.begunMillis, s.writtenMillis
	for n, e := range slices.Backward(s.index) {
		if n > 0 && e.offset <= offset {
			stump.index = slices.Clone(s.index[:n])
			stump.next, stump.size, stump.maxTimestamp = e.offset, e.position, e.maxTimestampBefore
			break
		}
	}
	_, _, err = s.seek(stump.size, func(header batch.Batch, _ int64) bool {
		if header.NextOffset() > offset {
			return true
		}
		stump.extend(header)
		return false
	})
	stump.recent = nil
	return i, stump, err
}

// rewindProducers reads backwards until every producer that loses a batch has its
// earlier ones, and the start of its transaction, again. It needs upkeepMu, which with no append running keeps the segments still.
func (l *Log) rewindProducers(end int64) (*producer.Rewind, error) {
	l.mu.Lock()
	rewind, snap, segments := l.producers.Rewind(end), l.snapshot, l.segments
	l.mu.Unlock()
	for _, s := range slices.Backward(segments) {
		if rewind.Done() {
			return rewind, nil
		}
		err := l.walkBackward(s, func(header batch.Batch) bool {
			if snap.offset <= end && header.NextOffset() <= snap.offset {
				return false
			}
			rewind.Show(header)
			return !rewind.Done()
		})
		if err != nil {
			return nil, err
		}
		if s.base <= snap.offset && snap.offset <= end {
			break
		}
	}
	_, remembered, _ := decodeState(&kbin.Reader{Src: snap.state})
	l.mu.Lock()
	defer l.mu.Unlock()
	rewind.ShowTable(&l.producers)
	rewind.ShowTable(&remembered)
	return rewind, nil
}

// walkBackward shows visit the headers of a segment, newest first, until it returns false.
func (l *Log) walkBackward(s *segment, visit func(header batch.Batch) bool) error {
	l.mu.Lock()
	err := l.loadIndex(s)
	entries := s.index
	l.mu.Unlock()
	if err != nil {
		return err
	}
	var headers [][batch.HeaderBytes]byte
	end := s.size
	for _, e := range slices.Backward(entries) {
		_, _, err := s.seek(e.position, func(header batch.Batch, position int64) bool {
			headers = append(headers, [batch.HeaderBytes]byte(header))
			return position+header.Size() >= end
		})
		if err != nil {
			return err
		}
		for i := range slices.Backward(headers) {
			if !visit(headers[i][:]) {
				return nil
			}
		}
		headers, end = headers[:0], e.position
	}
	return nil
}
