package partition

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/seglog"
)

// replayChunkBytes is how much of a log Replay reads at a time.
const replayChunkBytes = 1 << 20

// Lead is a partition during one epoch in which this node leads it. What a
// coordinator does through it fails once that epoch is over, even if this node leads the next one.
type Lead struct {
	partition *Partition
	role      *role
}

// Lead returns the current epoch's, if this node leads.
func (p *Partition) Lead() (lead Lead, leads bool) {
	r := p.role.Load()
	return Lead{p, r}, r.leads
}

// ID names the partition.
func (l Lead) ID() controller.PartitionID { return l.partition.ID }

// Epoch returns the leader epoch.
func (l Lead) Epoch() int32 { return l.role.epoch }

func (l Lead) check() error {
	if l.partition.role.Load() != l.role {
		return kerr.NotLeaderForPartition
	}
	return l.partition.checkLeads(l.role, seglog.NoEpoch)
}

// Append writes a batch that the broker has built, whatever its size.
func (l Lead) Append(b batch.Batch, terms Terms) (Receipt, error) {
	p := l.partition
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := l.check(); err != nil {
		return Receipt{}, err
	}
	return p.appendLocked(b, l.role, terms)
}

// AppendMarker ends a producer's transaction. RaisesEpoch says that the marker's epoch is above the transaction's.
func (l Lead) AppendMarker(m batch.Marker, raisesEpoch bool) (Receipt, error) {
	p := l.partition
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := l.check(); err != nil {
		return Receipt{}, err
	}
	return p.appendMarkerLocked(m, raisesEpoch, l.role)
}

// Committed reports whether everything before offset is committed, and the epoch still lasts.
func (l Lead) Committed(offset int64) bool {
	return l.partition.Bounds().HighWatermark >= offset && l.check() == nil
}

// AwaitCommit returns nil once Committed holds. It does not wait while too few replicas are in sync.
func (l Lead) AwaitCommit(ctx context.Context, offset int64) error {
	p := l.partition
	return p.await(ctx, l.role, func() (bool, error) {
		if p.advanceHighWatermark(); l.Committed(offset) {
			return true, nil
		}
		return !p.leader.Enough(), kerr.NotEnoughReplicasAfterAppend
	})
}

// AwaitWritable waits until enough replicas are in sync.
func (l Lead) AwaitWritable(ctx context.Context) error {
	p := l.partition
	return p.await(ctx, l.role, func() (bool, error) { return p.leader.Enough(), p.Err() })
}

// Replay visits every batch, committed or not, and returns where the log ends.
// A batch and its records are valid only during the visit.
func (l Lead) Replay(ctx context.Context, visit func(batch.Batch, []batch.Record)) (end int64, err error) {
	p := l.partition
	var chunk []byte
	var records []batch.Record
	end = p.log.EndOffset()
	for offset := p.log.StartOffset(); offset < end; {
		if chunk, err = l.read(ctx, offset, chunk); err != nil {
			return 0, err
		}
		if len(chunk) == 0 {
			break
		}
		for rest := chunk; len(rest) > 0; {
			b, err := batch.First(rest)
			if err != nil {
				return 0, p.explain(err)
			}
			records = records[:0]
			err = p.set.inspector.Records(b, func(r batch.Record) bool {
				if b.Codec() != batch.Uncompressed {
					r.Key, r.Value = slices.Clone(r.Key), slices.Clone(r.Value)
				}
				records = append(records, r)
				return true
			})
			if err != nil {
				return 0, err
			}
			visit(b, records)
			offset, rest = b.NextOffset(), rest[len(b):]
		}
	}
	return end, l.check()
}

func (l Lead) read(ctx context.Context, offset int64, into []byte) ([]byte, error) {
	if err := cmp.Or(ctx.Err(), l.check()); err != nil {
		return nil, err
	}
	p := l.partition
	slice, err := p.log.Read(seglog.Query{Offset: offset, Limit: math.MaxInt64, MaxBytes: replayChunkBytes, AtLeastOne: true})
	defer slice.Span.Release()
	if into = slices.Grow(into[:0], int(slice.Span.Len()))[:slice.Span.Len()]; len(into) > 0 {
		err = slice.Span.Read(into, 0)
	}
	return into, p.explain(err)
}
