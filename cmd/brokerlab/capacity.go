package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/ci/capacity"
	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/internal/units"
)

func newCapacityCommand() *cobra.Command {
	var (
		flags runFlags
		plan  capacity.Plan
	)
	cmd := &cobra.Command{
		Use:   "capacity [SCENARIO]",
		Short: "Find the highest rate that meets a latency objective",
		Long: `Find the highest rate that meets a latency objective with no growing backlog.

Short runs close in on it, and one of the scenario's full length confirms it.
The objective is the scenario's thresholds on latency, by default
end_to_end_p99=100ms. The search overloads its target, unless --max-rate stops it.
On a URL it needs that, --max-bytes or --no-ceiling.`,
		Example: `  brokerlab capacity
  brokerlab capacity --nodes 3 --size 100B --expect end_to_end_p99=20ms
  brokerlab capacity --target kafka://localhost:9092 --duration 1m --max-rate 200k`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cmd.Flags().Changed("rate") {
				return badInput(errors.New("--rate: the search chooses the rates; --max-rate bounds them"))
			}
			if plan.Source, err = sourceOf(cmd, args, flags); err != nil {
				return badInput(err)
			}
			return search(cmd, plan, flags.out)
		},
	}
	f := cmd.Flags()
	f.Var(&positive[time.Duration]{value: &plan.Probe, parse: units.ParseDuration}, "probe", "`time` that a short run measures (default: a fifth of the duration, at most 15s)")
	flags.addTo(cmd)
	f.Lookup("rate").Hidden = true
	return cmd
}

func search(cmd *cobra.Command, plan capacity.Plan, out string) error {
	return runAndSummarise(cmd, out, func(ctx context.Context, o scenario.Options) (scenario.Outcome, error) {
		return capacity.Run(ctx, plan, o)
	})
}
