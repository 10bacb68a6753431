package loadgen

import (
	"context"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// openEnd stands for the end of a load until that is known.
	openEnd        = 100 * 365 * 24 * time.Hour
	watchEndsEvery = 500 * time.Millisecond
)

// conductor lets a schedule of faults say when the load ends, and when it is drained.
type conductor struct {
	// ended is closed once the clock has the load's end.
	ended, calm       chan struct{}
	endOnce, calmOnce sync.Once
}

// Started is when the load began, which every time in the history counts from.
func (g *Generator) Started() time.Time { return *g.clock.start.Load() }

func (g *Generator) planEnd() {
	g.conductor.ended, g.conductor.calm = make(chan struct{}), make(chan struct{})
	g.clock.end.Store(int64(openEnd))
	if !g.workload.Conducted {
		g.Calm()
	}
	if !g.workload.Conducted && g.catchUp == nil {
		g.endAt(g.clock.planned)
	}
}

// EndAfter ends a Conducted load this long from now, or when its duration is
// over if that is later, and returns when that will be.
func (g *Generator) EndAfter(d time.Duration) time.Time {
	g.endAt(max(g.clock.planned, g.clock.now()+d))
	return g.Started().Add(g.clock.loadEnd())
}

func (g *Generator) endAt(end time.Duration) {
	g.conductor.endOnce.Do(func() {
		g.clock.end.CompareAndSwap(int64(openEnd), int64(end))
		close(g.conductor.ended)
	})
}

// Overdue is how much of the load's schedule has no outcome yet. It is zero for a flat-out load, which has none.
func (g *Generator) Overdue() time.Duration {
	if g.workload.Rate == 0 {
		return 0
	}
	t := g.meter.tally()
	return max(0, g.clock.now()-g.workload.schedule().Due(uint64(t.acked+t.failed)))
}

// Calm lets Finish drain a Conducted load, once that has ended.
func (g *Generator) Calm() { g.conductor.calmOnce.Do(func() { close(g.conductor.calm) }) }

// Stopped is closed by Stop.
func (g *Generator) Stopped() <-chan struct{} { return g.stopped }

// watchEnds records where the partitions end while faults strike, since an end must never go back.
func (g *Generator) watchEnds(context.Context) {
	every := max(watchEndsEvery, time.Duration(len(g.readBack.next))*probePauseEachPartition)
	for retry.Pause(g.loading, every) {
		asking, cancel := context.WithTimeout(g.loading, answerTimeout)
		began := g.clock.now()
		ends, err := g.log.Ends(asking)
		if cancel(); err == nil {
			g.recordEnds(history.EndOffset, ends, began)
		}
	}
}

func (g *Generator) awaitEnd(ctx context.Context) {
	var planned <-chan time.Time
	for known := g.conductor.ended; ; known = nil {
		select {
		case <-known:
			planned = time.After(g.clock.loadEnd() - g.clock.now())
			continue
		case <-planned:
		case <-g.stopped:
		case <-ctx.Done():
			g.Stop()
		}
		return
	}
}
