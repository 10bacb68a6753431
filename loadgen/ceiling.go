package loadgen

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
)

// maxCredit is how much unused allowance may be saved up, for catching up after a stall.
const maxCredit = time.Second

// Ceiling bounds what the producers send, whatever the schedule asks. A zero field is no bound.
type Ceiling struct {
	// Rate is in messages a second.
	Rate float64
	// Bytes is of the keys and values. The load is stopped before it would pass them.
	Bytes int64
}

// governor holds one sender to its share of a rate.
type governor struct {
	// gap is in nanoseconds, as is next, the earliest time of the next send.
	gap, next float64
}

// newGovernor starts with credit for one round of the sender's roles, which the schedule bunches.
func newGovernor(rate float64, s share) governor {
	if rate == 0 {
		return governor{}
	}
	gap := float64(time.Second) / rate * float64(s.total) / float64(s.count)
	return governor{gap: gap, next: -gap * float64(s.count-1)}
}

// admit returns when the next message may go, and counts it.
func (g *governor) admit(now time.Duration) time.Duration {
	at := max(g.next, float64(now-maxCredit))
	g.next = at + g.gap
	return time.Duration(at)
}

// awaitAllowance reports false if the load ends first.
func (s *sender) awaitAllowance(ctx context.Context) bool {
	now := s.clock.now()
	from := now
	for at := s.governor.admit(now); now < at; now = s.clock.now() {
		if s.flushLags(); ctx.Err() != nil {
			return false
		}
		s.alarm.sleep(min(max(at-now, minSleep), maxSleep))
	}
	// What is late for the ceiling's sake is not the generator's fault.
	s.blame.waited(now - from)
	s.capped += now - from
	return true
}

// spend reports false if the bytes would pass the ceiling.
func (b *budget) spend(bytes int) bool {
	if b.limit == 0 || b.spent.Add(int64(bytes)) <= b.limit {
		return true
	}
	b.spent.Add(-int64(bytes))
	b.exhausted.Store(true)
	b.stop()
	return false
}

// budget is shared by the senders, and counts only under a ceiling.
type budget struct {
	limit     int64
	spent     atomic.Int64
	exhausted atomic.Bool
	stop      func()
}

func (g *Generator) ceilingResult() *result.Ceiling {
	c := g.workload.Ceiling
	if c == (Ceiling{}) {
		return nil
	}
	found := &result.Ceiling{Rate: c.Rate, Bytes: c.Bytes, SentBytes: g.budget.spent.Load(), Exhausted: g.budget.exhausted.Load()}
	for _, s := range g.senders {
		found.HeldS += s.capped.Seconds() / float64(len(g.senders))
	}
	return found
}
