package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/internal/result"
)

// trials says which built-in scenarios to run, and how.
type trials struct {
	target, pattern   string
	repeats, parallel int
	// more are further arguments of "brokerlab run".
	more []string
}

func parseScenarios(flags *flag.FlagSet, args []string) (soak, error) {
	var t trials
	flags.IntVar(&t.repeats, "n", 10, "how many runs of each scenario")
	flags.StringVar(&t.target, "target", "reference", "a system or a target file")
	flags.StringVar(&t.pattern, "run", "", "a regular expression for the names (default: all that state a verdict)")
	flags.IntVar(&t.parallel, "parallel", 1, "how many runs at once")
	_ = flags.Parse(args) // It exits on an error.
	if t.more = flags.Args(); len(t.more) > 0 && !strings.HasPrefix(t.more[0], "-") {
		return nil, fmt.Errorf("unexpected argument %q; choose scenarios with -run", t.more[0])
	}
	if t.repeats < 1 || t.parallel < 1 {
		return nil, errors.New("-n and -parallel must be 1 or more")
	}
	names, err := t.names()
	return func(ctx context.Context, w workspace) error { return scenarios(ctx, w, t, names) }, err
}

func (t trials) names() (names []string, err error) {
	pattern, err := regexp.Compile(t.pattern)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	for _, b := range scenario.Builtins() {
		// The others measure speed, and want a machine to themselves.
		statesVerdict := bytes.Contains(b.Text, []byte("\n  verdict:"))
		if t.pattern == "" && statesVerdict || t.pattern != "" && pattern.MatchString(b.Name) {
			names = append(names, b.Name)
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("no built-in scenario matches %q", t.pattern)
	}
	return names, nil
}

// scenarios runs each scenario once before it repeats any, so that an interrupted soak has seen them all.
func scenarios(ctx context.Context, w workspace, t trials, names []string) error {
	var mu sync.Mutex
	ran, met := map[string]int{}, map[string]int{}
	var deviations []error
	var running errgroup.Group
	running.SetLimit(t.parallel)
	for i := 0; i < t.repeats*len(names) && ctx.Err() == nil; i++ {
		name, round := names[i%len(names)], 1+i/len(names)
		running.Go(func() error {
			began := time.Now()
			found, err := t.runOnce(ctx, w.binary, name, filepath.Join(w.dir, fmt.Sprintf("%s-%d", name, round)))
			if ctx.Err() != nil {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			if ran[name]++; err != nil {
				deviations, found = append(deviations, fmt.Errorf("%s-%d: %w", name, round, err)), "DEVIATES: "+err.Error()
			} else {
				met[name]++
			}
			progress("%s-%d, %.0f s: %s", name, round, time.Since(began).Seconds(), found)
			return nil
		})
	}
	_ = running.Wait() // None returns an error.
	for _, name := range names {
		fmt.Printf("%-20s %d of %d as stated\n", name, met[name], ran[name])
	}
	return errors.Join(deviations...)
}

// runOnce keeps the run's folder, with its output, only if it deviates.
func (t trials) runOnce(ctx context.Context, binary, name, dir string) (found string, err error) {
	r, exitCode, err := runScenario(ctx, binary, dir, append([]string{name, "--target", t.target}, t.more...))
	if err != nil {
		return "", err
	}
	if found, err = judgeTrial(r, exitCode); err != nil {
		return "", err
	}
	return found, os.RemoveAll(dir)
}

// judgeTrial holds a run that states nothing to a pass without anomalies.
func judgeTrial(r *result.Run, exitCode int) (found string, err error) {
	found = findings(r)
	stated := slices.ContainsFunc(r.Thresholds, func(t result.Threshold) bool { return t.Name == "verdict" })
	unmet := slices.ContainsFunc(r.Thresholds, func(t result.Threshold) bool { return !t.Met })
	switch {
	case unmet || !stated && found != string(result.Pass):
		return "", fmt.Errorf("%s. %s", found, strings.Join(r.Reasons, " "))
	case exitCode != map[result.Verdict]int{result.Fail: exitFail}[r.Verdict]:
		return "", fmt.Errorf("%s, yet the exit code is %d", found, exitCode)
	}
	return found, nil
}
