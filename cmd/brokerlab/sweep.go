package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/ci/sweep"
)

func newSweepCommand() *cobra.Command {
	var (
		flags runFlags
		plan  sweep.Plan
		vary  []string
	)
	cmd := &cobra.Command{
		Use:   "sweep [SCENARIO]",
		Short: "Run a scenario with some keys varied, side by side",
		Long: `Run a scenario with some keys varied, side by side.

Every combination of values runs once in each round, in random order. Without
--vary, the scenario is only repeated, which makes a baseline for the gate.`,
		Example: `  brokerlab sweep --vary size=100B,1KiB,10KiB --vary acks=1,all
  brokerlab sweep --vary target=reference,kafka --rate 5000 --repeat 5
  brokerlab sweep --vary 'target=kafka://a:9092,b:9092;kafka://c:9092'`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if plan.Repeats == 0 {
				return badInput(errors.New("--repeat must be 1 or more"))
			}
			if plan.Source, err = sourceOf(cmd, args, flags); err != nil {
				return badInput(err)
			}
			if plan.Vary, err = axesOf(vary); err != nil {
				return badInput(err)
			}
			return runAndSummarise(cmd, flags.out, func(ctx context.Context, o scenario.Options) (scenario.Outcome, error) {
				return sweep.Run(ctx, plan, o)
			})
		},
	}
	f := cmd.Flags()
	f.StringArrayVar(&vary, "vary", nil, "a scenario key or a flag's name, and its values: `key=a,b,c`, or key=a;b;c if they hold commas (repeatable)")
	f.IntVar(&plan.Repeats, "repeat", sweep.DefaultRepeats, "`number` of runs of each variant")
	flags.addTo(cmd)
	return cmd
}

func axesOf(vary []string) (axes []sweep.Axis, err error) {
	lists, err := overridesOf("--vary", "", vary)
	for _, list := range lists {
		axis, separator := sweep.Axis{Key: keyNamed(list.Key)}, ","
		if strings.Contains(list.Value, ";") {
			separator = ";"
		}
		for value := range strings.SplitSeq(list.Value, separator) {
			if value = strings.TrimSpace(value); value != "" {
				axis.Values = append(axis.Values, value)
			}
		}
		axes = append(axes, axis)
	}
	return axes, err
}
