package scenario

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/internal/host"
	"github.com/brokerlab/brokerlab/loadgen"
)

const (
	minUsageInterval  = 250 * time.Millisecond
	maxUsageIntervals = 600
)

// reading is what everything had used by one moment of the load.
type reading struct {
	at    time.Duration
	acked int64
	nodes []testbed.Usage
	// generator is in the form of a node's.
	generator testbed.Usage
	gcCycles  int64
	gcPause   time.Duration
	// machine is zero where the system does not tell.
	machine host.Ticks
}

// readUsage takes readings at intervals and at both ends of the measured phase, until the load has drained.
func (r *run) readUsage(ctx context.Context, g *loadgen.Generator) (readings []reading) {
	warmup, planned := r.workload.Warmup, r.workload.Warmup+r.workload.Duration
	stopped := g.Stopped()
	var ownPeak int64
	for {
		// This is asked first, so that the last reading comes after the load.
		last := ctx.Err() != nil || g.Progress().Phase == loadgen.ReadingBack
		now := r.takeReading(g, &ownPeak)
		if readings = append(readings, now); last {
			return readings
		}
		select {
		case <-time.After(nextReading(now.at, warmup, planned) - time.Since(g.Started())):
		case <-stopped:
			stopped = nil
		case <-ctx.Done():
		}
	}
}

// nextReading lengthens the intervals of a load that outlasts its plan, which bounds their number.
func nextReading(after, warmup, planned time.Duration) time.Duration {
	step := max(minUsageInterval, (max(planned, after) / maxUsageIntervals).Truncate(minUsageInterval))
	next := (after + step/2).Truncate(step) + step
	for _, edge := range []time.Duration{warmup, planned} {
		if after < edge && edge < next+step/2 {
			return edge
		}
	}
	return next
}

func (r *run) takeReading(g *loadgen.Generator, ownPeak *int64) reading {
	p := g.Progress()
	now := reading{at: p.Elapsed, acked: p.Acked}
	if r.cluster != nil {
		now.nodes = r.cluster.Usage()
	}
	own, err := host.OwnUse()
	now.generator = testbed.Usage{CPU: own.CPU, MemoryBytes: own.ResidentBytes, Unknown: err}
	if own.PeakBytes > *ownPeak && *ownPeak > 0 {
		now.generator.MemoryBytes = own.PeakBytes
	}
	*ownPeak = own.PeakBytes
	var gc debug.GCStats
	debug.ReadGCStats(&gc)
	now.gcCycles, now.gcPause = gc.NumGC, gc.PauseTotal
	now.machine, _ = host.MachineTicks()
	return now
}
