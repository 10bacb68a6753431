package loadgen

import (
	"sync/atomic"
	"time"
)

// clock is the run's one monotonic clock, and its phases.
type clock struct {
	// start is nil until the load begins. What happens before is at time zero.
	start  atomic.Pointer[time.Time]
	warmup time.Duration
	// planned is the end that the workload asks for. Faults may prolong it.
	planned time.Duration
	// end is when the measured phase ends. A stop brings it forward.
	end atomic.Int64
}

func (c *clock) now() time.Duration {
	if start := c.start.Load(); start != nil {
		return time.Since(*start)
	}
	return 0
}

// wall is the time of day at t, without the cost of reading it.
func (c *clock) wall(t time.Duration) time.Time {
	if start := c.start.Load(); start != nil {
		return time.Unix(0, start.UnixNano()+int64(t))
	}
	return time.Time{}
}

func (c *clock) begun() bool            { return c.start.Load() != nil }
func (c *clock) loadEnd() time.Duration { return time.Duration(c.end.Load()) }

func (c *clock) endNow() {
	if now := c.now(); now < c.loadEnd() {
		c.end.Store(int64(now))
	}
}

// measuring reports whether something observed at t counts towards throughput.
func (c *clock) measuring(t time.Duration) bool { return t >= c.warmup && t < c.loadEnd() }
