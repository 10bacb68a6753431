// Package isr owns a leader's view of its followers: how far the high watermark
// may go, and when to ask the controller for another in-sync set. It is a state
// machine without I/O or clock, and never changes the set itself.
package isr

import (
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

// unknown is the offset of a follower that has not fetched in this leader epoch.
const unknown = -1

type follower struct {
	// life is the one that last fetched.
	life       controller.Life
	start, end int64
	// goal was the leader's end at goalSet. A follower that takes too long to reach it lags.
	goal    int64
	goalSet time.Time
}

// Leader lasts for one leader epoch.
type Leader struct {
	id     controller.PartitionID
	quorum int
	maxLag time.Duration
	// epochStart is where the log ended when the epoch began. The last leader
	// may have committed up to there, whatever the high watermark here says.
	epochStart int64
	deleted    int64
	followers  []follower

	state controller.Partition
	// pending has been asked of the controller, and may or may not have been granted.
	pending *controller.InSyncChange
}

// NewLeader begins an epoch for the leader that state names.
func NewLeader(id controller.PartitionID, state controller.Partition, quorum int, maxLag time.Duration, end int64, now time.Time) *Leader {
	l := &Leader{id: id, quorum: quorum, maxLag: maxLag, epochStart: end, state: state}
	for _, replica := range state.Replicas {
		if replica != state.Leader {
			l.followers = append(l.followers, follower{
				life: controller.Life{ID: replica}, start: unknown, end: unknown, goal: end, goalSet: now,
			})
		}
	}
	return l
}

// Update takes the partition's new state, in the same epoch. That settles what was pending.
func (l *Leader) Update(state controller.Partition) {
	if state.Version != l.state.Version {
		l.state, l.pending = state, nil
	}
}

// SetQuorum takes the topic's new minimum. Nothing may be committed between
// this and the Update from the same metadata: a lower minimum with an older
// in-sync set could leave behind a replica that the controller still trusts.
func (l *Leader) SetQuorum(quorum int) { l.quorum = quorum }

// Pending returns the change that the controller has to be asked for, until it answers.
func (l *Leader) Pending() *controller.InSyncChange { return l.pending }

// Answered says that the controller has decided on a change, and that Update
// has had the outcome. If it is still pending, it was refused.
func (l *Leader) Answered(change *controller.InSyncChange) {
	if l.pending == change {
		l.pending = nil
	}
}

// Enough reports whether the in-sync set is large enough to commit anything.
func (l *Leader) Enough() bool { return len(l.state.InSync) >= l.quorum }

func (l *Leader) inSync(f *follower) bool { return slices.Contains(l.state.InSync, f.life.ID) }

// counts covers every follower that the controller could elect, whether or not
// it has granted the pending change.
func (l *Leader) counts(f *follower) bool {
	return l.inSync(f) ||
		l.pending != nil && slices.ContainsFunc(l.pending.Add, func(added controller.Life) bool { return added.ID == f.life.ID })
}

// Committable returns the offset below which everything is committed, given how
// much the leader itself holds safely. It can be below the high watermark.
func (l *Leader) Committable(own int64) int64 {
	if !l.Enough() {
		return unknown
	}
	for i := range l.followers {
		if f := &l.followers[i]; l.counts(f) {
			own = min(own, f.end)
		}
	}
	return own
}

// Trimmed returns the lowest start offset among the replicas that could be elected.
func (l *Leader) Trimmed(own int64) int64 {
	for i := range l.followers {
		if f := &l.followers[i]; l.counts(f) {
			own = min(own, f.start)
		}
	}
	return own
}

// Holds reports whether a follower has everything below offset.
func (l *Leader) Holds(replica int32, offset int64) bool {
	f := l.find(replica)
	return f != nil && f.end >= offset
}

func (l *Leader) find(replica int32) *follower {
	for i := range l.followers {
		if l.followers[i].life.ID == replica {
			return &l.followers[i]
		}
	}
	return nil
}

// Fetched notes that a follower holds the leader's log from start to end. The
// caller has made sure that it has not diverged.
func (l *Leader) Fetched(life controller.Life, start, end int64) {
	switch f := l.find(life.ID); {
	case f == nil || life.Epoch < f.life.Epoch:
	case life == f.life:
		// A fetch on an abandoned connection can arrive after a newer one, which is not repeated.
		f.start, f.end = max(f.start, start), max(f.end, end)
	default:
		f.life, f.start, f.end = life, start, end
	}
}

// Deleted keeps a follower from joining while it still has records below
// offset, which it would bring back if it were elected.
func (l *Leader) Deleted(offset int64) { l.deleted = max(l.deleted, offset) }

// Log is where the leader's own log stands.
type Log struct{ HighWatermark, End int64 }

// Full reports whether every replica is in sync, so that no fetch can change the set.
func (l *Leader) Full() bool { return len(l.state.InSync) == len(l.state.Replicas) }

// Review makes a change pending if the in-sync set no longer fits the followers,
// and reports whether it did. Live says whether a life is its broker's present one, and unfenced.
func (l *Leader) Review(log Log, live func(controller.Life) bool, now time.Time) bool {
	var remove []int32
	var add []controller.Life
	for i := range l.followers {
		f := &l.followers[i]
		if f.end >= f.goal {
			f.goal, f.goalSet = log.End, now
		}
		switch lags := now.Sub(f.goalSet) > l.maxLag; {
		case l.inSync(f):
			if lags {
				remove = append(remove, f.life.ID)
			}
		case lags || f.end < max(log.HighWatermark, l.epochStart) || f.start < l.deleted:
		case live(f.life) && !slices.Contains(l.state.Offline, f.life.ID):
			add = append(add, f.life)
		}
	}
	if l.pending != nil || len(remove)+len(add) == 0 {
		return false
	}
	l.pending = &controller.InSyncChange{PartitionID: l.id, Version: l.state.Version, Remove: remove, Add: add}
	return true
}

// Excuse restarts the followers' time to catch up, after the leader itself has stood still.
func (l *Leader) Excuse(now time.Time) {
	for i := range l.followers {
		if f := &l.followers[i]; l.inSync(f) {
			f.goalSet = now
		}
	}
}
