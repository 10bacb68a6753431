package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability"
)

// mostInconclusivePercent of the runs may prove nothing.
const mostInconclusivePercent = 5

// deliveryMode has the one anomaly that is its price, if any.
type deliveryMode struct {
	name  string
	price linearizability.Anomaly
}

var deliveryModes = []deliveryMode{
	{"at-most-once", linearizability.LostProcessing},
	{"at-least-once", linearizability.RepeatedProcessing},
	{"exactly-once", ""},
}

// modeOf depends on the seed alone, so that one seed can be run again by itself.
func modeOf(seed uint64) deliveryMode { return deliveryModes[seed%uint64(len(deliveryModes))] }

// seedRange says which seeds of random-faults to run, and how.
type seedRange struct {
	target          string
	first           uint64
	count, parallel int
	// more are further arguments of "brokerlab run".
	more []string
}

func parseSeeds(flags *flag.FlagSet, args []string) (soak, error) {
	var s seedRange
	flags.IntVar(&s.count, "n", 100, "how many seeds")
	flags.Uint64Var(&s.first, "first", 1, "the first seed")
	flags.StringVar(&s.target, "target", "reference", "a system or a target file")
	flags.IntVar(&s.parallel, "parallel", 1, "how many runs at once")
	_ = flags.Parse(args) // It exits on an error.
	if s.more = flags.Args(); len(s.more) > 0 && !strings.HasPrefix(s.more[0], "-") {
		return nil, fmt.Errorf("unexpected argument %q", s.more[0])
	}
	if s.count < 1 || s.parallel < 1 {
		return nil, errors.New("-n and -parallel must be 1 or more")
	}
	return s.run, nil
}

func (s seedRange) run(ctx context.Context, w workspace) error {
	var mu sync.Mutex
	var all seedTally
	byMode := make(map[deliveryMode]seedTally)
	var running errgroup.Group
	running.SetLimit(s.parallel)
	for i := 0; i < s.count && ctx.Err() == nil; i++ {
		seed := s.first + uint64(i)
		running.Go(func() error {
			began, mode := time.Now(), modeOf(seed)
			one, found := s.runOnce(ctx, w, seed)
			if ctx.Err() == nil {
				mu.Lock()
				defer mu.Unlock()
				all, byMode[mode] = all.plus(one), byMode[mode].plus(one)
				progress("seed %d, %s, %.0f s: %s", seed, mode.name, time.Since(began).Seconds(), found)
			}
			return nil
		})
	}
	_ = running.Wait() // None returns an error.
	for _, mode := range deliveryModes {
		fmt.Printf("%-14s %v\n", mode.name, byMode[mode])
	}
	fmt.Printf("%-14s %v\n", "all", all)
	return all.judge()
}

// runOnce keeps the run's folder, with its output, unless it passes.
func (s seedRange) runOnce(ctx context.Context, w workspace, seed uint64) (one seedTally, found string) {
	number, mode := strconv.FormatUint(seed, 10), modeOf(seed)
	dir := filepath.Join(w.dir, "seed-"+number)
	args := []string{"random-faults", "--target", s.target, "--seed", number, "--delivery", mode.name}
	if mode.price == "" {
		args = append(args, "--set", "workload.aborts=10%")
	}
	r, _, err := runScenario(ctx, w.binary, dir, append(args, s.more...))
	if err != nil {
		return seedTally{failed: 1}, err.Error()
	}
	if one = tallyOf(r, mode); one.passed == 0 {
		return one, findings(r) + ". " + strings.Join(r.Reasons, " ")
	}
	_ = os.RemoveAll(dir) // What is left goes with the workspace.
	return one, findings(r)
}

// seedTally counts runs, and what they went through.
type seedTally struct {
	passed, inconclusive, failed int
	faults                       int
	acknowledged                 int64
}

// tallyOf is stricter than the verdict: a safe configuration has no use for the promise's other excuses.
func tallyOf(r *result.Run, mode deliveryMode) seedTally {
	t := seedTally{faults: len(r.Faults), acknowledged: r.Messages.Acked}
	// A deposed node may answer with old offsets until it learns that it is deposed.
	tolerated := []linearizability.Anomaly{mode.price, linearizability.OffsetRegression, linearizability.EndRegression}
	alarming := slices.ContainsFunc(r.Anomalies, func(a result.Anomaly) bool {
		return a.Count > 0 && !slices.Contains(tolerated, linearizability.Anomaly(a.Kind))
	})
	switch {
	case alarming || r.Verdict == result.Fail:
		t.failed = 1
	case r.Verdict == result.Pass:
		t.passed = 1
	default:
		t.inconclusive = 1
	}
	return t
}

func (t seedTally) plus(u seedTally) seedTally {
	return seedTally{t.passed + u.passed, t.inconclusive + u.inconclusive, t.failed + u.failed, t.faults + u.faults, t.acknowledged + u.acknowledged}
}

func (t seedTally) String() string {
	return fmt.Sprintf("%d passed, %d inconclusive, %d failed; %d faults, %s messages acknowledged",
		t.passed, t.inconclusive, t.failed, t.faults, units.FormatCount(t.acknowledged))
}

func (t seedTally) judge() error {
	runs := t.passed + t.inconclusive + t.failed
	switch {
	case t.failed > 0:
		return fmt.Errorf("%d of %d runs failed", t.failed, runs)
	case 100*t.inconclusive > mostInconclusivePercent*runs:
		return fmt.Errorf("%d of %d runs were inconclusive, and at most %d%% may be", t.inconclusive, runs, mostInconclusivePercent)
	}
	return nil
}
