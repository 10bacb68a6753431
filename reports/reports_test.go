package reports_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports"
)

func TestEveryShapeOfRunRenders(t *testing.T) {
	for name, fixture := range fixtures {
		t.Run(name, func(t *testing.T) {
			r := fixture()
			for _, text := range render(t, r).byFormat() {
				wantNoText(t, regexp.MustCompile(`srcdoc="[^"]*"`).ReplaceAllString(text, ""), "NaN", "Inf", "%!", "ZgotmplZ")
				wantText(t, strings.ToLower(text), string(r.Verdict))
				wantText(t, text, r.Reasons...)
				wantText(t, text, r.Warnings...)
			}
		})
	}
}

func TestFormatsAgreeOnWhatMatters(t *testing.T) {
	with := func(change func(*result.Run)) *result.Run {
		r := passingRun()
		change(r)
		return r
	}
	for name, c := range map[string]struct {
		run          *result.Run
		want, reject []string
	}{
		"counts are exact": {
			run: failingRun(), want: []string{"1,204 found", "37 found, allowed", "3,435,833", "due but never sent"},
		},
		"a rate just short is not 100%": {
			run: passingRun(), want: []string{"99.99% of the 20,000 asked"}, reject: []string{"closed-loop", "before its producer"},
		},
		"a pass owns up to what it excused": {
			run: flatOutRun(), want: []string{"allows what was found: 12 lost", "acks=0 promises no delivery."},
		},
		"flat out is closed-loop": {
			run: flatOutRun(), want: []string{"closed-loop"}, reject: []string{"Generator lag", "Publish from actual send", "asked"},
		},
		"acks=0 acknowledges nothing": {
			run: flatOutRun(), want: []string{"240,000 written to the socket", "ends at the socket"}, reject: []string{"240,000 acknowledged"},
		},
		"early delivery is explained": {run: failingRun(), want: []string{"End-to-end latency is below publish latency"}},
		"nothing measured is not zero": {
			run: interruptedRun(), want: []string{"Not measured", "No latency was measured", "No check ran"}, reject: []string{"µs", "0% of"},
		},
		"a missed threshold blames no check": {
			run:  with(func(r *result.Run) { r.Verdict, r.Thresholds[0].Met = result.Fail, false }),
			want: []string{"The run missed a threshold."},
		},
		"a thin percentile is flagged": {run: passingRun(), want: []string{"Fewer than 100 samples"}},
		"100 samples beyond are enough": {
			run:    with(func(r *result.Run) { r.Latency = result.Latencies{Publish: latency(1_000_000, 900, 9000)} }),
			reject: []string{"Fewer than 100 samples"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, text := range render(t, c.run).byFormat() {
				wantText(t, text, c.want...)
				wantNoText(t, text, c.reject...)
			}
		})
	}
}

func TestBadInputIsToldFromOtherErrors(t *testing.T) {
	missing, outDir := filepath.Join(t.TempDir(), "no\nrun"), filepath.Join(t.TempDir(), "out")
	for _, err := range []error{reports.Render(missing, outDir), reports.Summary(io.Discard, missing, false)} {
		if !errors.Is(err, reports.ErrBadResult) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %q, want one line that wraps ErrBadResult", err)
		}
	}
	if _, err := os.Stat(outDir); err == nil {
		t.Error("bad input left an output folder")
	}

	runDir := save(t, passingRun())
	err := reports.Render(runDir, filepath.Join(runDir, "result.json", "out"))
	if err == nil || errors.Is(err, reports.ErrBadResult) {
		t.Errorf("got %v for an output folder that cannot be made, want another error", err)
	}
}
