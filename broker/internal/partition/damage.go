package partition

import (
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// damage is a replica's way from finding its log damaged to filling it anew. It stops
// fetching, and has the controller begin an epoch that does not count on it. Only then may
// it drop its records: no leader of that epoch has heard that it holds any.
type damage struct {
	foundInEpoch int32
	mending      bool
}

// noteDamage needs mu.
func (p *Partition) noteDamage(cause error) {
	if p.damage != nil {
		return
	}
	p.set.options.Logger.Error("a log is damaged, and will be filled anew if another replica is in sync", "log", p.dir(), "cause", cause)
	p.damage = &damage{foundInEpoch: p.role.Load().epoch}
	p.tellLeader()
	p.mend()
}

// relieved reports whether nobody counts on a damaged replica's records. It needs mu.
func (p *Partition) relieved() bool {
	return p.state.LeaderEpoch > p.damage.foundInEpoch && p.state.Leader != controller.NoLeader && !p.state.Trusts(p.set.self.ID)
}

// wantsRelief needs mu.
func (p *Partition) wantsRelief() bool {
	return p.damage != nil && !p.relieved() && p.state.CanSpare(p.set.self.ID)
}

// mend takes a damaged replica's next step, if it can. It needs mu.
func (p *Partition) mend() {
	switch {
	case p.damage == nil || p.damage.mending || p.Err() != nil || p.role.Load() == noRole:
	case p.wantsRelief():
		p.set.wantDecision()
	case p.relieved():
		p.damage.mending = true
		p.set.background.Go(p.setAside)
	}
}

func (p *Partition) setAside() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.damage.mending = false; p.Err() != nil || !p.relieved() {
		p.mend()
		return
	}
	p.set.options.Logger.Warn("setting a damaged log aside, to fetch it again", "log", p.dir())
	p.syncWanted = 0
	if err := p.log.SetAside(); err != nil {
		_ = p.explainLocked(err) // logs it, and takes the partition down if need be
		return
	}
	p.highWatermark.Store(p.log.EndOffset())
	p.damage = nil
	p.wakeWatchers()
	p.tellLeader()
}

// dropSetAside frees the disk of damaged files once the replica is whole again, since it has checked all that it fetched.
func (p *Partition) dropSetAside() {
	if !p.log.HasSetAside() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.damage == nil && p.Err() == nil && slices.Contains(p.state.InSync, p.set.self.ID) {
		p.log.DropSetAside()
	}
}

// TakeDoubt reports whether a follower has refused its leader's records since the last call.
func (p *Partition) TakeDoubt() bool { return p.doubts.Load() && p.doubts.Swap(false) }

// Doubt has the leader check the records that its follower has refused.
func (f *Feed) Doubt(offset int64) {
	_, _, err := f.partition.log.Scrub(offset)
	_ = f.partition.explain(err)
}

// scrubPeriodically begins at once, since recovery has read only the logs' tails.
func (s *Set) scrubPeriodically() {
	for more := true; more; more = s.rest(settings.Millis(s.options.Settings.ScrubMillis)) {
		for _, p := range s.All() {
			p.scrub()
		}
	}
}

func (p *Partition) scrub() {
	perSecond := p.set.options.Settings.ScrubBytesPerSecond
	for offset, end := int64(0), p.log.EndOffset(); offset < min(end, p.log.EndOffset()) && p.Err() == nil; {
		next, bytes, err := p.log.Scrub(offset)
		if p.Err() != nil || p.explain(err) != nil || !p.set.rest(time.Duration(bytes)*time.Second/time.Duration(perSecond)) {
			return
		}
		offset = next
	}
}

// rest reports false if the set closed meanwhile.
func (s *Set) rest(d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-s.closing:
		return false
	case <-timer.C:
		return true
	}
}
