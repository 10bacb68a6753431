package seglog

import (
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

const (
	// scrubStepBytes is no less than a follower is sent at once.
	scrubStepBytes = 1 << 20
	setAsideSuffix = ".damaged"
)

// Scrub checks the checksums, offsets and epochs of some batches from an offset
// on, and returns where to go on and how much it read. An error that wraps
// batch.ErrDamaged means that the log holds something else than was written.
func (l *Log) Scrub(from int64) (next, bytes int64, err error) {
	cuts := l.countCuts()
	if from = max(from, l.start.Load()); from >= l.end.Load() {
		return from, 0, nil
	}
	slice, err := l.Read(Query{Offset: from, Limit: math.MaxInt64, MaxBytes: scrubStepBytes, AtLeastOne: true})
	defer slice.Span.Release()
	if next = from; err == nil {
		next, err = l.check(slice, from)
	}
	if l.countCuts() != cuts || errors.Is(err, kerr.OffsetOutOfRange) || l.start.Load() > from {
		return from, 0, nil // What was read is no longer the log.
	}
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.EIO) {
		err = fmt.Errorf("%s at offset %d: %w: %w", l.dir, next, batch.ErrDamaged, err)
	}
	return next, slice.Span.Len(), err
}

func (l *Log) countCuts() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.cuts
}

func (l *Log) check(slice Slice, from int64) (next int64, err error) {
	scanner := batch.NewScanner(spanReader{slice.Span}, 0, slice.Span.Len())
	for next = from; ; {
		header, err := scanner.Next()
		switch {
		case errors.Is(err, io.EOF) && next > from:
			return next, nil
		case errors.Is(err, io.EOF):
			err = fmt.Errorf("%w: it is missing", batch.ErrDamaged)
		case err != nil:
		// A scrub can begin inside a batch, as a log can.
		case header.BaseOffset() < next && (next > from || !header.Straddles(from)), header.BaseOffset() > next && !slice.Sparse:
			err = fmt.Errorf("%w: it begins at %d", batch.ErrDamaged, header.BaseOffset())
		case header.LeaderEpoch() != l.EpochAt(max(header.BaseOffset(), next)):
			err = fmt.Errorf("%w: it claims epoch %d", batch.ErrDamaged, header.LeaderEpoch())
		}
		if err != nil {
			return next, fmt.Errorf("%s at offset %d: %w", l.dir, next, err)
		}
		next = header.NextOffset()
	}
}

type spanReader struct{ vfs.Span }

func (r spanReader) ReadAt(p []byte, at int64) (int, error) {
	if err := r.Read(p, at); errors.Is(err, io.EOF) {
		return 0, fmt.Errorf("%w: its file has shrunk", batch.ErrDamaged)
	} else if err != nil {
		return 0, err
	}
	return len(p), nil
}

// SetAside empties the log as Reset does, at its start, but keeps the segments' files under other names.
func (l *Log) SetAside() error {
	l.upkeepMu.Lock()
	defer l.upkeepMu.Unlock()
	l.settingAside = true
	defer func() { l.settingAside = false }()
	return l.reset(l.start.Load())
}

// discard takes a file out of the log.
func (l *Log) discard(name string) error {
	if l.settingAside && strings.HasSuffix(name, segmentSuffix) {
		return l.options.Files.FS().Rename(name, name+setAsideSuffix)
	}
	return l.options.Files.FS().Remove(name)
}

// DropSetAside removes the files that SetAside kept, as far as their records end by an offset.
func (l *Log) DropSetAside(below int64) {
	disk := l.options.Files.FS()
	names, err := disk.List(l.dir)
	l.warnUnremoved(err)
	end := int64(math.MaxInt64)
	for _, name := range slices.Backward(names) {
		id, suffix := parseFileName(name)
		if suffix != segmentSuffix+setAsideSuffix {
			continue
		}
		if end <= below {
			l.warnUnremoved(disk.Remove(path.Join(l.dir, name)))
		}
		end = id.base
	}
}
