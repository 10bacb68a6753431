package partition

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/seglog"
)

// Bounds are the offsets that delimit what consumers may read.
type Bounds struct {
	Start int64
	// LastStable is where the first transaction begins whose marker is not below HighWatermark.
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
	start := p.log.StartOffset()
	highWatermark := max(start, p.highWatermark.Load())
	lastStable := max(start, min(highWatermark, p.log.FirstUnstable()))
	return Bounds{Start: start, LastStable: lastStable, HighWatermark: highWatermark}
}

// Consumer says on what terms a client reads.
type Consumer struct {
	// LeaderEpoch is the epoch that the client takes to be current, or negative.
	LeaderEpoch   int32
	ReadCommitted bool
	// AnyReplica lets a follower answer.
	AnyReplica bool
}

// checkServes is checkLeads, unless the consumer may read from a follower.
func (p *Partition) checkServes(r *role, c Consumer) error {
	err := p.checkLeads(r, c.LeaderEpoch)
	if c.AnyReplica && errors.Is(err, kerr.NotLeaderForPartition) && p.Err() == nil && r.leader != controller.NoLeader {
		return nil
	}
	return err
}

// Read returns batches from the one that holds offset, of at most maxBytes
// unless atLeastOne is set. The caller releases the slice's span.
func (p *Partition) Read(c Consumer, offset, maxBytes int64, atLeastOne bool) (seglog.Slice, Bounds, error) {
	r := p.role.Load()
	if err := p.checkServes(r, c); err != nil {
		return seglog.Slice{}, Bounds{}, err
	}
	bounds := p.Bounds()
	if !r.leads && offset > bounds.HighWatermark {
		// Out of range would make a consumer give up its position because a follower is behind.
		return seglog.Slice{}, Bounds{}, kerr.OffsetNotAvailable
	}
	var slice seglog.Slice
	var err error
	if limit := bounds.Limit(c.ReadCommitted); offset != limit {
		slice, err = p.log.Read(seglog.Query{Offset: offset, Limit: limit, MaxBytes: maxBytes, AtLeastOne: atLeastOne, ListAborted: c.ReadCommitted})
	}
	if p.role.Load() != r {
		// The log may have become another leader's meanwhile.
		slice.Span.Release()
		return seglog.Slice{}, Bounds{}, kerr.NotLeaderForPartition
	}
	return slice, bounds, p.explain(err)
}

// EndOfEpoch tells a client where an epoch ends, so that it can tell whether it
// has read records that the log has since lost. Both results are -1 for an
// epoch that has not begun.
func (p *Partition) EndOfEpoch(clientEpoch, epoch int32) (found int32, endOffset int64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.role.Load()
	if err := p.checkLeads(r, clientEpoch); err != nil || epoch < 0 || epoch > r.epoch {
		return seglog.NoEpoch, -1, err
	}
	if epoch == r.epoch {
		return epoch, p.log.EndOffset(), nil
	}
	found, endOffset = p.log.EndOfEpoch(epoch)
	return found, endOffset, nil
}

// Diverged tells a consumer that has read up to offset, the last of it in
// lastEpoch, whether this leader's log has other records there, and if so where
// the last epoch that they may share ends.
func (p *Partition) Diverged(c Consumer, lastEpoch int32, offset int64) (shared seglog.EpochEnd, diverged bool) {
	if lastEpoch < 0 || offset < p.log.StartOffset() {
		return shared, false
	}
	epoch, end, err := p.EndOfEpoch(c.LeaderEpoch, lastEpoch)
	return seglog.EpochEnd{Epoch: epoch, End: end}, err == nil && end >= 0 && (epoch < lastEpoch || end < offset)
}
