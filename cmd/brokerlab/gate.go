package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/ci/gate"
	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/internal/units"
)

func newGateCommand() *cobra.Command {
	var (
		flags                     runFlags
		plan                      gate.Plan
		baselineSet, candidateSet []string
	)
	cmd := &cobra.Command{
		Use:   "gate [SCENARIO]",
		Short: "Say whether a candidate is slower than a baseline",
		Long: `Say whether a candidate is slower than a baseline.

The two run in pairs, in random order, until the noise allows a pass or a fail.
If it never does, the verdict is inconclusive. Each run is verified. Unless the
scenario has faults, a run is 250ms of warm-up and 750ms measured; --warmup and
--duration change that.

A side is any target, another build of brokerlab to serve the reference broker,
or a folder of saved results. It defaults to the scenario's target.`,
		Example: `  brokerlab gate --baseline ./old/brokerlab --candidate ./new/brokerlab
  brokerlab gate keyed --baseline v1.yaml --candidate v2.yaml --rate 5000
  brokerlab gate --candidate-set compression=zstd --metrics end_to_end_p50
  brokerlab gate --baseline saved/release`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var baselineErr, candidateErr error
			plan.Source, err = sourceOf(cmd, args, flags)
			plan.Baseline.Overrides, baselineErr = sideOverrides("--baseline-set", baselineSet)
			plan.Candidate.Overrides, candidateErr = sideOverrides("--candidate-set", candidateSet)
			if err := errors.Join(err, baselineErr, candidateErr, checkGateFlags(cmd, plan)); err != nil {
				return badInput(err)
			}
			return runAndSummarise(cmd, flags.out, func(ctx context.Context, o scenario.Options) (scenario.Outcome, error) { return gate.Run(ctx, plan, o) })
		},
	}
	f := cmd.Flags()
	f.StringVar(&plan.Baseline.Target, "baseline", "", "the `side` to compare with")
	f.StringVar(&plan.Candidate.Target, "candidate", "", "the `side` to judge")
	f.StringArrayVar(&baselineSet, "baseline-set", nil, "a scenario `key=value` for the baseline alone (repeatable)")
	f.StringArrayVar(&candidateSet, "candidate-set", nil, "a scenario `key=value` for the candidate alone (repeatable)")
	f.StringSliceVar(&plan.Metrics, "metrics", nil, "`names` to gate (default cpu_per_message, with end_to_end_p50 or, flat out, throughput)")
	f.Var(&positive[float64]{&plan.Margin, fmt.Sprintf("%g%%", 100*gate.DefaultMargin), units.ParseShare}, "margin", "`share` by which a metric may be worse")
	f.IntVar(&plan.Pairs, "pairs", 0, fmt.Sprintf("the most pairs to run, a `number` (default %d)", gate.DefaultPairs))
	f.Var(&positive[time.Duration]{&plan.TimeLimit, units.FormatDuration(gate.DefaultTimeLimit), units.ParseDuration}, "time-limit", "`time` within which the gate ends")
	flags.addTo(cmd)
	return cmd
}

func sideOverrides(flag string, settings []string) ([]scenario.Override, error) {
	overrides, err := overridesOf(flag, "", settings)
	for i := range overrides {
		overrides[i].Key = keyNamed(overrides[i].Key)
	}
	return overrides, err
}

// checkGateFlags refuses the empty values that a plan would take for its defaults.
// An unset variable in a pipeline must not compare a build with itself, and pass.
func checkGateFlags(cmd *cobra.Command, plan gate.Plan) error {
	switch f := cmd.Flags(); {
	case f.Changed("baseline") && plan.Baseline.Target == "":
		return errors.New("--baseline: has no value")
	case f.Changed("candidate") && plan.Candidate.Target == "":
		return errors.New("--candidate: has no value")
	case f.Changed("metrics") && len(plan.Metrics) == 0:
		return errors.New("--metrics: has no value")
	case f.Changed("pairs") && plan.Pairs == 0:
		return errors.New("--pairs must be 1 or more")
	case plan.Baseline.Target+plan.Candidate.Target == "" && len(plan.Baseline.Overrides)+len(plan.Candidate.Overrides) == 0:
		return errors.New("name what to compare, with --baseline, --candidate, --baseline-set or --candidate-set")
	}
	return nil
}
