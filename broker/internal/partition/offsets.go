package partition

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/seglog"
)

// The negative timestamps by which a client asks for something other than a time.
const (
	Latest       = -1
	Earliest     = -2
	MaxTimestamp = -3
)

// Found is the answer to a lookup.
type Found struct {
	batch.Stamp
	LeaderEpoch int32
}

// NotFound is the answer if no record matches.
var NotFound = Found{batch.Stamp{Offset: -1, Timestamp: batch.NoTimestamp}, seglog.NoEpoch}

// Lookup finds the first visible record at or after a time, or what one of the
// negative timestamps stands for.
func (p *Partition) Lookup(c Consumer, timestamp int64) (Found, error) {
	r := p.role.Load()
	found, err := p.lookup(c, timestamp, r)
	if p.role.Load() != r {
		return NotFound, kerr.NotLeaderForPartition
	}
	return found, err
}

func (p *Partition) lookup(c Consumer, timestamp int64, r *role) (Found, error) {
	if err := p.checkLeads(r, c.LeaderEpoch); err != nil {
		return NotFound, err
	}
	bounds := p.Bounds()
	limit := bounds.Limit(c.ReadCommitted)
	if bounds.HighWatermark < r.epochStart && timestamp != Earliest {
		// The last leader may have shown more, and an answer must never go back.
		return NotFound, kerr.OffsetNotAvailable
	}
	switch timestamp {
	case Latest:
		return Found{batch.Stamp{Offset: limit, Timestamp: batch.NoTimestamp}, r.epoch}, nil
	case Earliest:
		epoch := p.log.EpochAt(bounds.Start)
		if epoch == seglog.NoEpoch {
			epoch = r.epoch
		}
		return Found{batch.Stamp{Offset: bounds.Start, Timestamp: batch.NoTimestamp}, epoch}, nil
	case MaxTimestamp:
		var err error
		if timestamp, err = p.log.MaxTimestamp(); err != nil || timestamp == batch.NoTimestamp {
			return NotFound, p.explain(err)
		}
	}
	return p.firstAtOrAfter(batch.Stamp{Offset: bounds.Start, Timestamp: timestamp}, limit)
}

func (p *Partition) firstAtOrAfter(floor batch.Stamp, limit int64) (Found, error) {
	for floor.Offset < limit {
		span, err := p.log.FindByTime(floor)
		if err != nil || span.Len() == 0 {
			return NotFound, p.explain(err)
		}
		b := make(batch.Batch, span.Len())
		err = span.Read(b, 0)
		span.Release()
		if err != nil {
			return NotFound, p.explain(err)
		}
		first, found, err := p.set.inspector.FirstAtOrAfter(b, floor)
		if err != nil {
			return NotFound, refusal.New(kerr.CorruptMessage, "the stored batch at offset %d: %v", b.BaseOffset(), err)
		}
		if found && first.Offset < limit {
			return Found{first, b.LeaderEpoch()}, nil
		}
		// The batch's late records were below the start of the log.
		floor.Offset = max(b.NextOffset(), floor.Offset+1)
	}
	return NotFound, nil
}
