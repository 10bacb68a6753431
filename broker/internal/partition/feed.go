package partition

import (
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/isr"
	"github.com/brokerlab/brokerlab/broker/internal/seglog"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// Position is a follower's fetch: what it holds, as safely as the topic asks.
type Position struct {
	// LeaderEpoch is the one in which it follows.
	LeaderEpoch int32
	// LastEpoch is that of its last record, or seglog.NoEpoch.
	LastEpoch  int32
	Start, End int64
}

// Update is a leader's answer to a Position.
type Update struct {
	// To is the position that it answers. At any other, it means nothing.
	To                   Position
	Start, HighWatermark int64
	// CopiedTo ends what every replica, in sync or not, is known to have.
	CopiedTo int64
	// Sparse lets the records' offsets have gaps.
	Sparse bool
	// Diverged means that the follower holds records which the leader does not.
	// The last epoch that they may share is DivergedEpoch, which in the leader's
	// log ends at DivergedEnd. If that is seglog.NoEpoch, the leader's log does
	// not go back far enough to vouch for any of the follower's.
	Diverged      bool
	DivergedEpoch int32
	DivergedEnd   int64
}

// Feed is a leader's end of one follower's fetching, for one leader epoch. One
// goroutine uses it at a time.
type Feed struct {
	partition *Partition
	role      *role
	follower  controller.Life
	wake      func()

	// sent is the last update. Until the follower fetches again, it is owed nothing that moves it.
	sent  Update
	asked bool
	// copiedTo ends what the follower is known to share with the leader. It is guarded by the partition's mu.
	copiedTo int64
	// For a damaged follower, the leader's log is being scrubbed, or has been.
	vouching bool
	vouched  atomic.Bool
}

// Feed returns nil unless this replica leads in the given epoch. Wake is called,
// and must not block, whenever Next may have something new.
func (p *Partition) Feed(follower controller.Life, leaderEpoch int32, wake func()) *Feed {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.role.Load()
	if !r.leads || r.epoch != leaderEpoch || !slices.Contains(p.state.Replicas, follower.ID) {
		return nil
	}
	f := &Feed{partition: p, role: r, follower: follower, wake: wake}
	p.feeds = append(p.feeds, f)
	return f
}

// wakeFeeds needs mu.
func (p *Partition) wakeFeeds() {
	for _, f := range p.feeds {
		f.wake()
	}
}

// Close ends the wake-ups.
func (f *Feed) Close() {
	p := f.partition
	p.mu.Lock()
	defer p.mu.Unlock()
	p.feeds = slices.DeleteFunc(p.feeds, func(other *Feed) bool { return other == f })
	if p.role.Load() == f.role {
		p.countCopies()
	}
}

// countCopies takes a follower that is not fetching to have nothing. It needs mu and a leader.
func (p *Partition) countCopies() {
	all := int64(math.MaxInt64)
	for _, id := range p.state.Replicas {
		if id == p.set.self.ID {
			continue
		}
		var copiedTo int64
		for _, f := range p.feeds {
			if f.follower.ID == id {
				copiedTo = f.copiedTo // The newest feed is the last.
			}
		}
		all = min(all, copiedTo)
	}
	p.copiedTo.Store(all)
}

// Fetch takes the follower's position, in the feed's epoch, and reports whether
// Next may have an answer already.
func (f *Feed) Fetch(at Position) (answerable bool) {
	p := f.partition
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.role.Load() != f.role || p.Err() != nil {
		return false
	}
	f.asked = true
	f.sent.To = at
	if at.End == asksToVouch {
		f.vouch()
		return f.vouched.Load()
	}
	f.sent.DivergedEpoch, f.sent.DivergedEnd = seglog.NoEpoch, p.log.EndOffset()
	if shared, found := p.log.LastEpochUpTo(at.LastEpoch); found {
		f.sent.DivergedEpoch, f.sent.DivergedEnd = shared.Epoch, shared.End
	}
	// Offsets that hold other records than the leader's are no progress.
	if f.sent.Diverged = f.sent.DivergedEpoch != at.LastEpoch || f.sent.DivergedEnd < at.End; f.sent.Diverged {
		return true
	}
	p.leader.Fetched(f.follower, at.Start, at.End)
	f.copiedTo = at.End
	p.countCopies()
	if !p.leader.Full() {
		p.review(time.Now())
	}
	p.advanceHighWatermark()
	p.announce()
	return at.End < p.log.EndOffset() || at.Start < p.log.StartOffset()
}

// review needs mu and a leader.
func (p *Partition) review(now time.Time) {
	if p.leader.Review(isr.Log{HighWatermark: p.highWatermark.Load(), End: p.log.EndOffset()}, p.set.live, now) {
		p.set.wantDecision()
	}
}

// Next returns the follower's next update, if there is one, with at least one
// batch if there are any. A newer high watermark or CopiedTo alone makes an update
// only if idle is set, since a follower needs it no sooner than it is elected. The
// caller releases the span.
func (f *Feed) Next(maxBytes int64, idle bool) (u Update, records vfs.Span, found bool) {
	p := f.partition
	if p.role.Load() != f.role || p.Err() != nil {
		return u, records, false
	}
	u = f.sent
	bounds := p.Bounds()
	u.Start, u.HighWatermark, u.CopiedTo = bounds.Start, bounds.HighWatermark, p.copiedTo.Load()
	switch {
	case !f.asked, u.To.End == asksToVouch && !f.vouched.Load():
		return u, records, false
	case u.Diverged || u.To.End < u.Start:
		f.asked = false
	case u.To.End < p.log.EndOffset():
		slice, err := p.log.Read(seglog.Query{Offset: u.To.End, Limit: math.MaxInt64, MaxBytes: maxBytes, AtLeastOne: true})
		if p.explain(err) != nil || p.role.Load() != f.role {
			// After a trim that came between, there is another wake-up.
			slice.Span.Release()
			return u, records, false
		}
		records, u.Sparse, f.asked = slice.Span, slice.Sparse, false
	case u.Start == f.sent.Start && (!idle || u.HighWatermark == f.sent.HighWatermark && u.CopiedTo == f.sent.CopiedTo):
		return u, records, false
	}
	if f.sent = u; u.Diverged {
		// The follower takes neither from such an update, so it is still owed them.
		f.sent.Start, f.sent.HighWatermark = 0, 0
	}
	return u, records, true
}
