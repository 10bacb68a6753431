package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/runfolder"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const progressEvery = 10 * time.Second

func steady(ctx context.Context, w workspace, duration time.Duration) error {
	s, err := scenario.Load(scenario.Source{Scenario: "flat-out", Overrides: []scenario.Override{
		{Flag: "the number of nodes", Key: "target.nodes", Value: strconv.Itoa(nodes)},
		{Flag: "-duration", Key: "workload.duration", Value: duration.String()},
	}})
	if err != nil {
		return err
	}
	// The run ends by killing the nodes in turn, and what the last ones log of that does not count.
	var lastLoaded, lastShown time.Time
	outcome, err := s.Run(ctx, scenario.Options{Dir: filepath.Join(w.dir, "run"), Binary: w.binary, Progress: func(p scenario.Progress) {
		if p.Load == nil {
			return
		}
		if lastLoaded = time.Now(); lastLoaded.Sub(lastShown) >= progressEvery {
			lastShown = lastLoaded
			progress("%s: %v of %v, %s acknowledged", p.Stage, p.Load.Elapsed.Round(time.Second), p.Planned, units.FormatCount(p.Load.Acked))
		}
	}})
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	return errors.Join(checkVerdict(outcome.Dir), checkCalm(outcome.Dir, lastLoaded), checkNoFailover(outcome.Dir))
}

func checkVerdict(runDir string) error {
	r, err := result.Load(runDir)
	if err != nil {
		return err
	}
	fmt.Printf("Load: %s messages acknowledged; %s a second (%s/s) for %.0f s; the longest publish took %v\n",
		units.FormatCount(r.Messages.Acked), units.FormatCount(int64(r.Throughput.MessagesPerS)),
		units.FormatBytes(int64(r.Throughput.BytesPerS)), r.DurationS, time.Duration(r.Latency.Publish.Max)*time.Microsecond)
	fmt.Println("Verdict:", r.Verdict)
	if r.Verdict != result.Pass {
		return fmt.Errorf("the verdict is %s: %s", r.Verdict, strings.Join(r.Reasons, " "))
	}
	return nil
}

func checkCalm(runDir string, until time.Time) error {
	lines, err := readNodeLogs(filepath.Join(runDir, runfolder.Logs), until)
	if err != nil {
		return err
	}
	needless, fenced := lines.elections()-1, len(lines.with(fencedMark))
	fmt.Printf("Nodes: %d elections after the first, %d brokers fenced\n", needless, fenced)
	if needless > 0 || fenced > 0 {
		return errors.New("a node that was running was taken for dead")
	}
	return nil
}

func checkNoFailover(runDir string) error {
	return withHistory(filepath.Join(runDir, historyName), func(h *history.Reader) error {
		err := h.Scan(func(_ uint32, events []history.Event) error {
			for _, e := range events {
				if e.Kind == history.Fault && e.Cause == history.Failover {
					return errors.New("the driver saw a partition change its leader")
				}
			}
			return nil
		})
		if err == nil {
			fmt.Println("Driver: no failover")
		}
		return err
	})
}
