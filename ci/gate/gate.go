// Package gate owns the verdict on whether a candidate is slower than a baseline.
// It runs the two in turns, and says pass or fail only when the noise allows.
package gate

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/brokerlab/brokerlab/ci/internal/study"
	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/internal/badinput"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
)

// The defaults of a Plan.
const (
	DefaultMargin    = 0.1
	DefaultPairs     = 60
	DefaultTimeLimit = 4 * time.Minute
)

// Plan is what to compare, and how strictly. Zero fields take their defaults.
type Plan struct {
	// Source is the scenario of both sides. Unless it has faults, its runs are
	// shortened; only its overrides can set their warm-up and duration.
	Source              scenario.Source
	Baseline, Candidate Side
	// Metrics are named as thresholds are. The default is cpu_per_message, with
	// end_to_end_p50 at a fixed rate and throughput when flat out.
	Metrics []string
	// Margin is the share by which a metric may be worse.
	Margin float64
	// Pairs is the most that are run. Against saved results it is the number of runs.
	Pairs     int
	TimeLimit time.Duration
}

// Side is the baseline or the candidate.
type Side struct {
	// Target is any target, a build of brokerlab, or a folder of saved results.
	// Empty means the scenario's own.
	Target string
	// Overrides apply to this side alone.
	Overrides []scenario.Override
}

// gate is the state of one call of Run.
type gate struct {
	*study.Study
	baseline, candidate *side
	rule                rule
	// chosen means that the user named the metrics.
	chosen bool
	looks  []look
	limit  time.Duration
}

var errTimeLimit = errors.New("the time limit was reached")

// Run makes the runs, and saves them in one folder with the verdict. If a run
// cannot be made it returns an error, and keeps those that were.
func Run(ctx context.Context, plan Plan, options scenario.Options) (scenario.Outcome, error) {
	g, warnings, err := prepare(plan)
	if err != nil {
		return scenario.Outcome{}, badinput.Mark(err)
	}
	if g.Study, err = study.Begin(result.GateKind, g.candidate.scenarioName, options); err != nil {
		return scenario.Outcome{}, err
	}
	g.Warn(warnings...)
	g.Gate = &result.Gate{Paired: g.paired(), ErrorRate: errorRate}
	for _, l := range g.looks {
		g.Gate.Looks = append(g.Gate.Looks, l.runs)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, g.runningTime(), errTimeLimit)
	defer cancel()
	if err = g.runLooks(ctx); errors.Is(err, study.ErrStopped) && errors.Is(context.Cause(ctx), errTimeLimit) {
		err = fmt.Errorf("%w by the time limit of %s; raise --time-limit", err, units.FormatDuration(g.limit))
	}
	g.conclude()
	return g.Finish(err)
}

// runningTime leaves room to abandon a run and write the report within the limit.
func (g *gate) runningTime() time.Duration { return g.limit - min(g.limit/10, 10*time.Second) }

func (g *gate) paired() bool { return !g.baseline.Saved && !g.candidate.Saved }

func (g *gate) evidence() evidence {
	return evidence{baseline: g.baseline.Runs, candidate: g.candidate.Runs, paired: g.paired()}
}

func (g *gate) runLooks(ctx context.Context) error {
	round, last := 0, g.looks[len(g.looks)-1]
	for _, l := range g.looks {
		if round > 0 && time.Since(g.Started)/time.Duration(round)*time.Duration(l.runs) > g.runningTime() {
			g.Reasons = append(g.Reasons, fmt.Sprintf("The next look, after %d pairs, would have come past the time limit of %s.", l.runs, units.FormatDuration(g.limit)))
			return nil
		}
		for ; round < l.runs && !g.broken(); round++ {
			if err := g.runRound(ctx, round+1, last.runs); err != nil {
				return err
			}
		}
		if g.broken() {
			return nil
		}
		g.dropUnmeasured()
		g.Gate.Judged = l.runs
		if g.Verdict, g.Gate.Metrics = decide(g.evidence(), g.rule, l.rank); g.Verdict != result.Inconclusive || hopeless(g.evidence(), g.rule, last.rank) {
			return nil
		}
	}
	return nil
}

func (g *gate) broken() bool { return g.baseline.failure != "" || g.candidate.failure != "" }

// runRound runs each side that is not saved. The order is drawn anew, so that
// neither always follows the other, or meets something periodic.
func (g *gate) runRound(ctx context.Context, round, most int) error {
	sides := []*side{g.baseline, g.candidate}
	rand.Shuffle(len(sides), func(i, j int) { sides[i], sides[j] = sides[j], sides[i] })
	for _, s := range sides {
		if s.Saved {
			continue
		}
		stage := fmt.Sprintf("pair %d of at most %d: %s", round, most, s.role)
		if !g.paired() {
			stage = fmt.Sprintf("run %d of %d: %s", round, most, s.role)
		}
		made, err := g.Run(ctx, s.scenario, s.role, stage)
		if err != nil {
			return err
		}
		s.add(made)
	}
	return nil
}
