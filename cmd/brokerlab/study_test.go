package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

// brief makes runs that a busy test machine cannot make inconclusive.
var brief = []string{"--warmup", "0s", "--partitions", "1", "--set", "workload.max_lag=1m", "--out", "out"}

func studyOf(t *testing.T, dir string, wantCode int, args ...string) (*result.Study, string) {
	t.Helper()
	code, stdout, stderr := brokerlab(t, dir, slices.Concat(args, brief)...)
	s, err := result.LoadStudy(filepath.Join(dir, "out"))
	if code != wantCode || err != nil {
		t.Fatalf("exit %d, %v\n%s\n%s", code, err, stdout, stderr)
	}
	if got, want := namesIn(t, filepath.Join(dir, "out")), []string{"junit.xml", "report.html", "result.json", "runs", "summary.md"}; !slices.Equal(got, want) {
		t.Errorf("the folder holds %v, want %v", got, want)
	}
	return s, stdout
}

func TestASweepRunsEveryVariantInEachRoundAndFailsWithAny(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// No broker answers within a microsecond.
	s, stdout := studyOf(t, dir, exitFail, "sweep", "--vary", "expect.publish_p50=1us,1h", "--vary", "size=100B", "--repeat", "2",
		"--rate", "200", "--duration", "100ms", "--target", testenv.Binary(t))
	strict, lax := s.Sweep.Variants[0], s.Sweep.Variants[1]
	if max(strict.Runs[0].Dir, lax.Runs[0].Dir) > min(strict.Runs[1].Dir, lax.Runs[1].Dir) || strict.Runs[1].Verdict != result.Fail || lax.Runs[1].Verdict != result.Pass {
		t.Errorf("got %+v", s.Sweep)
	}
	if !strings.Contains(stdout, "expect.publish_p50=1h, size=100B") || !strings.Contains(stdout, "0 of 2") {
		t.Errorf("printed\n%s", stdout)
	}
	r, err := result.Load(filepath.Join(dir, "out", lax.Runs[0].Dir))
	if err != nil {
		t.Fatal(err)
	}
	if r.Load.SizeBytes != 100 || !slices.ContainsFunc(r.Versions, func(v result.Version) bool { return strings.HasSuffix(v.Version, filepath.Base(testenv.Binary(t))) }) {
		t.Errorf("ran %+v on %+v", r.Load, r.Versions)
	}
}

func TestASearchReportsOnlyARateThatItConfirmed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// A starved machine may make a backlog, and so a lower rate or none. Either way the search ends.
	code, stdout, stderr := brokerlab(t, dir, slices.Concat([]string{"capacity", "--max-rate", "67", "--duration", "750ms", "--expect", "publish_p50=1h"}, brief)...)
	s, err := result.LoadStudy(filepath.Join(dir, "out"))
	if err != nil {
		t.Fatalf("exit %d, %v\n%s\n%s", code, err, stdout, stderr)
	}
	c, last := s.Capacity, s.Capacity.Trials[len(s.Capacity.Trials)-1]
	if confirmed := last.Confirming && last.Held; confirmed != (code == 0) || confirmed != (c.Rate == 67 && c.Dir == last.Dir) || !strings.Contains(stdout, "publish_p50 at most 1h") {
		t.Errorf("exit %d with %+v\n%s", code, c, stdout)
	}
}

func TestStudiesRefuseBadInput(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "w.yaml"), []byte("partitionsPerTopic: 1\nproducerRate: 0\ntestDurationMinutes: 1\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"gate":                                 "name what to compare",
		"gate --baseline=":                     "--baseline: has no value",
		"gate --baseline reference --margin 0": "not above zero",
		"gate --candidate-set acks":            "expected key=value",
		"gate --candidate-set acks=2":          "--candidate-set",
		"capacity --rate 5":                    "--max-rate",
		"capacity --probe 1ms":                 "--probe must be at least",
		"run w.yaml --duration 1ms":            "that of the confirming run",
		"sweep w.yaml":                         "a sweep needs a rate",
		"sweep --vary size=100B,1":             "--vary workload.size",
		"sweep --vary size=":                   "has no values",
		"sweep --vary acks=1 --vary acks=all":  "given twice",
	} {
		if code, _, stderr := brokerlab(t, dir, strings.Fields(line)...); code != exitBadInput || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit %d with %q, want %q", line, code, stderr, want)
		}
	}
	if got := namesIn(t, dir); len(got) != 1 {
		t.Errorf("left %v", got)
	}
}

func TestAStudyThatCannotRunMayBeTriedAgainAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	target := fmt.Sprintf("command: [%q, no-such-command, \"${port}\"]\n", testenv.Binary(t))
	if err := os.WriteFile(filepath.Join(dir, "broken.yaml"), []byte(target), 0o666); err != nil {
		t.Fatal(err)
	}
	args := []string{"sweep", "--repeat", "1", "--rate", "200", "--duration", "100ms"}
	if code, _, stderr := brokerlab(t, dir, slices.Concat(args, brief, []string{"--target", "broken.yaml"})...); code != exitCouldNotRun {
		t.Errorf("exit %d with %q", code, stderr)
	}
	studyOf(t, dir, 0, args...)
	if code, _, stderr := brokerlab(t, dir, slices.Concat(args, brief)...); code != exitBadInput || !strings.Contains(stderr, "already holds") {
		t.Errorf("exit %d with %q", code, stderr)
	}
}
