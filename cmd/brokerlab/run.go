package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/ci/capacity"
	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/internal/inert"
	"github.com/brokerlab/brokerlab/reports"
)

func newRunCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run [SCENARIO]",
		Short: "Load a broker, verify every message and write a report",
		Long: `Load a broker, verify every message and write a report.

SCENARIO is a built-in name (see "brokerlab scenarios"), a scenario file or an
OpenMessaging Benchmark workload file. The default is "steady". Flags override
its keys, and --dry-run shows them all.`,
		Example: `  brokerlab run
  brokerlab run failover --target kafka
  brokerlab run --nodes 3 --set 'faults=[{at: 5s, do: pause, node: leader, for: 4s}]'
  brokerlab run --rate 50000 --size 100B --compression lz4
  brokerlab run keyed --target kafka://localhost:9092 --set workload.linger=5ms
  brokerlab run failover --app 'python3 service.py' --instances 2 --kills 3
  brokerlab run --client-properties client.properties --topic scratch --group me --rate 500
  brokerlab run workload.yaml --driver kafka-throughput.yaml --duration 1m`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd, args, flags) },
	}
	flags.addTo(cmd)
	flags.shard.addTo(cmd)
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "print the resolved scenario and start nothing")
	return cmd
}

func run(cmd *cobra.Command, args []string, flags runFlags) error {
	source, err := sourceOf(cmd, args, flags)
	if err != nil {
		return badInput(err)
	}
	s, err := scenario.Load(source)
	if err != nil {
		return classify(err)
	}
	if s, err = flags.shard.shareOf(cmd, s); err != nil {
		return err
	}
	if s.Outline().Search && !flags.dryRun {
		return search(cmd, capacity.Plan{Source: source}, flags.out)
	}
	for _, warning := range s.Warnings() {
		fmt.Fprintln(os.Stderr, "warning:", inert.Line(warning))
	}
	if flags.dryRun {
		_, err := os.Stdout.Write(s.YAML())
		return classify(err)
	}
	return runAndSummarise(cmd, flags.out, s.Run)
}

func ownBinary() (string, error) {
	binary, err := os.Executable()
	if err != nil {
		return "", classify(fmt.Errorf("finding this program, to launch its broker: %w", err))
	}
	return binary, nil
}

func summarise(runDir, outDir string) error {
	if err := reports.Summary(os.Stdout, runDir, wantsColor(os.Stdout)); err != nil {
		return err
	}
	return pointToReport(outDir)
}

// runAndSummarise makes one run, or those of a gate, a search or a sweep.
func runAndSummarise(cmd *cobra.Command, out string, study func(context.Context, scenario.Options) (scenario.Outcome, error)) error {
	binary, err := ownBinary()
	if err != nil {
		return err
	}
	ctx, interrupted, release := onSignals(cmd.Context())
	defer release()
	status := statusLine{out: os.Stderr}
	outcome, err := study(ctx, scenario.Options{
		Dir: out, Binary: binary, Command: repeatCommand(os.Args[1:]), Interrupt: interrupted, Progress: status.follow,
	})
	status.clear()
	if err != nil {
		return classify(err)
	}
	if err := summarise(outcome.Dir, outcome.Dir); err != nil {
		return classify(err)
	}
	return exitFor(outcome.Verdict)
}
