package scenario

import (
	"cmp"
	"time"

	"github.com/brokerlab/brokerlab/internal/figure"
)

// Outline is what a caller needs in order to plan several runs of a scenario.
type Outline struct {
	Name string
	// Target is a system, a URL, or the path of a target file or of a build of brokerlab.
	Target   string
	Launched bool
	// Rate is zero for a flat-out load, and for one that asks for a Search.
	Rate             float64
	Search           bool
	Warmup, Duration time.Duration
	HasFaults        bool
	// MaxRate is the ceiling on the rate, or zero.
	MaxRate float64
	// HasApplication means that the load cannot be flat out.
	HasApplication bool
	// ProducersOnly means that there is no end-to-end latency.
	ProducersOnly bool
	// Thresholds names the figures that are bounded under "expect".
	Thresholds []string
	// MinThroughput is the bound of the one that is named "throughput", or zero.
	MinThroughput float64
}

// Outline describes the scenario.
func (s *Scenario) Outline() Outline {
	t, w := s.spec.Target, s.spec.Workload
	o := Outline{
		Name: s.spec.Name, Target: cmp.Or(t.Binary, t.System, t.URL, t.File), Launched: s.launches(),
		Rate: w.Rate, Search: w.Search, Warmup: w.Warmup, Duration: w.Duration, HasFaults: len(s.spec.Faults) > 0,
		ProducersOnly: w.Subscriptions == 0, MaxRate: s.spec.Ceiling.Rate, HasApplication: s.spec.HasApplication(),
	}
	for _, e := range s.spec.Expect {
		if o.Thresholds = append(o.Thresholds, e.Name); e.Name == figure.Throughput {
			o.MinThroughput = e.AtLeast
		}
	}
	return o
}
