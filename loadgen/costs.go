package loadgen

import (
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/loadgen/internal/impact"
)

// tracedOvertime is how far past its plan a load that faults prolong is traced.
const tracedOvertime = 9 * time.Minute

func (w Workload) planned() time.Duration { return w.Warmup + w.Duration }

func newTrace(w *Workload) *impact.Trace {
	shape := impact.Shape{Topics: w.Topics, Partitions: w.Partitions, Longest: w.planned() + tracedOvertime}
	if paced := (schedule{w.Rate}); w.Rate > 0 {
		shape.Scheduled = func(t time.Duration) int64 { return int64(paced.before(t)) }
	}
	// A pipeline drops the transfers that it declines.
	if w.Pipeline == nil {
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
