// Package partition owns the partitions that a node holds: what may be written
// to them, what consumers may see of them, who is waiting on them, and when
// their logs are synced and trimmed.
package partition

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/seglog"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// Partition is one partition that this node leads. It is safe for concurrent use.
type Partition struct {
	set         *Set
	config      *settings.Topic
	log         *seglog.Log
	leaderEpoch int32

	// Written under mu, and read without it, so that polling idle partitions is cheap.
	highWatermark atomic.Int64
	down          atomic.Pointer[error]

	mu          sync.Mutex // taken before the log's locks; never held across a sync
	watches     []*Watcher
	hiddenBytes int64 // at least the bytes above the high watermark
	syncWanted  int64 // the offset that the syncing goroutine has to reach
	syncing     bool
	syncEnded   chan struct{} // closed after the next sync; nil if nobody waits
	syncTimer   *time.Timer   // running if flush.ms has a sync scheduled
	tidyWanted  bool
}

// LeaderEpoch returns the epoch in which this node leads the partition.
func (p *Partition) LeaderEpoch() int32 { return p.leaderEpoch }

// Err returns why the partition is out of service, or nil.
func (p *Partition) Err() error {
	if down := p.down.Load(); down != nil {
		return *down
	}
	return nil
}

// checkEpoch refuses a client whose idea of the leader differs from ours. A
// negative epoch means that the client has none.
func (p *Partition) checkEpoch(clientEpoch int32) error {
	switch {
	case clientEpoch < 0 || clientEpoch == p.leaderEpoch:
		return p.Err()
	case clientEpoch < p.leaderEpoch:
		return kerr.FencedLeaderEpoch
	default:
		return kerr.UnknownLeaderEpoch
	}
}

// kafkaMinSegmentBytes is the smallest segment that Kafka allows. Ours can be
// smaller, and that must not refuse a batch that any Kafka topic has room for.
const kafkaMinSegmentBytes = 1 << 20

// Receipt describes a batch that is in the log.
type Receipt struct {
	BaseOffset    int64
	LogAppendTime int64 // or batch.NoTimestamp
	StartOffset   int64
	// SyncOffset, unless 0, has to be passed to AwaitSync before the batch is acknowledged.
	SyncOffset int64
}

// Append checks a producer's batch, changing it in place, and writes it.
func (p *Partition) Append(data []byte, allowZstd bool, nowMillis int64) (Receipt, error) {
	b, err := p.set.inspector.Admit(data, batch.Rules{
		MaxBytes: p.config.MaxMessageBytes, AllowZstd: allowZstd, LogAppendTime: p.config.LogAppendTime,
		NowMillis: nowMillis, MaxBeforeMillis: p.config.MaxBeforeMillis, MaxAfterMillis: p.config.MaxAfterMillis,
	})
	if err != nil {
		return Receipt{}, err
	}
	if b.Size() > max(p.config.SegmentBytes, kafkaMinSegmentBytes) {
		return Receipt{}, refusal.New(kerr.RecordListTooLarge, "the batch has %d bytes, and segment.bytes is %d", b.Size(), p.config.SegmentBytes)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.Err(); err != nil {
		return Receipt{}, err
	}
	appended, err := p.log.Append(b, p.leaderEpoch, nowMillis)
	if err != nil {
		return Receipt{}, p.explainLocked(err)
	}
	receipt := Receipt{BaseOffset: appended.BaseOffset, LogAppendTime: batch.NoTimestamp, StartOffset: p.log.StartOffset()}
	if p.config.LogAppendTime {
		receipt.LogAppendTime = appended.MaxTimestamp
	}
	// A duplicate waits too, since its original may not be synced yet.
	if appended.NextOffset-p.log.SyncedOffset() >= p.config.FlushMessages {
		receipt.SyncOffset = appended.NextOffset
		p.requestSync(appended.NextOffset)
	} else {
		p.scheduleSync()
	}
	if !appended.Duplicate {
		p.hiddenBytes += b.Size()
		p.advanceHighWatermark()
	}
	if appended.Rolled {
		p.requestTidy()
	}
	return receipt, nil
}

// advanceHighWatermark shows consumers whatever has become as safe as the topic
// promises. With one replica, only its own disk can hold that back. It needs mu.
func (p *Partition) advanceHighWatermark() {
	safe := p.log.EndOffset()
	if p.config.FlushMessages == 1 {
		safe = p.log.SyncedOffset()
	}
	if safe <= p.highWatermark.Load() {
		return
	}
	p.highWatermark.Store(safe)
	for _, w := range p.watches {
		w.credit(p.hiddenBytes)
	}
	if safe == p.log.EndOffset() {
		p.hiddenBytes = 0
	}
}

// explainLocked turns an error of the log into one for clients, and follows the
// log out of service if that is where the error took it.
func (p *Partition) explainLocked(err error) error {
	if _, isRefusal := errors.AsType[*kerr.Error](err); isRefusal {
		return err
	}
	if cause := p.log.Err(); cause != nil {
		p.takeDown(refusal.New(kerr.KafkaStorageError, "%v", cause))
		return p.Err()
	}
	p.set.options.Logger.Warn("a storage operation failed", "cause", err)
	return refusal.New(kerr.KafkaStorageError, "%v", err)
}

func (p *Partition) explain(err error) error {
	if err == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.explainLocked(err)
}

// takeDown ends service and every wait. It needs mu.
func (p *Partition) takeDown(reason error) {
	p.down.CompareAndSwap(nil, &reason)
	if p.syncTimer != nil {
		p.syncTimer.Stop()
	}
	p.announceSync()
	for _, w := range p.watches {
		w.wake()
	}
}

// retire takes the partition down ahead of closing its log. No background work starts after it.
func (p *Partition) retire(reason error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.takeDown(reason)
}
