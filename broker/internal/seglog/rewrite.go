package seglog

import (
	"bytes"
	"errors"
	"slices"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
)

// errTrimmed means that segments left the log while they were being rewritten.
var errTrimmed = errors.New("the segments were trimmed")

// rewrite replaces consecutive segments with one that has what the sieve keeps of them.
func (p *pass) rewrite(group []*segment, s *sieve) error {
	l := p.log
	l.lastRevision++
	id := segmentID{group[0].base, l.lastRevision}
	file, err := l.options.Files.Create(l.segmentName(id, segmentSuffix))
	if err != nil {
		return err
	}
	out := newSegment(id, file)
	changed, err := p.fill(out, group[len(group)-1].next, s)
	if err == nil && (changed || len(group) > 1) {
		var swapped bool
		if swapped, err = p.swap(group, out); swapped {
			return err
		}
	}
	file.Remove(l.warnUnremoved)
	return err
}

// fill writes what stays of the batches up to end, and reports whether that is anything but all of them.
func (p *pass) fill(out *segment, end int64, s *sieve) (changed bool, err error) {
	var pending []byte
	flush := func() error {
		err := out.file.Write(pending, out.size-int64(len(pending)))
		pending = pending[:0]
		return err
	}
	err = p.walk(out.base, &end, func(b batch.Batch, aborted bool) error {
		kept, err := s.sift(b, aborted, b.NextOffset() == end)
		if changed = changed || !bytes.Equal(kept, b); kept == nil || err != nil {
			return err
		}
		out.extend(kept)
		if pending = append(pending, kept...); len(pending) >= compactionReadBytes {
			return flush()
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	return changed, flush()
}

// swap puts out in the place of group. Readers who hold spans of those keep them.
func (p *pass) swap(group []*segment, out *segment) (swapped bool, err error) {
	l := p.log
	span := out.file.Span(0, out.size)
	err = span.Sync()
	if span.Release(); err != nil {
		return false, err
	}
	l.upkeepMu.Lock()
	defer l.upkeepMu.Unlock()
	if p.interrupted() {
		return false, errInterrupted
	}
	l.mu.Lock()
	at := slices.Index(l.segments, group[0])
	l.dirUnsynced = true // for the new file's name
	l.mu.Unlock()
	if at < 0 {
		return false, errTrimmed
	}
	// What replaces a record, and the marker that commits it, have to be as durable as the removal.
	if err := l.syncBelow(l.end.Load()); err != nil {
		return false, err
	}
	last := group[len(group)-1]
	out.recent, out.begunMillis, out.writtenMillis = nil, last.begunMillis, last.writtenMillis
	err = l.checkpointNow(func() {
		l.segments = slices.Replace(l.segments, at, at+len(group), out)
		l.cleaning.sparse = true
	})
	if err != nil {
		// The disk may have either checkpoint, and recovery removes the files that it does not name.
		for _, s := range group {
			s.file.Close()
		}
		return true, err
	}
	l.retire(group)
	return true, nil
}
