package gate

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/ci/internal/study"
	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/result"
)

func set(settings ...string) (overrides []scenario.Override) {
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		overrides = append(overrides, scenario.Override{Flag: "--set", Key: key, Value: value})
	}
	return overrides
}

// quick is a short run that a busy test machine cannot make inconclusive.
var quick = scenario.Source{Overrides: set("workload.rate=200", "workload.warmup=0s", "workload.duration=100ms", "workload.max_lag=1m", "workload.partitions=1", "workload.assignment=fixed")}

// savedSweep saves runs of one latency, as a sweep that varies nothing would.
func savedSweep(t *testing.T, runs int, latencyUS float64, machine result.Machine) string {
	t.Helper()
	dir, variant := t.TempDir(), result.Variant{}
	for i := range runs {
		variant.Runs = append(variant.Runs, result.Sample{Dir: "runs/first", Verdict: result.Pass, Figures: map[string]float64{p50: latencyUS + float64(i), figure.CPUPerMessage: 5}})
	}
	err := errors.Join(
		result.Save(filepath.Join(dir, "runs", "first"), &result.Run{Verdict: result.Pass, WarmupS: 2, DurationS: 10, Load: result.Workload{Rate: 100}}),
		result.SaveStudy(dir, result.Study{Kind: result.SweepKind, Name: "<b>saved</b>", Verdict: result.Pass, Machine: machine, Sweep: &result.Sweep{Variants: []result.Variant{variant}}}))
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func mustRun(t *testing.T, plan Plan, options scenario.Options, want result.Verdict) (saved *result.Study, dir string) {
	t.Helper()
	options.Dir = t.TempDir()
	_, err := Run(t.Context(), plan, options)
	if err == nil {
		saved, err = result.LoadStudy(options.Dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	if saved.Verdict != want {
		t.Fatalf("got %s for %q with %q, want %s", saved.Verdict, saved.Reasons, saved.Warnings, want)
	}
	return saved, options.Dir
}

func wantIn(t *testing.T, what, got string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(got, fragment) {
			t.Errorf("%s lacks %q:\n%.3000s", what, fragment, got)
		}
	}
}

func TestSavedResultsAreJudgedAndReported(t *testing.T) {
	here, there := result.Machine{CPU: "ours", Cores: 2}, result.Machine{CPU: "theirs", Cores: 2}
	baseline := Side{Target: savedSweep(t, 10, 1000, here)}

	saved, _ := mustRun(t, Plan{Baseline: baseline, Candidate: Side{Target: savedSweep(t, 10, 1050, here)}}, scenario.Options{}, result.Pass)
	if warnings := strings.Join(saved.Warnings, " "); strings.Contains(warnings, "different machine") {
		t.Errorf("on one machine: %s", warnings)
	}

	saved, dir := mustRun(t, Plan{Baseline: baseline, Candidate: Side{Target: savedSweep(t, 10, 1500, there)}}, scenario.Options{}, result.Fail)
	wantIn(t, "the warnings", strings.Join(saved.Warnings, " "), "different machine", "ours in the baseline, theirs in the candidate")
	for name, fragments := range map[string][]string{
		"summary.md":  {"Fail", `\<b\>saved`, "| end_to_end_p50 | 1.00 ms | 1.50 ms |", "49.8%"},
		"junit.xml":   {`failures="2"`, `name="end_to_end_p50"`, `name="cpu_per_message"`},
		"report.html": {"&lt;b&gt;saved", "Beyond the margin", "<title>10: &#43;50.2%</title>"},
	} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		wantIn(t, name, string(text), fragments...)
	}
}

func TestBadPlansAreRefusedBeforeAnythingStarts(t *testing.T) {
	one := Side{Target: savedSweep(t, 1, 1000, result.Machine{})}
	for want, plan := range map[string]Plan{
		"did you mean end_to_end_p50":    {Metrics: []string{"end_to_end_50"}},
		"it takes at least 6":            {Pairs: 5},
		"raise --time-limit":             {Source: scenario.Source{Overrides: set("workload.duration=1m")}},
		"39 runs of each side":           {Baseline: one},
		"1 against 1 runs":               {Baseline: one, Candidate: one},
		"one side is flat out":           {Candidate: Side{Overrides: set("workload.rate=max")}},
		"a gate needs a rate":            {Source: scenario.Source{Overrides: set("workload.rate=search")}},
		"--baseline: no run at":          {Baseline: Side{Target: t.TempDir()}},
		"cannot change the saved":        {Baseline: Side{Target: one.Target, Overrides: set("workload.acks=1")}},
		"--candidate: unknown system":    {Candidate: Side{Target: "kafak"}},
		"not a build of the brokerlab c": {Candidate: Side{Overrides: set("target.binary=gate.go")}},
	} {
		dir := filepath.Join(t.TempDir(), "out")
		_, err := Run(t.Context(), plan, scenario.Options{Dir: dir})
		if _, statErr := os.Stat(dir); !errors.Is(err, scenario.ErrBadInput) || !strings.Contains(err.Error(), want) || statErr == nil {
			t.Errorf("got %v, want bad input with %q and no folder", err, want)
		}
	}
}

func TestABrokenPromiseOutranksTheFigures(t *testing.T) {
	lost := study.Run{Run: &result.Run{Verdict: result.Fail, Reasons: []string{"One was lost."}}, Sample: result.Sample{Figures: map[string]float64{p50: 1}}}
	for role, want := range map[string]result.Verdict{"candidate": result.Fail, "baseline": result.Inconclusive} {
		g, _, err := prepare(Plan{})
		if err != nil {
			t.Fatal(err)
		}
		g.Study = &study.Study{Study: result.Study{Verdict: result.Pass, Gate: &result.Gate{}}}
		map[string]*side{"candidate": g.candidate, "baseline": g.baseline}[role].add(lost)
		if g.conclude(); g.Verdict != want || !g.broken() {
			t.Errorf("the %s lost a message: got %s, want %s", role, g.Verdict, want)
		}
		wantIn(t, "the reasons", strings.Join(g.Reasons, " "), role+" failed verification", "One was lost.")
	}
}

// The broker runs in this process, so its CPU is not known. Whether the rest passes depends on the machine.
func TestPairsAreRunInTurnsAndAnUnknownDefaultIsNotGated(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	plan := Plan{Source: study.With(quick, set("expect.publish_max=1us")...), Candidate: Side{Overrides: set("workload.size=100")}, Pairs: 6, TimeLimit: time.Hour}
	if _, err := Run(t.Context(), plan, scenario.Options{Dir: dir}); err != nil {
		t.Fatal(err)
	}
	saved, err := result.LoadStudy(dir)
	if err != nil {
		t.Fatal(err)
	}
	g := saved.Gate
	if g.Judged != 6 || len(g.Candidate.Runs) != 6 || g.Metrics[0].Low == nil || g.Metrics[1].Gated {
		t.Fatalf("got %+v", g)
	}
	for i := 1; i < 6; i++ {
		if max(g.Baseline.Runs[i-1].Dir, g.Candidate.Runs[i-1].Dir) > min(g.Baseline.Runs[i].Dir, g.Candidate.Runs[i].Dir) {
			t.Errorf("pair %d began before the one before it ended", i+1)
		}
	}
	wantIn(t, "the warnings", strings.Join(saved.Warnings, " "), "CPU is not known", "ignores the thresholds on publish_max")
	wantIn(t, "the differences", strings.Join(g.Differences, " "), "size: 1KiB in the baseline, 100")
}

func TestAnInterruptedGateIsInconclusiveAndKeepsWholePairs(t *testing.T) {
	t.Parallel()
	interrupt, runs := make(chan struct{}), 0
	saved, _ := mustRun(t, Plan{Source: quick, TimeLimit: time.Hour}, scenario.Options{Interrupt: interrupt, Progress: func(scenario.Progress) {
		if runs++; runs == 4 {
			close(interrupt)
		}
	}}, result.Inconclusive)
	if g := saved.Gate; g.Judged != 0 || len(g.Baseline.Runs) != 1 || len(g.Candidate.Runs) != 1 {
		t.Errorf("got %+v", g)
	}
	wantIn(t, "the reasons", strings.Join(saved.Reasons, " "), "cut short: interrupted")
}
