package partition

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/producer"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/seglog"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// kafkaMinSegmentBytes is the smallest segment that Kafka allows. Ours can be
// smaller, and that must not refuse a batch that any Kafka topic has room for.
const kafkaMinSegmentBytes = 1 << 20

// Terms say how a producer writes.
type Terms struct {
	// AllInSync is acks=all.
	AllInSync bool
	AllowZstd bool
	NowMillis int64
	// Guard and SecondProtocol concern a transactional batch.
	Guard          Guard
	SecondProtocol bool
}

// Receipt describes a batch that is in the leader's log.
type Receipt struct {
	BaseOffset, NextOffset int64
	LogAppendTime          int64 // or batch.NoTimestamp
	StartOffset            int64
	// Duplicate means that nothing was written, because it had been before.
	Duplicate bool
	// Pending has to be awaited before the batch is acknowledged.
	Pending Pending
}

// Pending is what a batch still lacks. The zero Pending is nothing.
type Pending struct {
	partition    *Partition
	role         *role
	offset       int64
	sync, commit bool
}

// Append checks a producer's batch, changing it in place, and writes it.
func (p *Partition) Append(data []byte, terms Terms) (Receipt, error) {
	if err := p.checkLeads(p.role.Load(), seglog.NoEpoch); err != nil {
		return Receipt{}, err
	}
	config := p.config()
	b, err := p.set.inspector.Admit(data, batch.Rules{
		MaxBytes: config.MaxMessageBytes, AllowZstd: terms.AllowZstd, NeedKeys: config.Compact,
		Recompress: config.Compression != settings.ProducerCompression, Codec: batch.Codec(config.Compression),
		LogAppendTime: config.LogAppendTime, NowMillis: terms.NowMillis,
		MaxBeforeMillis: config.MaxBeforeMillis, MaxAfterMillis: config.MaxAfterMillis,
	})
	if err != nil {
		return Receipt{}, err
	}
	if b.Size() > max(config.SegmentBytes, kafkaMinSegmentBytes) {
		return Receipt{}, refusal.New(kerr.RecordListTooLarge, "the batch has %d bytes, and segment.bytes is %d", b.Size(), config.SegmentBytes)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.appendLocked(b, p.role.Load(), terms)
}

// appendLocked writes a good batch, if r is the role of a leader and still the current one. It needs mu.
func (p *Partition) appendLocked(b batch.Batch, r *role, terms Terms) (Receipt, error) {
	guard := terms.Guard
	switch err := p.checkLeads(r, seglog.NoEpoch); {
	case err != nil:
		return Receipt{}, err
	case p.handingOver > 0, r != p.role.Load(), guard.role != nil && guard.role != r:
		return Receipt{}, kerr.NotLeaderForPartition
	case terms.AllInSync && !p.leader.Enough():
		return Receipt{}, refusal.New(kerr.NotEnoughReplicas, "only %d replicas are in sync, fewer than min.insync.replicas", len(p.state.InSync))
	}
	appended, err := p.log.Append(b, r.epoch, producer.Terms{
		EpochPerTransaction: terms.SecondProtocol, Verified: guard.role != nil, VerifiedFrom: guard.end,
	}, terms.NowMillis)
	if err != nil {
		return Receipt{}, p.explainLocked(err)
	}
	receipt := Receipt{
		BaseOffset: appended.BaseOffset, NextOffset: appended.NextOffset, Duplicate: appended.Duplicate,
		LogAppendTime: batch.NoTimestamp, StartOffset: p.log.StartOffset(),
	}
	if p.config().LogAppendTime {
		receipt.LogAppendTime = appended.MaxTimestamp
	}
	if !appended.Duplicate {
		p.recordsIn += int64(b.RecordCount())
		p.bytesIn += b.Size()
		p.hiddenBytes += b.Size()
		p.wakeFeeds()
		p.advanceHighWatermark()
	}
	p.tidyIfGrown()
	// A duplicate waits too, since its original may not be safe yet.
	sync := p.syncAsConfigured(appended.NextOffset)
	if commit := terms.AllInSync && p.highWatermark.Load() < appended.NextOffset; sync || commit {
		receipt.Pending = Pending{p, r, appended.NextOffset, sync, commit}
	}
	return receipt, nil
}

// Appended counts what the replica has appended as a leader since its node started.
func (p *Partition) Appended() (records, bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.recordsIn, p.bytesIn
}

// Size returns the bytes in the log's segments.
func (p *Partition) Size() int64 { return p.log.Size() }

// None reports whether the batch can be acknowledged at once.
func (w Pending) None() bool { return w.partition == nil }

// Replicating reports whether the wait is for other replicas, and not only for this disk.
func (w Pending) Replicating() bool { return w.commit && w.role.replicated }

// Await returns nil once the batch may be acknowledged. After an error it may or may not stay in the log.
func (w Pending) Await(ctx context.Context, deadline time.Time) error {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	p := w.partition
	return p.await(ctx, w.role, func() (bool, error) {
		// A checkpoint may have done the sync, and it moves no watermark.
		p.advanceHighWatermark()
		committed := !w.commit || p.highWatermark.Load() >= w.offset
		if !committed && !p.leader.Enough() {
			return true, kerr.NotEnoughReplicasAfterAppend
		}
		return committed && (!w.sync || p.log.SyncedOffset() >= w.offset), nil
	})
}

// raiseHighWatermark reports whether a transaction has thereby let go of the last stable offset. It needs mu.
func (p *Partition) raiseHighWatermark(offset int64) (released bool) {
	// In this order, whoever sees the new high watermark has missed no move of the last stable offset.
	released = p.log.Settle(offset)
	p.highWatermark.Store(offset)
	return released
}

// advanceHighWatermark has a leader show consumers whatever has become as safe
// as the topic promises. It needs mu.
func (p *Partition) advanceHighWatermark() {
	if p.leader == nil {
		return
	}
	own := p.log.EndOffset()
	if p.config().FlushMessages == 1 {
		own = p.log.SyncedOffset()
	}
	safe := p.leader.Committable(own)
	before := p.highWatermark.Load()
	if safe <= before {
		return
	}
	released := p.raiseHighWatermark(safe)
	p.announce()
	if released || before < p.role.Load().epochStart {
		// Nobody counted the bytes that a transaction held back, or those of earlier epochs.
		p.wakeWatchers()
	}
	for _, w := range p.watches {
		w.credit(p.hiddenBytes)
	}
	if safe == p.log.EndOffset() {
		p.hiddenBytes = 0
	}
}
