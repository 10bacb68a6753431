package seglog

import (
	"fmt"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
)

// AppendReplicated stores whole batches from a leader's log as they are. If one is
// damaged, does not continue the log, or has an epoch below its predecessor's or
// above maxEpoch, nothing is written and the error wraps batch.ErrDamaged.
// A log with no records also takes a first batch that its end lies inside.
// After any other error, some of the batches may have been appended.
func (l *Log) AppendReplicated(data []byte, maxEpoch int32, nowMillis int64) (rolled bool, err error) {
	// Only the caller moves the tip, so readers need not wait for the checksums.
	if err := l.checkReplicated(data, maxEpoch); err != nil {
		return false, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down != nil {
		return false, l.down
	}
	for len(data) > 0 {
		first := batch.Batch(data)
		seal := len(l.segments) > 0 && l.needsOwnSegment(first, nowMillis)
		if seal || len(l.segments) == 0 {
			if err := l.roll(); err != nil {
				return rolled, err
			}
			rolled = rolled || seal
		}
		n := fittingBytes(data, l.options.SegmentBytes-l.active().size)
		if err := l.write(data[:n], nowMillis); err != nil {
			return rolled, err
		}
		data = data[n:]
	}
	return rolled, nil
}

// needsOwnSegment also holds for a batch that overlaps trimmed ones, because
// recovery accepts that only at the beginning of a file.
func (l *Log) needsOwnSegment(b batch.Batch, nowMillis int64) bool {
	active := l.active()
	return active.full(b.Size(), nowMillis, &l.options) || active.size > 0 && b.Straddles(active.next)
}

// fittingBytes returns the size of the first batch and those after it that fit in room.
func fittingBytes(batches batch.Batch, room int64) int64 {
	n := batches.Size()
	for n < int64(len(batches)) && n+batches[n:].Size() <= room {
		n += batches[n:].Size()
	}
	return n
}

func (l *Log) checkReplicated(data []byte, maxEpoch int32) error {
	if err := l.Err(); err != nil {
		return err
	}
	epoch, end := l.Tip()
	for empty := end == l.start.Load(); len(data) > 0; empty = false {
		b, err := batch.First(data)
		switch {
		case err != nil:
			return fmt.Errorf("replicating offset %d: %w", end, err)
		case b.BaseOffset() != end && (!empty || !b.Straddles(end)):
			return fmt.Errorf("replicating offset %d: %w: it begins at %d", end, batch.ErrDamaged, b.BaseOffset())
		case b.LeaderEpoch() < epoch || b.LeaderEpoch() > maxEpoch:
			return fmt.Errorf("replicating offset %d: %w: its epoch %d is not between %d and %d",
				end, batch.ErrDamaged, b.LeaderEpoch(), epoch, maxEpoch)
		}
		epoch, end, data = b.LeaderEpoch(), b.NextOffset(), data[len(b):]
	}
	return nil
}
