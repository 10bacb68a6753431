package gate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/internal/yamlfile"
)

const (
	maxPairs = 1000
	// Against saved results there is one look, after usualRuns or as many more as those need.
	usualRuns, maxUnpairedRuns = 20, 400
)

var shownMetrics = []string{"end_to_end_p50", "end_to_end_p99", "publish_p50", figure.CPUPerMessage, figure.PeakMemory, figure.WrittenPerMessage, figure.Unavailability}

// prepare checks a plan, and starts nothing.
func prepare(p Plan) (g *gate, warnings []string, err error) {
	switch {
	case !(p.Margin >= 0 && p.Margin <= 10):
		return nil, nil, errors.New("--margin must be from 0 to 1,000%")
	case p.Pairs < 0 || p.Pairs > maxPairs:
		return nil, nil, fmt.Errorf("--pairs must be from 1 to %d", maxPairs)
	case p.TimeLimit < 0:
		return nil, nil, errors.New("--time-limit cannot be negative")
	}
	g = &gate{baseline: &side{role: "baseline"}, candidate: &side{role: "candidate"}, limit: cmp.Or(p.TimeLimit, DefaultTimeLimit), chosen: len(p.Metrics) > 0}
	if err := errors.Join(g.baseline.openSaved(p.Baseline), g.candidate.openSaved(p.Candidate)); err != nil {
		return nil, nil, err
	}
	if warnings, err = g.baseline.openLive(p.Source, p.Baseline, g.candidate); err != nil {
		return nil, nil, err
	}
	more, err := g.candidate.openLive(p.Source, p.Candidate, g.baseline)
	if err != nil {
		return nil, nil, err
	}
	if g.rule, err = ruleOf(p, g.baseline.flatOut, g.candidate.flatOut); err != nil {
		return nil, nil, err
	}
	if err := g.planLooks(p.Pairs); err != nil {
		return nil, nil, err
	}
	return g, append(warnings, more...), g.checkTime()
}

func ruleOf(p Plan, baselineFlatOut, candidateFlatOut bool) (rule, error) {
	r := rule{margin: cmp.Or(p.Margin, DefaultMargin), shown: shownMetrics}
	if baselineFlatOut != candidateFlatOut {
		return r, errors.New("one side is flat out and the other has a fixed rate, so their figures mean different things; give both the same kind of rate")
	}
	for _, written := range p.Metrics {
		name, known := yamlfile.Match(written, figure.Names())
		if !known {
			return r, fmt.Errorf("--metrics: unknown metric %.60q; %s", written, yamlfile.Suggest(written, figure.Names()))
		}
		if !slices.Contains(r.gated, name) {
			r.gated = append(r.gated, name)
		}
	}
	if baselineFlatOut {
		// Flat out, latency is the time that a full buffer takes to empty.
		r.shown = slices.DeleteFunc(slices.Clone(r.shown), func(name string) bool { return figure.Statistic(name) != "" })
	}
	switch {
	case len(r.gated) > 0:
	case baselineFlatOut:
		r.gated = []string{figure.Throughput, figure.CPUPerMessage}
	default:
		r.gated = []string{"end_to_end_p50", figure.CPUPerMessage}
	}
	return r, nil
}

func (g *gate) planLooks(asked int) error {
	metrics := len(g.rule.gated)
	if g.paired() {
		pairs := cmp.Or(asked, DefaultPairs)
		if g.looks = pairedLooks(pairs, metrics); g.looks[len(g.looks)-1].rank > 0 {
			return nil
		}
		for pairedLooks(pairs, metrics)[0].rank == 0 {
			pairs++
		}
		return fmt.Errorf("--pairs %d could neither pass nor fail, however alike the runs; it takes at least %d", asked, pairs)
	}
	// One of the two is empty, unless both sides are saved.
	saved, runs := max(len(g.baseline.Runs), len(g.candidate.Runs)), min(len(g.baseline.Runs), len(g.candidate.Runs))
	if runs == 0 {
		runs = min(cmp.Or(asked, usualRuns), maxUnpairedRuns)
		for asked == 0 && unpairedRank(saved, runs, metrics) == 0 {
			runs++
		}
	}
	if g.looks = []look{{runs: runs, rank: unpairedRank(saved, runs, metrics)}}; g.looks[0].rank == 0 {
		return fmt.Errorf("%d against %d runs could neither pass nor fail, however alike they are; save more, with brokerlab sweep --repeat %d", saved, runs, usualRuns)
	}
	return nil
}

// checkTime refuses a gate that cannot reach its first look.
func (g *gate) checkTime() error {
	first := g.looks[0].runs
	if needed := time.Duration(first) * (g.baseline.length + g.candidate.length); needed > g.runningTime() {
		return fmt.Errorf("the first verdict takes %d runs of each side that is not saved, which is at least %s, and the time limit is %s; raise --time-limit, or shorten --warmup and --duration",
			first, units.FormatDuration(needed), units.FormatDuration(g.limit))
	}
	return nil
}
