package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/ci/scenario"
)

type shardFlags struct{ shard, runID, startAt string }

func (flags *shardFlags) addTo(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&flags.shard, "shard", "", "run one machine's share, `I/N` with I from 0; see brokerlab merge --help")
	f.StringVar(&flags.runID, "run-id", "", "the `name` that the shards of one run share")
	f.StringVar(&flags.startAt, "start-at", "", "the `time` at which the shards begin, such as 2030-01-02T15:04:05Z")
}

// shareOf returns the whole scenario if no shard was asked for.
func (flags shardFlags) shareOf(cmd *cobra.Command, s *scenario.Scenario) (*scenario.Scenario, error) {
	// An empty value, as from a variable that is not set, must not run the whole load on every machine.
	if f := cmd.Flags(); !f.Changed("shard") && !f.Changed("run-id") && !f.Changed("start-at") {
		return s, nil
	}
	if flags.shard == "" || flags.runID == "" || flags.startAt == "" {
		return nil, badInput(errors.New("a shard needs a value for each of --shard, --run-id and --start-at"))
	}
	shard := scenario.Shard{RunID: flags.runID}
	index, count, _ := strings.Cut(flags.shard, "/")
	var indexErr, countErr, err error
	shard.Index, indexErr = strconv.Atoi(strings.TrimSpace(index))
	shard.Count, countErr = strconv.Atoi(strings.TrimSpace(count))
	if indexErr != nil || countErr != nil {
		return nil, badInput(fmt.Errorf("--shard %q: expected I/N, such as 0/3 for the first of three", flags.shard))
	}
	if shard.StartAt, err = time.Parse(time.RFC3339, flags.startAt); err != nil {
		return nil, badInput(fmt.Errorf("--start-at %q: expected a date, a time and a zone, such as %s",
			flags.startAt, time.Now().Add(time.Minute).UTC().Format(time.RFC3339)))
	}
	share, err := s.Share(shard)
	if err != nil {
		return nil, classify(fmt.Errorf("--shard %s: %w", flags.shard, err))
	}
	return share, nil
}

func newMergeCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "merge DIR...",
		Short: "Join the shards of one run into one verdict and one report",
		Long: `Join the shards of one run into one verdict and one report.

Each DIR is the run folder of a shard, or a folder that holds such folders.
Every machine runs the same command but for the I in --shard I/N, against a
broker given by URL. docs/shards.md says how the workload is divided.`,
		Example: `  brokerlab run --target kafka://broker:9092 --shard 0/2 --run-id big --start-at 2030-01-02T15:04:05Z --out big/0
  brokerlab run --target kafka://broker:9092 --shard 1/2 --run-id big --start-at 2030-01-02T15:04:05Z --out big/1
  brokerlab merge big/0 big/1 --out merged`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return badInput(errors.New("merge takes the run folders of the shards"))
			}
			ctx, release := untilSignal(cmd.Context())
			defer release()
			status := statusLine{out: os.Stderr}
			outcome, err := scenario.Merge(ctx, args, scenario.Options{Dir: out, Progress: status.follow})
			status.clear()
			if err == nil {
				err = summarise(outcome.Dir, outcome.Dir)
			}
			if err != nil {
				return classify(err)
			}
			return exitFor(outcome.Verdict)
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the `folder` to write to (default: a new one under ./brokerlab-runs)")
	return cmd
}
