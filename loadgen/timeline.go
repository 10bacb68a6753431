package loadgen

import (
	"context"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/retry"
)

const (
	minInterval  = 250 * time.Millisecond
	maxIntervals = 600
)

// timeline empties the meter at intervals, into the run's totals, its
// intervals and the latency log.
type timeline struct {
	clock    *clock
	meter    meter
	log      *latencyLog
	workload *Workload
	schedule *schedule
	// backlogs has one for each subscription.
	backlogs []backlog

	spare     latencies
	merged    latencies
	totals    histograms
	from      time.Duration
	before    tally
	dueBefore int64

	mu        sync.Mutex
	intervals []result.Interval
}

func newTimeline(c *clock, m meter, w *Workload, log *latencyLog) *timeline {
	return &timeline{workload: w, schedule: w.schedule(), clock: c, meter: m, log: log, spare: newLatencies(), merged: newLatencies(), totals: newHistograms()}
}

// run ends with a last, shorter interval, which takes whatever is left.
func (t *timeline) run(ctx context.Context) {
	planned := t.workload.planned()
	for running := true; running; {
		// Intervals lengthen if the drain outlasts the load, which bounds their number.
		step := (max(planned, t.from)/maxIntervals + minInterval - 1).Truncate(minInterval)
		step = max(step, minInterval)
		running = retry.Pause(ctx, (t.from+step/2).Truncate(step)+step-t.clock.now())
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
	backlogs, largest := t.sampleBacklogs()
	t.totals.merge(t.merged.measured)
	t.log.write(t.from, to, t.merged.measured)

	all := t.merged.measured
	all.merge(t.merged.warm)
	due := t.due(now, to)
	interval := result.Interval{
		StartS: t.from.Seconds(), EndS: to.Seconds(),
		Due: due - t.dueBefore, Sent: now.sent - t.before.sent, Acked: now.acked - t.before.acked,
		Errors: now.failed - t.before.failed, Received: now.received - t.before.received,
		Waiting: max(0, due-now.acked-now.failed), Backlog: backlogs, LargestBacklog: largest,
		Publish: spreadOf(all[publish]), EndToEnd: spreadOf(all[endToEnd]), GeneratorLag: spreadOf(all[generatorLag]),
		PublishBins: binsOf(all[publish]), EndToEndBins: binsOf(all[endToEnd]),
	}
	t.merged.warm.reset()
	all.reset()
	t.from, t.before, t.dueBefore = to, now, due

	t.mu.Lock()
	defer t.mu.Unlock()
	t.intervals = append(t.intervals, interval)
}

func (t *timeline) sampleBacklogs() (first []int64, largest int64) {
	for i, b := range t.backlogs {
		size := b.size()
		if largest = max(largest, size); i < maxBacklogs {
			first = append(first, size)
		}
	}
	return first, largest
}

// due counts from the start, and includes the messages that a full buffer keeps from being sent.
func (t *timeline) due(now tally, at time.Duration) int64 {
	if t.schedule != nil {
		return int64(t.schedule.Before(min(at, t.clock.loadEnd())))
	}
	return now.sent
}

func (t *timeline) latest() result.Interval {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.intervals) == 0 {
		return result.Interval{}
	}
	return t.intervals[len(t.intervals)-1]
}
