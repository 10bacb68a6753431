package partition

import (
	"math"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/seglog"
)

// A replica that finds its log damaged takes three steps. It stops fetching, and has the
// controller begin an epoch that does not count on it: no leader of that epoch has heard that
// it holds anything. It asks that leader to scrub its own log. Only when the leader vouches
// for that does it set its records aside, and fetch them again.
type damage struct{ foundInEpoch int32 }

// asksToVouch, as a Position's end, is that question.
const asksToVouch = -1

// noteDamage needs mu.
func (p *Partition) noteDamage(cause error) {
	if p.damage != nil {
		return
	}
	p.set.options.Logger.Error("a log is damaged, and will be filled anew if another replica is in sync", "log", p.dir(), "cause", cause)
	p.damage = &damage{foundInEpoch: p.role.Load().epoch}
	p.tellLeader()
	p.askForRelief()
}

// relieved reports whether nobody counts on a damaged replica's records. It needs mu.
func (p *Partition) relieved() bool {
	return p.state.LeaderEpoch > p.damage.foundInEpoch && p.state.Leader != controller.NoLeader && !p.state.Trusts(p.set.self.ID)
}

// wantsRelief needs mu.
func (p *Partition) wantsRelief() bool {
	return p.damage != nil && !p.relieved() && p.state.CanSpare(p.set.self.ID)
}

// askForRelief needs mu.
func (p *Partition) askForRelief() {
	if p.wantsRelief() {
		p.set.wantDecision()
	}
}

func question(r *role) Position {
	return Position{LeaderEpoch: r.epoch, LastEpoch: seglog.NoEpoch, End: asksToVouch}
}

// vouch has a leader scrub its log, and answer the followers that wait for that. It needs mu.
func (f *Feed) vouch() {
	p := f.partition
	if f.vouching {
		return
	}
	f.vouching = true
	p.set.background.Go(func() {
		for f.worthVouching() {
			if p.scrub() {
				f.vouched.Store(true)
				f.wake()
				return
			}
			if !p.set.rest(time.Second) {
				return
			}
		}
	})
}

func (f *Feed) worthVouching() bool {
	p := f.partition
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.damage == nil && p.Err() == nil && slices.Contains(p.feeds, f)
}

// setAside needs mu.
func (p *Partition) setAside(r *role) error {
	p.set.options.Logger.Warn("setting a damaged log aside, to fetch it again", "log", p.dir())
	p.syncWanted = 0
	if err := p.log.SetAside(); err != nil {
		return p.explainLocked(err)
	}
	p.highWatermark.Store(p.log.EndOffset())
	p.damage, p.refillsIn = nil, r
	p.wakeWatchers()
	p.tellLeader()
	return nil
}

// dropSetAside frees the disk of the damaged segments that have been fetched again. After
// a change of leader or a restart they stay, since they may hold what nobody else does.
func (p *Partition) dropSetAside() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refillsIn != p.role.Load() || p.Err() != nil {
		return
	}
	below := p.log.EndOffset()
	if slices.Contains(p.state.InSync, p.set.self.ID) {
		below, p.refillsIn = math.MaxInt64, nil
	}
	p.log.DropSetAside(below)
}

// TakeDoubt reports whether a follower has refused its leader's records since the last call.
func (p *Partition) TakeDoubt() bool { return p.doubts.Load() && p.doubts.Swap(false) }

// Doubt has the leader check the records that its follower has refused.
func (f *Feed) Doubt(offset int64) {
	_, _, err := f.partition.log.Scrub(offset)
	_ = f.partition.explain(err)
}
