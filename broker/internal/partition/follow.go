package partition

import (
	"errors"
	"fmt"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/seglog"
)

// tellLeader has a follower's position sent again. It needs mu.
func (p *Partition) tellLeader() {
	if r := p.role.Load(); !r.leads {
		p.set.moved(p, r.leader)
	}
}

func (p *Partition) position(r *role) Position {
	lastEpoch, end := p.log.Tip()
	return Position{LeaderEpoch: r.epoch, LastEpoch: lastEpoch, Start: p.log.StartOffset(), End: end}
}

// Position returns where this replica stands, if it follows that leader. It is
// not ready while it owes a sync, since the leader would count on those records.
func (p *Partition) Position(leader int32) (at Position, follows, ready bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.role.Load()
	if r.leads || r.leader != leader || leader == controller.NoLeader || p.Err() != nil {
		return at, false, false
	}
	if p.damage != nil {
		return question(r), p.relieved(), p.relieved()
	}
	at = p.position(r)
	if p.owesSync(at.End) {
		p.requestSync(at.End)
		return at, true, false
	}
	return at, true, true
}

// Follow applies an update from a leader, with its records. An error means that
// the replica has not moved, and will not until it fetches again.
func (p *Partition) Follow(leader int32, u Update, records []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.role.Load()
	if p.damage != nil && p.relieved() && r.leader == leader && u.To == question(r) && p.Err() == nil {
		return p.setAside(r)
	}
	at := p.position(r)
	at.Start = u.To.Start // A trim changes nothing about what comes next.
	if r.leads || r.leader != leader || at != u.To || p.Err() != nil || p.damage != nil {
		return nil // The update is stale, which is no fault.
	}
	var err error
	switch {
	case u.Diverged && (u.DivergedEpoch != seglog.NoEpoch || at.End > u.Start):
		err = p.dropDiverged(u)
	case u.Diverged || at.End < u.Start:
		p.set.options.Logger.Info("a follower starts again from its leader's first record", "log", p.dir(), "from", at.End, "to", u.Start)
		err = p.log.Reset(u.Start)
	case len(records) > 0:
		err = p.appendFetched(records, seglog.Source{Epoch: r.epoch, Sparse: u.Sparse})
	}
	if errors.Is(err, batch.ErrDamaged) && !u.Diverged {
		p.doubts.Store(true)
		return fmt.Errorf("node %d sent records for %s that do not continue it: %w", leader, p.dir(), err)
	} else if err != nil {
		return p.explainLocked(err)
	}
	end := p.log.EndOffset()
	p.highWatermark.Store(min(p.highWatermark.Load(), end))
	if !u.Diverged {
		// Only now is it known that the log up to here is the leader's.
		if committed := min(u.HighWatermark, end); committed > p.highWatermark.Load() {
			p.raiseHighWatermark(committed)
			p.wakeWatchers()
		}
		p.copiedTo.Store(u.CopiedTo)
		if p.leaderStart.Store(u.Start); u.Start > p.log.StartOffset() {
			p.requestTidy()
		}
	}
	if u.Diverged || at.End < u.Start {
		p.wakeWatchers()
	}
	if u.Diverged || end != at.End {
		p.tellLeader()
	}
	return nil
}

// dropDiverged may not drop enough: the next fetch then diverges again, an epoch further back.
func (p *Partition) dropDiverged(u Update) error {
	_, ownEnd := p.log.EndOfEpoch(u.DivergedEpoch)
	end, drop, logger := min(u.DivergedEnd, ownEnd), p.log.Truncate, p.set.options.Logger
	if u.DivergedEpoch == seglog.NoEpoch {
		// What lies below the leader's start may have diverged too, and nobody could tell.
		end, drop = u.Start, p.log.Reset
	}
	if end < p.highWatermark.Load() {
		logger.Error("committed records are lost: the new leader does not have them", "log", p.dir(), "from", end, "to", p.highWatermark.Load())
	}
	logger.Info("dropping records that the leader does not have", "log", p.dir(), "from", end, "to", u.To.End)
	p.syncWanted = 0
	return drop(end)
}

func (p *Partition) appendFetched(records []byte, source seglog.Source) error {
	if err := p.log.AppendReplicated(records, source, p.set.nowMillis()); err != nil {
		return err
	}
	p.syncAsConfigured(p.log.EndOffset())
	p.tidyIfGrown()
	return nil
}
