// Package partition owns the replicas that a node holds: whether each leads or
// follows, what may be written to it, what consumers may see of it, who is
// waiting on it, and when its log is synced and trimmed.
package partition

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/isr"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/seglog"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// Partition is this node's replica of a partition. It is safe for concurrent use.
type Partition struct {
	ID  controller.PartitionID
	set *Set
	// topicConfig is shared by the replicas of a topic. Read it with config.
	topicConfig *atomic.Pointer[settings.Topic]
	log         *seglog.Log

	// Written under mu, and read without it, so that polling idle partitions is cheap.
	role          atomic.Pointer[role]
	highWatermark atomic.Int64
	leaderStart   atomic.Int64 // a follower's leader's start offset
	copiedTo      atomic.Int64 // see Update
	down          atomic.Pointer[error]

	mu          sync.Mutex // taken before the log's locks; held across a sync only to truncate
	state       controller.Partition
	leader      *isr.Leader // nil unless this replica leads
	handingOver int         // how many hand-overs keep writes out
	watches     []*watch
	feeds       []*Feed
	hiddenBytes int64         // at least the bytes above the high watermark
	changed     chan struct{} // closed at the next progress; nil if nobody waits
	syncWanted  int64         // the offset that the syncing goroutine has to reach
	syncing     bool
	syncTimer   *time.Timer // running if flush.ms has a sync scheduled
	tidyWanted  bool
	damage      *damage // nil unless the log is known to be damaged
	refillsIn   *role   // in which it set its log aside, until it is whole again
	// doubts is set by a follower that has refused its leader's records, until it has said so.
	doubts atomic.Bool

	recordsIn, bytesIn int64
}

// role is what a replica is during one leader epoch. It is replaced, never
// changed, so whoever still has the current one knows that nothing came between.
type role struct {
	epoch  int32
	leader int32
	leads  bool
	// replicated means that there are other replicas, in sync or not.
	replicated bool
	// epochStart is where a leader's log ended when it took over.
	epochStart int64
}

// noRole is a replica's role until its node has registered.
var noRole = &role{epoch: seglog.NoEpoch, leader: controller.NoLeader}

// config returns the topic's settings, which may differ from one call to the next.
func (p *Partition) config() *settings.Topic { return p.topicConfig.Load() }

// assume takes the partition's state from the metadata.
func (p *Partition) assume(state controller.Partition, quorum int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state = state
	before := p.role.Load()
	if state.LeaderEpoch != before.epoch {
		r := &role{epoch: state.LeaderEpoch, leader: state.Leader, leads: state.Leader == p.set.self.ID, replicated: len(state.Replicas) > 1}
		p.leader, p.feeds = nil, nil
		p.copiedTo.Store(0)
		if r.leads {
			r.epochStart = p.log.EndOffset()
			maxLag := settings.Millis(p.set.options.Settings.ReplicaLagMillis)
			p.leader = isr.NewLeader(p.ID, state, quorum, maxLag, r.epochStart, time.Now())
			p.leader.Deleted(p.log.StartOffset())
			p.countCopies()
		}
		p.role.Store(r)
		p.leaderStart.Store(0)
		p.wakeWatchers()
		p.set.moved(p, before.leader)
		p.tellLeader()
	} else if p.leader != nil {
		p.leader.SetQuorum(quorum)
		p.leader.Update(state)
	}
	p.advanceHighWatermark()
	p.announce()
	if state.WantsReport(p.set.self.ID) {
		p.set.wantDecision()
	}
	p.askForRelief()
}

// Err returns why the replica is out of service, or nil.
func (p *Partition) Err() error {
	if down := p.down.Load(); down != nil {
		return *down
	}
	return nil
}

// checkLeads refuses a client whose idea of the leader differs from ours. A
// negative epoch means that the client has none.
func (p *Partition) checkLeads(r *role, clientEpoch int32) error {
	switch {
	case p.Err() != nil:
		return p.Err()
	case clientEpoch > r.epoch:
		return kerr.UnknownLeaderEpoch
	case clientEpoch >= 0 && clientEpoch < r.epoch:
		return kerr.FencedLeaderEpoch
	case !r.leads:
		return kerr.NotLeaderForPartition
	}
	return nil
}

// await calls done, under mu, after each progress, for as long as the replica leads in role r.
func (p *Partition) await(ctx context.Context, r *role, done func() (bool, error)) error {
	for {
		changed, err := p.nextChange(r, done)
		if changed == nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return kerr.RequestTimedOut
		}
	}
}

// nextChange returns nil if there is nothing more to wait for.
func (p *Partition) nextChange(r *role, done func() (bool, error)) (<-chan struct{}, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.role.Load() != r {
		// What was awaited may be dropped, and its offsets given to other records.
		return nil, kerr.NotLeaderForPartition
	}
	if finished, err := done(); finished {
		return nil, err
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	return p.changed, nil
}

// announce wakes whoever awaits. It needs mu.
func (p *Partition) announce() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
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
		p.set.wantDecision()
		if vfs.IsFull(cause) && p.set.options.OutOfRoom != nil {
			p.set.options.OutOfRoom()
		}
		return p.Err()
	}
	if errors.Is(err, batch.ErrDamaged) {
		p.noteDamage(err)
		return refusal.New(kerr.KafkaStorageError, "%v", err)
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
	p.announce()
	p.wakeWatchers()
	p.tellLeader()
}

// retire takes the partition down ahead of closing its log. No background work starts after it.
func (p *Partition) retire(reason error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.takeDown(reason)
}
