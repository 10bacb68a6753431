package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen"
)

const (
	killsPartitions = 6
	// killsRate keeps requests in flight at every kill, and the whole log small enough to keep.
	killsRate = 10_000
	// ackedPerRound shows that writes have resumed.
	ackedPerRound = 1000
)

func kills(ctx context.Context, w workspace, n int, seed uint64) error {
	fmt.Printf("%d kills, with -seed %d\n", n, seed)
	return withCluster(ctx, w, killsPartitions, func(ctx context.Context, c *cluster) error {
		began, path := time.Now(), filepath.Join(w.dir, historyName)
		if err := c.killUnderLoad(ctx, schedule(n, seed), seed, path); err != nil {
			return err
		}
		v, err := c.await(ctx, balanced)
		if err == nil {
			err = c.killAll(ctx)
		}
		if err != nil {
			return err
		}
		fmt.Printf("Took %v, with %d changes of leader epoch\n", time.Since(began).Round(time.Second), v.leaderChanges)
		return errors.Join(checkHistory(ctx, path), c.checkReplicas(), c.checkNodeLogs())
	})
}

func (c *cluster) killUnderLoad(ctx context.Context, rounds []round, seed uint64, historyPath string) (err error) {
	file, err := os.Create(historyPath)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	// The zero promise excuses nothing.
	recording, err := history.NewWriter(file, history.Header{Topics: []string{topic}, Subscriptions: 1})
	if err != nil {
		return err
	}
	load, err := loadgen.Start(ctx, c.driver, loadgen.Workload{
		Topics: 1, Partitions: c.partitions, Producers: 3, Subscriptions: 1, Consumers: 2, Rate: killsRate, Seed: seed,
		Duration: time.Duration(len(rounds)+1) * 4 * patience, Drain: patience, SizeBytes: 200, BufferBytes: 1 << 20, Delivery: history.AtLeastOnce,
	}, recording, io.Discard)
	if err != nil {
		return err
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	if err = c.playAll(ctx, rounds, load); err != nil {
		abandon()
	}
	load.Stop()
	measured, finishErr := load.Finish(ctx)
	for _, trouble := range measured.Troubles {
		fmt.Println(trouble)
	}
	return errors.Join(err, finishErr, recording.Close())
}

func (c *cluster) playAll(ctx context.Context, rounds []round, load *loadgen.Generator) error {
	if err := awaitTraffic(ctx, load); err != nil {
		return err
	}
	for i, r := range rounds {
		progress("%s round %d of %d: %v", time.Now().Format("15:04:05.000"), i+1, len(rounds), r)
		err := c.play(ctx, r)
		if err == nil && r.haste == 0 {
			err = awaitTraffic(ctx, load)
		}
		if err != nil {
			return fmt.Errorf("round %d (%v): %w", i+1, r, err)
		}
	}
	return nil
}

func (c *cluster) play(ctx context.Context, r round) error {
	var killing errgroup.Group
	for i, victim := range r.victims {
		killing.Go(func() error {
			if err := pause(ctx, r.lead+time.Duration(i)*r.stagger); err != nil {
				return err
			}
			return c.Kill(ctx, victim)
		})
	}
	if err := killing.Wait(); err != nil {
		return err
	}
	if err := pause(ctx, r.down); err != nil {
		return err
	}
	if r.haste > 0 {
		return c.startInHaste(ctx, r.haste)
	}
	if err := c.startAll(ctx); err != nil {
		return err
	}
	_, err := c.await(ctx, r.until)
	return err
}

// startInHaste takes the given time, whether or not the nodes serve by then.
func (c *cluster) startInHaste(ctx context.Context, haste time.Duration) error {
	brief, cancel := context.WithTimeout(ctx, haste)
	defer cancel()
	if err := c.startAll(brief); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	<-brief.Done()
	return context.Cause(ctx)
}

func awaitTraffic(ctx context.Context, load *loadgen.Generator) error {
	before := load.Progress().Acked
	return eventually(ctx, func() error {
		if acked := load.Progress().Acked - before; acked < ackedPerRound {
			return fmt.Errorf("only %d more writes were acknowledged", acked)
		}
		return nil
	})
}

func checkHistory(ctx context.Context, path string) error {
	return withHistory(path, func(h *history.Reader) error {
		report, err := linearizability.Check(ctx, h, linearizability.Options{TempDir: filepath.Dir(path)})
		if err != nil {
			return err
		}
		n := report.Counts
		fmt.Printf("Messages: %s sent, %s acknowledged, %s received, %s read back\n",
			units.FormatCount(n.Sent), units.FormatCount(n.Acked), units.FormatCount(n.Received), units.FormatCount(n.ReadBack))
		var counts, examples []string
		for _, f := range report.Findings {
			counts = append(counts, fmt.Sprintf("%d %s", f.Count, f.Anomaly))
			for _, e := range f.Examples {
				examples = append(append(examples, e.Text), e.Evidence...)
			}
		}
		fmt.Println("Anomalies:", strings.Join(counts, ", "))
		if report.Verdict != linearizability.Pass {
			return fmt.Errorf("the verdict is %s: %s", report.Verdict, strings.Join(append(report.Reasons, examples...), "\n  "))
		}
		return nil
	})
}

func (c *cluster) checkReplicas() error {
	dirs, err := c.nodeDirs()
	if err != nil {
		return err
	}
	bytes, err := compareReplicas(dirs, c.partitions)
	if err == nil {
		fmt.Printf("Replicas: identical on %d nodes, %s in %d partitions\n", len(dirs), units.FormatBytes(bytes), c.partitions)
	}
	return err
}

// checkNodeLogs fails on an error, since a kill spares the page cache and so should cause none.
func (c *cluster) checkNodeLogs() error {
	lines, err := readNodeLogs(c.logDir(), time.Now())
	if err != nil {
		return err
	}
	fmt.Printf("Nodes: %d elections in the quorum, %d brokers fenced, %d diverged tails dropped\n",
		lines.elections(), len(lines.with(fencedMark)), len(lines.with(truncatedMark)))
	if logged := lines.with(errorMark); len(logged) > 0 {
		return fmt.Errorf("the nodes logged %d errors, among them: %s", len(logged), logged[0])
	}
	return nil
}
