package loadgen

import (
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/loadgen/internal/impact"
)

// tracedOvertime is how far past its plan a load that faults prolong is traced.
const tracedOvertime = 9 * time.Minute

// planned leaves out the time that a backlog takes to drain, which nobody knows.
func (w Workload) planned() time.Duration {
	if w.Backlog.Messages == 0 {
		return w.Warmup + w.Duration
	}
	return w.Warmup + w.schedule().Due(uint64(w.Backlog.Messages)) + w.Duration
}

func newTrace(w *Workload) *impact.Trace {
	shape := impact.Shape{Topics: w.Topics, Partitions: w.Partitions, Longest: w.planned() + tracedOvertime}
	if paced := w.schedule(); paced != nil {
		shape.Uneven = !w.Pace.AlikeEachSecond()
		shape.Scheduled = func(t time.Duration) int64 { return int64(paced.Before(t)) }
	}
	shape.ProducersOnly = w.producersOnly()
	// A pipeline drops the transfers that it declines.
	if w.Pipeline == nil && !shape.ProducersOnly {
		shape.Deliveries = w.Subscriptions
	}
	return impact.NewTrace(shape)
}

// Assess fills in the cost of each fault that has a time. It must be given all
// of a run's faults together, since one's effects end where the next begins.
func (m *Measurements) Assess(faults []result.Fault) {
	var spans []impact.Span
	var timed []*result.Fault
	at := func(seconds float64) time.Duration { return time.Duration(seconds*float64(time.Second) + 0.5) }
	for i := range faults {
		if f := &faults[i]; f.StartS > 0 {
			spans, timed = append(spans, impact.Span{From: at(f.StartS), To: at(max(f.StartS, f.EndS))}), append(timed, f)
		}
	}
	for i, cost := range m.trace.Assess(spans, m.Warmup+m.Duration) {
		timed[i].Cost = cost
	}
}
