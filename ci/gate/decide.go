package gate

import (
	"slices"

	"github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/result"
)

// evidence is the runs of both sides. A run that is of no use has no figures.
type evidence struct {
	baseline, candidate []result.Sample
	paired              bool
}

// rule is what is declared before the first run.
type rule struct {
	gated, shown []string
	// margin is the share by which a metric may be worse.
	margin float64
}

// decide is the verdict at one look. It fails if any gated metric is surely
// beyond its margin, and passes if all are surely within theirs.
func decide(e evidence, r rule, rank int) (result.Verdict, []result.Comparison) {
	verdict := result.Pass
	var metrics []result.Comparison
	for _, name := range r.gated {
		c := compare(e, name, r.margin, rank)
		if c.Gated = true; verdict != result.Fail && c.Verdict != result.Pass {
			verdict = c.Verdict
		}
		metrics = append(metrics, c)
	}
	for _, name := range r.shown {
		if c := compare(e, name, r.margin, rank); c.Ratio > 0 && !slices.Contains(r.gated, name) {
			metrics = append(metrics, c)
		}
	}
	return verdict, metrics
}

// compare drops no run, since slowness itself may be why one has no figure.
// Such a run counts as the best for the lower bound and the worst for the upper.
func compare(e evidence, name string, margin float64, rank int) result.Comparison {
	c := result.Comparison{
		Name: name, Verdict: result.Inconclusive,
		Baseline: figure.Median(figure.Across(e.baseline, name)), Candidate: figure.Median(figure.Across(e.candidate, name)),
	}
	c.Margin = 1 + max(margin, floorOf(name)/atLeastFloor(name, c.Baseline))
	known, missing := e.ratios(name)
	slices.Sort(known)
	c.Ratio, c.Ratios = figure.Median(known), e.ratiosToShow(name, c.Baseline)
	if rank -= missing; rank < 1 {
		return c
	}
	low, high := known[rank-1], known[len(known)-rank]
	c.Low, c.High, c.Detectable = &low, &high, new(c.Margin*c.Ratio/low)
	if low > c.Margin {
		c.Verdict = result.Fail
	} else if high <= c.Margin {
		c.Verdict = result.Pass
	}
	return c
}

// ratios has one for each pair or, without pairs, for each run of one side with each of the other.
func (e evidence) ratios(name string) (known []float64, missing int) {
	for i, candidate := range e.candidate {
		against := e.baseline
		if e.paired {
			against = against[i : i+1]
		}
		for _, baseline := range against {
			if r := ratio(name, baseline, candidate); r != nil {
				known = append(known, *r)
			} else {
				missing++
			}
		}
	}
	return known, missing
}

func (e evidence) ratiosToShow(name string, baselineMedian float64) []*float64 {
	against := result.Sample{}
	if len(figure.Across(e.baseline, name)) > 0 {
		against.Figures = map[string]float64{name: baselineMedian}
	}
	ratios := make([]*float64, len(e.candidate))
	for i, candidate := range e.candidate {
		if e.paired {
			against = e.baseline[i]
		}
		ratios[i] = ratio(name, against, candidate)
	}
	return ratios
}

// ratio is above 1 where the candidate is worse.
func ratio(name string, baseline, candidate result.Sample) *float64 {
	b, hasBaseline := baseline.Figures[name]
	c, hasCandidate := candidate.Figures[name]
	if !hasBaseline || !hasCandidate {
		return nil
	}
	if b, c = atLeastFloor(name, b), atLeastFloor(name, c); name == figure.Throughput {
		return new(b / c)
	}
	return new(c / b)
}

// floorOf is the least difference that matters, however large a share it is.
func floorOf(name string) float64 {
	switch name {
	case figure.Throughput, figure.CPUPerMessage:
		return 0.001
	case figure.WrittenPerMessage:
		return 1
	case figure.PeakMemory:
		return 1 << 20
	case figure.Unavailability, figure.Recovery:
		return 10_000
	default:
		return 20
	}
}

func atLeastFloor(name string, value float64) float64 { return max(value, floorOf(name)) }

// hopeless reports whether so many runs lack a gated figure that even a look of this rank could not pass.
// It could still fail on another metric, but an early inconclusive is never wrong.
func hopeless(e evidence, r rule, rank int) bool {
	return slices.ContainsFunc(r.gated, func(name string) bool {
		_, missing := e.ratios(name)
		return missing >= rank
	})
}
