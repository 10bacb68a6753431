// Package scenariotest runs a scenario from a Go test.
package scenariotest

import (
	"os"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/reports"
)

// Options may be left zero.
type Options struct {
	// Set overrides keys of the scenario, as "brokerlab run --set" does:
	// "target=kafka", "workload.rate=500".
	Set []string
	// Binary is the path of a brokerlab command, to serve the reference broker with
	// a process for each node. Without it the nodes run in the test's own
	// process, where they cannot be paused or given a failing disk.
	Binary string
}

// Run makes one run of a built-in scenario or a scenario file, and logs its
// summary. It ends the test unless the run gives the verdict and the anomalies
// that the scenario states, or passes if it states none. Inconclusive is a
// failure, and so is a fault that this machine cannot give.
//
// The run's folder is in the test's ArtifactDir, which "go test -artifacts" keeps.
func Run(tb testing.TB, nameOrFile string, o Options) scenario.Outcome {
	tb.Helper()
	source := scenario.Source{Scenario: nameOrFile}
	for _, setting := range o.Set {
		key, value, found := strings.Cut(setting, "=")
		if !found {
			tb.Fatalf("Options.Set has %q; expected key=value", setting)
		}
		source.Overrides = append(source.Overrides, scenario.Override{Flag: "Options.Set " + key, Key: key, Value: value})
	}
	s, err := scenario.Load(source)
	if err != nil {
		tb.Fatal(err)
	}
	for _, warning := range s.Warnings() {
		tb.Log("warning:", warning)
	}
	dir, err := os.MkdirTemp(tb.ArtifactDir(), "run-") //nolint:usetesting // A TempDir would not outlive the test.
	if err != nil {
		tb.Fatal(err)
	}
	outcome, err := s.Run(tb.Context(), scenario.Options{Dir: dir, Binary: o.Binary, Progress: func(p scenario.Progress) {
		if p.Fault != "" {
			tb.Log(p.Fault)
		}
	}})
	if err != nil {
		tb.Fatal(err)
	}
	var summary strings.Builder
	if err := reports.Summary(&summary, outcome.Dir, false); err != nil {
		tb.Fatal(err)
	}
	if tb.Log("\n" + summary.String()); !outcome.AsExpected {
		tb.Fatalf("the run is not as its scenario states: %s. %s", outcome.Verdict, strings.Join(outcome.Reasons, " "))
	}
	return outcome
}
