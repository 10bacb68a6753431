// Package sweep owns running one scenario with some of its keys varied, into one folder.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/ci/internal/study"
	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/internal/badinput"
	"github.com/brokerlab/brokerlab/internal/login"
	"github.com/brokerlab/brokerlab/internal/result"
)

// DefaultRepeats is how often each variant runs unless a Plan says otherwise.
const DefaultRepeats = 3

const (
	maxVariants, maxRepeats = 100, 1000
	// maxReasons keeps a sweep in which everything failed readable.
	maxReasons = 10
)

// Plan is what to run.
type Plan struct {
	Source scenario.Source
	// Vary gives a variant for every combination of its values. Without it there is one.
	Vary    []Axis
	Repeats int
}

// Axis is a scenario key, such as "workload.size", and the values that it takes.
type Axis struct {
	Key    string
	Values []string
}

// Run checks every variant, and then runs them in rounds. Each round has them all,
// in an order of its own, so that a machine's drift falls on all alike. If a run
// cannot be made it returns an error, and keeps those that were.
func Run(ctx context.Context, plan Plan, options scenario.Options) (scenario.Outcome, error) {
	sweep, scenarios, err := prepare(plan)
	if err != nil {
		return scenario.Outcome{}, badinput.Mark(err)
	}
	s, err := study.Begin(result.SweepKind, scenarios[0].Outline().Name, options)
	if err != nil {
		return scenario.Outcome{}, err
	}
	s.Sweep, s.Verdict = sweep, result.Pass
	var promise []string
	for round := range sweep.Repeats {
		for turn, i := range rand.Perm(len(scenarios)) {
			v := &sweep.Variants[i]
			stage := fmt.Sprintf("run %d of %d: %s", round*len(scenarios)+turn+1, sweep.Repeats*len(scenarios), v.Label)
			made, err := s.Run(ctx, scenarios[i], v.Label, stage)
			if err != nil {
				return s.Finish(err)
			}
			v.Runs = append(v.Runs, made.Sample)
			note(s, v.Label, made)
			if s.Warn(scenarios[i].Warnings()...); promise == nil {
				promise = made.Promise
			} else if !slices.Equal(promise, made.Promise) {
				s.Warn("The variants promise different things, and the weaker promise is usually the faster.")
			}
		}
	}
	return s.Finish(nil)
}

// note gives the sweep the worst verdict of its runs.
func note(s *study.Study, label string, made study.Run) {
	if made.Verdict == result.Pass {
		return
	}
	if s.Verdict != result.Fail {
		s.Verdict = made.Verdict
	}
	if len(s.Reasons) < maxReasons {
		s.Reasons = append(s.Reasons, fmt.Sprintf("The verdict on %s in %s is %s%s", label, made.Sample.Dir, made.Verdict, study.Why(made.Run)))
	}
}

func prepare(p Plan) (*result.Sweep, []*scenario.Scenario, error) {
	if p.Repeats < 0 || p.Repeats > maxRepeats {
		return nil, nil, fmt.Errorf("--repeat must be from 1 to %d", maxRepeats)
	}
	sweep := &result.Sweep{Keys: []string{}, Repeats: cmp.Or(p.Repeats, DefaultRepeats)}
	combinations := [][]string{{}}
	for _, axis := range p.Vary {
		switch {
		case len(axis.Values) == 0:
			return nil, nil, fmt.Errorf("--vary %s: has no values", axis.Key)
		case slices.Contains(sweep.Keys, axis.Key):
			return nil, nil, fmt.Errorf("--vary %s: is given twice; list its values once, with commas between them", axis.Key)
		case len(combinations)*len(axis.Values) > maxVariants:
			return nil, nil, fmt.Errorf("--vary %s: makes more than %d variants", axis.Key, maxVariants)
		}
		sweep.Keys = append(sweep.Keys, axis.Key)
		var longer [][]string
		for _, values := range combinations {
			for _, value := range axis.Values {
				longer = append(longer, append(slices.Clone(values), value))
			}
		}
		combinations = longer
	}
	var scenarios []*scenario.Scenario
	for _, values := range combinations {
		variant, loaded, err := load(p.Source, sweep.Keys, values)
		if err != nil {
			return nil, nil, err
		}
		sweep.Variants, scenarios = append(sweep.Variants, variant), append(scenarios, loaded)
	}
	return sweep, scenarios, nil
}

func load(source scenario.Source, keys, values []string) (result.Variant, *scenario.Scenario, error) {
	for i, key := range keys {
		source = study.With(source, scenario.Override{Flag: "--vary " + key, Key: key, Value: values[i]})
	}
	loaded, err := scenario.Load(source)
	if err != nil {
		return result.Variant{}, nil, err
	}
	outline := loaded.Outline()
	if outline.Search {
		return result.Variant{}, nil, errors.New("the scenario asks for a capacity search, and a sweep needs a rate; pass --rate with a number, or --rate max")
	}
	var words []string
	for i, key := range keys {
		switch {
		case strings.HasPrefix(key, "target") && strings.Contains(values[i], "://"):
			// As it was written, a URL may hold a password.
			values[i] = outline.Target
		case login.IsSecretName(key):
			values[i] = login.Hidden
		default:
			values[i] = login.Shown(values[i])
		}
		words = append(words, strings.TrimPrefix(strings.TrimPrefix(key, "workload."), "target.")+"="+values[i])
	}
	return result.Variant{Label: cmp.Or(strings.Join(words, ", "), outline.Name), Values: values, Runs: []result.Sample{}}, loaded, nil
}
