package partition

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/seglog"
)

// Bounds are the offsets that delimit what consumers may read.
type Bounds struct {
	Start int64
	// LastStable ends what belongs to no open transaction.
	LastStable int64
	// HighWatermark ends what is as safe as the topic promises.
	HighWatermark int64
}

// Limit returns the first offset that is hidden from a consumer.
func (b Bounds) Limit(readCommitted bool) int64 {
	if readCommitted {
		return b.LastStable
	}
	return b.HighWatermark
}

// Bounds returns the current bounds.
func (p *Partition) Bounds() Bounds {
	// The start is read first, so that it cannot have overtaken the watermark.
	start := p.log.StartOffset()
	highWatermark := p.highWatermark.Load()
	// No transactional batch is admitted, so none holds the last stable offset back.
	return Bounds{Start: start, LastStable: highWatermark, HighWatermark: highWatermark}
}

// Consumer says on what terms a client reads.
type Consumer struct {
	// LeaderEpoch is the epoch that the client takes to be current, or negative.
	LeaderEpoch   int32
	ReadCommitted bool
}

// Read returns batches from the one that holds offset, of at most maxBytes
// unless atLeastOne is set. The caller releases the slice's span.
func (p *Partition) Read(c Consumer, offset, maxBytes int64, atLeastOne bool) (seglog.Slice, Bounds, error) {
	if err := p.checkEpoch(c.LeaderEpoch); err != nil {
		return seglog.Slice{}, Bounds{}, err
	}
	bounds := p.Bounds()
	limit := bounds.Limit(c.ReadCommitted)
	if offset == limit {
		return seglog.Slice{}, bounds, nil
	}
	slice, err := p.log.Read(seglog.Query{Offset: offset, Limit: limit, MaxBytes: maxBytes, AtLeastOne: atLeastOne})
	return slice, bounds, p.explain(err)
}

// EndOfEpoch tells a client where an epoch ends, so that it can tell whether it
// has read records that the log has since lost. Both results are -1 for an
// epoch that has not begun.
func (p *Partition) EndOfEpoch(clientEpoch, epoch int32) (found int32, endOffset int64, err error) {
	if err := p.checkEpoch(clientEpoch); err != nil || epoch < 0 || epoch > p.leaderEpoch {
		return seglog.NoEpoch, -1, err
	}
	if epoch == p.leaderEpoch {
		return epoch, p.log.EndOffset(), nil
	}
	found, endOffset = p.log.EndOfEpoch(epoch)
	return found, endOffset, nil
}

// DeleteBefore durably raises the start of the log, and returns the new start.
// An offset of -1 stands for the high watermark.
func (p *Partition) DeleteBefore(offset int64) (int64, error) {
	if err := p.Err(); err != nil {
		return 0, err
	}
	highWatermark := p.highWatermark.Load()
	if offset == -1 {
		offset = highWatermark
	}
	if offset < 0 || offset > highWatermark {
		return 0, kerr.OffsetOutOfRange
	}
	err := p.explain(p.log.Trim(offset))
	return p.log.StartOffset(), err
}
