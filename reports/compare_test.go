package reports_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports"
)

// compare returns the page, the Markdown and the terminal's summary.
func compare(t *testing.T, dirs ...string) map[string]string {
	t.Helper()
	var terminal strings.Builder
	outDir := t.ArtifactDir()
	err := reports.Compare(&terminal, dirs, outDir, false)
	page, pageErr := os.ReadFile(filepath.Join(outDir, "report.html"))
	markdown, markdownErr := os.ReadFile(filepath.Join(outDir, "summary.md"))
	if err := errors.Join(err, pageErr, markdownErr); err != nil {
		t.Fatal(err)
	}
	return map[string]string{"HTML": string(page), "Markdown": string(markdown), "terminal": terminal.String()}
}

func TestAComparisonShowsOnlyWhatDiffers(t *testing.T) {
	other := passingRun()
	other.Settings[3].Value, other.Latency.EndToEnd.P50 = "5ms", 2*other.Latency.EndToEnd.P50
	for _, text := range compare(t, save(t, passingRun()), save(t, other)) {
		wantText(t, flat(text), "linger", "5ms", "B against A", "+100")
		wantNoText(t, text, "idempotence", "different durability", "different machines")
	}
	wantText(t, compare(t, save(t, other), save(t, other))["HTML"], "No setting differs.")
}

func TestAComparisonWarnsOfWhatMakesItUnfair(t *testing.T) {
	for warning, change := range map[string]func(*result.Run){
		"promise different durability, and the weaker promise is usually the faster. Acks is all in A; 1 in B": func(r *result.Run) { r.Load.Acks = "1" },
		"The number of replicas is 1 in A; 3 in B":                                                             func(r *result.Run) { r.Load.Replicas = 3 },
		"may mean different durability":                                                                        func(r *result.Run) { r.Promise = []string{"It is synced first."} },
		"cannot be set against latency at a rate":                                                              func(r *result.Run) { r.Load.Rate = 0 },
		"made on different machines":                                                                           func(r *result.Run) { r.Machine.Cores = 2 },
		"B did not pass":                                                                                       func(r *result.Run) { *r = *inconclusiveRun() },
	} {
		other := passingRun()
		change(other)
		for _, text := range compare(t, save(t, passingRun()), save(t, other)) {
			wantText(t, flat(text), warning)
		}
	}
}

func TestEveryShapeOfRunCanBeCompared(t *testing.T) {
	for _, fixture := range fixtures {
		page := compare(t, save(t, fixture()), save(t, passingRun()))["HTML"]
		wantNoText(t, page, "NaN", "Inf", "<script")
		if charts := strings.Count(page, `role="img"`); charts != 6 || strings.Count(page, "The table behind this chart") != charts {
			t.Errorf("%s gives %d charts, or lacks their tables", fixture().Name, charts)
		}
	}
}

func TestTextStaysTextInAComparison(t *testing.T) {
	for name, text := range compare(t, save(t, runSaying("<marquee>\x1b[2J")), save(t, passingRun())) {
		if wantNoText(t, text, "\x1b"); name != "terminal" {
			wantNoText(t, text, "<marquee>")
		}
	}
}

func savedGate(t *testing.T, day int, ratio float64) string {
	t.Helper()
	dir := t.TempDir()
	metric := result.Comparison{Name: "end_to_end_p50", Gated: true, Verdict: result.Pass, Baseline: 1000, Candidate: 1000 * ratio, Ratio: ratio, Margin: 1.1}
	gate := result.Study{
		Kind: result.GateKind, Name: "steady", Verdict: result.Pass, Started: time.Date(2026, 3, day, 0, 0, 0, 0, time.UTC),
		Gate: &result.Gate{Metrics: []result.Comparison{metric}},
	}
	if err := result.SaveStudy(dir, gate); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestGatesAreChartedOldestFirst(t *testing.T) {
	findings := between(t, compare(t, savedGate(t, 2, 1.07), savedGate(t, 1, 1.03))["HTML"], `id="findings"`, "</section>")
	if older, newer := strings.Index(findings, "1.03"), strings.Index(findings, "1.07"); older < 0 || newer < older {
		t.Errorf("got %s", findings)
	}
}

func TestWhatCannotBeComparedIsRefused(t *testing.T) {
	run := save(t, passingRun())
	for says, dirs := range map[string][]string{
		"only runs, or only gates": {run, savedGate(t, 1, 1)},
		"name at most 6":           slices.Repeat([]string{run}, 7),
		"at least two":             {run},
		"nowhere":                  {run, "nowhere"},
	} {
		if err := reports.Compare(new(strings.Builder), dirs, t.TempDir(), false); !errors.Is(err, reports.ErrBadResult) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	if err := reports.Compare(new(strings.Builder), []string{run, run}, run, false); err == nil || !strings.Contains(err.Error(), "overwrite") {
		t.Errorf("writing into a run gives %v", err)
	}
}
