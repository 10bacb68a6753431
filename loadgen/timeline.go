package loadgen

import (
	"context"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
)

const (
	minInterval  = 250 * time.Millisecond
	maxIntervals = 600
)

// timeline empties the meter at intervals, into the run's totals, its
// intervals and the latency log.
type timeline struct {
	clock *clock
	meter meter
	log   *latencyLog

	spare  latencies
	merged latencies
	totals histograms
	from   time.Duration
	before tally

	mu        sync.Mutex
	intervals []result.Interval
}

func newTimeline(c *clock, m meter, log *latencyLog) *timeline {
	return &timeline{clock: c, meter: m, log: log, spare: newLatencies(), merged: newLatencies(), totals: newHistograms()}
}

// run ends with a last, shorter interval, which takes whatever is left.
func (t *timeline) run(ctx context.Context) {
	planned := t.clock.loadEnd()
	for running := true; running; {
		// Intervals lengthen if the drain outlasts the load, which bounds their number.
		step := (max(planned, t.from)/maxIntervals + minInterval - 1).Truncate(minInterval)
		step = max(step, minInterval)
		running = pause(ctx, (t.from+step/2).Truncate(step)+step-t.clock.now())
		t.sample()
	}
}

func (t *timeline) sample() {
	var now tally
	to := t.clock.now()
	for _, shard := range t.meter {
		full, tally := shard.swap(t.spare)
		now.add(tally)
		t.merged.warm.merge(full.warm)
		t.merged.measured.merge(full.measured)
		full.warm.reset()
		full.measured.reset()
		t.spare = full
	}
	t.totals.merge(t.merged.measured)
	t.log.write(t.from, to, t.merged.measured)

	all := t.merged.measured
	all.merge(t.merged.warm)
	interval := result.Interval{
		StartS: t.from.Seconds(), EndS: to.Seconds(),
		Sent: now.sent - t.before.sent, Acked: now.acked - t.before.acked,
		Errors: now.failed - t.before.failed, Received: now.received - t.before.received,
		Publish: spreadOf(all[publish]), EndToEnd: spreadOf(all[endToEnd]), GeneratorLag: spreadOf(all[generatorLag]),
	}
	t.merged.warm.reset()
	all.reset()
	t.from, t.before = to, now

	t.mu.Lock()
	defer t.mu.Unlock()
	t.intervals = append(t.intervals, interval)
}

func (t *timeline) latest() result.Interval {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.intervals) == 0 {
		return result.Interval{}
	}
	return t.intervals[len(t.intervals)-1]
}
