package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/ci/gate"
	"github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/result"
)

//go:embed testdata/slower.go
var slowerSource []byte

// candidate is a build, and what its gates said.
type candidate struct {
	percent, gates int
	binary         string
	verdicts       map[result.Verdict]int
	seconds, cpu   []float64
}

// calibrate takes the candidates in turns, so that a noisy spell falls on all alike.
func calibrate(ctx context.Context, w workspace, same, slower int) error {
	if slower > 0 && runtime.GOOS != "linux" {
		return errors.New("the slower builds use more CPU, which is measured only on Linux; pass -slower 0")
	}
	all := []*candidate{{gates: same, binary: w.binary}, {percent: 25, gates: slower}, {percent: 50, gates: slower}}
	all = slices.DeleteFunc(all, func(c *candidate) bool { return c.gates == 0 })
	if len(all) == 0 {
		return errors.New("-same and -slower ask for no gates")
	}
	for _, c := range all {
		var err error
		if c.verdicts = map[result.Verdict]int{}; c.percent > 0 {
			if c.binary, err = buildSlower(ctx, w, c.percent); err != nil {
				return err
			}
		}
	}
	dir, err := resultsFolder("calibration")
	if err != nil {
		return err
	}
	for round := range max(same, slower) {
		for _, c := range all {
			if round >= c.gates {
				continue
			}
			out := filepath.Join(dir, fmt.Sprintf("slower-%d-gate-%d", c.percent, round+1))
			s, err := w.study(ctx, out, "gate", "--baseline", w.binary, "--candidate", c.binary)
			if err != nil {
				return err
			}
			c.add(s)
		}
	}
	return sumUp(all)
}

func buildSlower(ctx context.Context, w workspace, percent int) (string, error) {
	dir, err := command(ctx, "go", "list", "-f", "{{.Dir}}", commandPackage).Output()
	if err != nil {
		return "", fmt.Errorf("finding %s: %w", commandPackage, err)
	}
	source, overlay := filepath.Join(w.dir, "slower.go"), filepath.Join(w.dir, "overlay.json")
	replace, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(strings.TrimSpace(string(dir)), "slower.go"): source}})
	if err = errors.Join(err, os.WriteFile(source, slowerSource, 0o666), os.WriteFile(overlay, replace, 0o666)); err != nil {
		return "", err
	}
	return w.build(ctx, fmt.Sprintf("slower-by-%d", percent), ".", "-overlay", overlay, fmt.Sprintf("-ldflags=-X main.slowerPercent=%d", percent))
}

func (c *candidate) name() string {
	if c.percent == 0 {
		return "identical"
	}
	return fmt.Sprintf("%d%% slower", c.percent)
}

func (c *candidate) add(s *result.Study) {
	c.verdicts[s.Verdict]++
	c.seconds = append(c.seconds, s.ElapsedS)
	fmt.Printf("%-10s  %-12s  %2d pairs  %3.0f s", c.name(), s.Verdict, len(s.Gate.Candidate.Runs), s.ElapsedS)
	for _, m := range s.Gate.Metrics {
		if m.Name == figure.CPUPerMessage && m.Ratio > 0 {
			c.cpu = append(c.cpu, m.Ratio)
		}
		if m.Gated && m.Low != nil {
			fmt.Printf("  %s ×%.3f (%.3f to %.3f)", m.Name, m.Ratio, *m.Low, *m.High)
		}
	}
	fmt.Println()
}

func sumUp(all []*candidate) error {
	fmt.Printf("\n%-10s  %5s  %4s  %4s  %12s  %11s  %7s  %s\n", "Candidate", "gates", "pass", "fail", "inconclusive", "median time", "longest", "CPU a message, as measured")
	var longest float64
	for _, c := range all {
		longest = max(longest, slices.Max(c.seconds))
		fmt.Printf("%-10s  %5d  %4d  %4d  %12d  %9.0f s  %5.0f s  ×%.3f\n", c.name(), c.gates,
			c.verdicts[result.Pass], c.verdicts[result.Fail], c.verdicts[result.Inconclusive], figure.Median(c.seconds), slices.Max(c.seconds), figure.Median(c.cpu))
	}
	fmt.Println()
	missed := []error{report(time.Duration(longest*float64(time.Second)) <= gate.DefaultTimeLimit, "no gate takes more than %v", gate.DefaultTimeLimit)}
	for _, c := range all {
		switch passed, failed := c.verdicts[result.Pass], c.verdicts[result.Fail]; c.percent {
		case 0:
			missed = append(missed, report(10*failed <= c.gates && 2*passed >= c.gates, "between identical builds, at most a tenth fail and at least half pass"))
		case 50:
			missed = append(missed, report(failed == c.gates, "against a build that is 50%% slower, all fail"))
		}
	}
	return errors.Join(missed...)
}
