package seglog

import (
	"fmt"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
)

// Source is the leader that batches come from.
type Source struct {
	Epoch int32
	// Sparse is the leader's Slice.Sparse. Without it a gap is damage, which no checksum
	// would show, since none covers a batch's offset.
	Sparse bool
}

// AppendReplicated stores whole batches from a leader's log as they are. If one is
// damaged, is out of place in the log, or has an epoch below its predecessor's or
// above the source's, nothing is written and the error wraps batch.ErrDamaged.
// A log with no records also takes a first batch that its end lies inside.
// After any other error, some of the batches may have been appended.
func (l *Log) AppendReplicated(data []byte, source Source, nowMillis int64) error {
	// Only the caller moves the tip, so readers need not wait for the checksums.
	hasGaps, err := l.checkReplicated(data, source)
	if err == nil && hasGaps {
		err = l.allowGaps()
	}
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down != nil {
		return l.down
	}
	for len(data) > 0 {
		if len(l.segments) == 0 || l.needsOwnSegment(data, nowMillis) {
			if err := l.roll(); err != nil {
				return err
			}
		}
		n := fittingBytes(data, l.options.SegmentBytes-l.active().size)
		if err := l.write(data[:n], nowMillis); err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}

// allowGaps has to come before the first gap, or recovery would take that for damage.
func (l *Log) allowGaps() error {
	l.mu.Lock()
	allowed, err := l.cleaning.sparse, l.down
	if err == nil && len(l.segments) == 0 {
		err = l.roll() // for the directory
	}
	l.mu.Unlock()
	if allowed || err != nil {
		return err
	}
	l.upkeepMu.Lock()
	defer l.upkeepMu.Unlock()
	return l.checkpointNow(func() { l.cleaning.sparse = true })
}

// needsOwnSegment also holds for a batch that overlaps trimmed ones, because
// recovery accepts that only at the beginning of a file.
func (l *Log) needsOwnSegment(b batch.Batch, nowMillis int64) bool {
	active := l.active()
	return active.full(b, nowMillis, &l.options) || active.size > 0 && b.Straddles(active.next)
}

// fittingBytes returns the size of the first batch and those after it that fit in room.
func fittingBytes(batches batch.Batch, room int64) int64 {
	n := batches.Size()
	for n < int64(len(batches)) && n+batches[n:].Size() <= room {
		n += batches[n:].Size()
	}
	return n
}

func (l *Log) checkReplicated(data []byte, source Source) (hasGaps bool, err error) {
	if err := l.Err(); err != nil {
		return false, err
	}
	epoch, end := l.Tip()
	for empty := end == l.start.Load(); len(data) > 0; empty = false {
		b, err := batch.First(data)
		switch {
		case err != nil:
			return false, fmt.Errorf("replicating offset %d: %w", end, err)
		case b.BaseOffset() < end && (!empty || !b.Straddles(end)), b.BaseOffset() > end && !source.Sparse:
			return false, fmt.Errorf("replicating offset %d: %w: it begins at %d", end, batch.ErrDamaged, b.BaseOffset())
		case b.LeaderEpoch() < epoch || b.LeaderEpoch() > source.Epoch:
			return false, fmt.Errorf("replicating offset %d: %w: its epoch %d is not between %d and %d",
				end, batch.ErrDamaged, b.LeaderEpoch(), epoch, source.Epoch)
		}
		hasGaps = hasGaps || b.BaseOffset() > end
		epoch, end, data = b.LeaderEpoch(), b.NextOffset(), data[len(b):]
	}
	return hasGaps, nil
}
