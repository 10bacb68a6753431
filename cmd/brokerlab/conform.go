package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/ci/conformance/matrix"
	"github.com/brokerlab/brokerlab/linearizability"
)

func newConformCommand() *cobra.Command {
	var source matrix.Source
	var out string
	var list bool
	cmd := &cobra.Command{
		Use:   "conform",
		Short: "Find where a broker differs from Apache Kafka, or what each broker guarantees",
		Long: `Find where a broker differs from Apache Kafka, or what each broker guarantees.

In the kafka suite, each case is one behaviour, tried at the wire level. It
passes, fails, or is unsupported because the broker does not advertise what it
needs.

The semantics suite runs on every kind of system. It finds by experiment what
each offers, from priorities to surviving a power cut, and draws the table.

Targets are checked one after another, and the report has a column for each.`,
		Example: `  brokerlab conform --target kafka://localhost:9092
  brokerlab conform --target my-broker.yaml --target kafka --nodes 3 --run '^produce/'
  brokerlab conform --target my-broker.yaml --known-failures known-failures.txt --strict
  brokerlab conform --suite semantics --target kafka --target rabbitmq --target nats`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("nodes") && source.Nodes == 0 {
				return badInput(errors.New("--nodes: must be at least 1"))
			}
			plan, err := matrix.Load(source)
			if err == nil && !list {
				return conform(cmd, plan, out)
			}
			if err == nil {
				_, err = fmt.Println(strings.Join(plan.Cases(), "\n"))
			}
			return classify(err)
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringArrayVar(&source.Targets, "target", nil, targetUsage+" (repeatable; default reference)")
	f.IntVar(&source.Nodes, "nodes", 0, "`number` of nodes to launch (default 1, or 3 for semantics, or the target file's)")
	f.StringVar(&source.Suite, "suite", "kafka", "the `suite`: kafka or semantics")
	f.StringVar(&source.Run, "run", "", "run only the cases whose names match this `regexp`")
	f.StringArrayVar(&source.KnownFailures, "known-failures", nil, "the cases that may fail, as `[TARGET=]FILE` (repeatable)")
	f.BoolVar(&source.Strict, "strict", false, "fail unless the known failures are exactly the cases that do not pass")
	f.StringVar(&out, "out", "", "the run `folder` (default: a new one under ./brokerlab-runs)")
	f.BoolVar(&list, "list", false, "print the names of the selected cases and start nothing")
	return cmd
}

func conform(cmd *cobra.Command, plan *matrix.Plan, out string) error {
	binary, err := ownBinary()
	if err != nil {
		return err
	}
	ctx, release := untilSignal(cmd.Context())
	defer release()
	status := statusLine{out: os.Stderr}
	outcome, err := plan.Run(ctx, matrix.Options{
		Dir: out, Binary: binary, Command: repeatCommand(os.Args[1:]),
		Progress: func(p matrix.Progress) { status.show(p.Stage+p.Target, describeConformance(p)) },
	})
	status.clear()
	if err == nil {
		err = summarise(outcome.Dir, outcome.Dir)
	}
	switch {
	case err != nil:
		return classify(err)
	case outcome.Unreached > 0 && outcome.Verdict != linearizability.Fail && ctx.Err() == nil:
		return exitError{code: exitCouldNotRun}
	default:
		return exitFor(outcome.Verdict)
	}
}

func describeConformance(p matrix.Progress) string {
	if p.Total == 0 {
		return p.Target + ": " + p.Stage
	}
	return fmt.Sprintf("%s: %d of %d cases; %d passed, %d failed, %d unsupported",
		p.Target, p.Passed+p.Failed+p.Unsupported, p.Total, p.Passed, p.Failed, p.Unsupported)
}
