package formats

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/ci/scenario"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/reports"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata/1", name))
	must(t, err)
	return data
}

func TestHistories(t *testing.T) {
	var texts [3]bytes.Buffer
	for i, c := range []struct {
		name           string
		sent, received int64
	}{{"history.jsonl", 3, 3}, {"history.bin", 3, 3}, {"run/history.bin", 958, 958}} {
		h, err := history.Parse(read(t, c.name))
		must(t, err)
		must(t, h.WriteJSON(&texts[i]))
		report, err := linearizability.Check(t.Context(), h, linearizability.Options{})
		must(t, err)
		if report.Verdict != linearizability.Pass || report.Counts.Sent != c.sent || report.Counts.Received != c.received {
			t.Errorf("%s: %s", c.name, report)
		}
	}
	if texts[0].String() != texts[1].String() {
		t.Errorf("the two forms of one history differ:\n%s\n%s", &texts[0], &texts[1])
	}
}

func TestResults(t *testing.T) {
	for name, into := range map[string]any{"run": new(result.Run), "conform": new(result.Conformance), "gate": new(result.Study), "sweep": new(result.Study)} {
		// A field that today's types lack would otherwise be dropped without a word.
		decoder := json.NewDecoder(bytes.NewReader(read(t, name+"/result.json")))
		decoder.DisallowUnknownFields()
		must(t, decoder.Decode(into))
		must(t, reports.Render("testdata/1/"+name, t.TempDir()))
	}
	var summary strings.Builder
	must(t, reports.Summary(&summary, "testdata/1/run", false))
	for _, want := range []string{"PASS", "958", "kill node 3"} {
		if !strings.Contains(summary.String(), want) {
			t.Errorf("the summary lacks %q:\n%s", want, &summary)
		}
	}
	must(t, reports.Compare(io.Discard, []string{"testdata/1/run", "testdata/1/run"}, t.TempDir(), false))
}

func TestASavedScenario(t *testing.T) {
	s, err := scenario.Load(scenario.Source{Scenario: "testdata/1/run/scenario.yaml"})
	must(t, err)
	for line := range bytes.Lines(read(t, "run/scenario.yaml")) {
		if !bytes.Contains(s.YAML(), line) {
			t.Errorf("it no longer says %q", line)
		}
	}
}

func TestATargetFile(t *testing.T) {
	program, err := os.Executable()
	must(t, err)
	t.Setenv("BROKERLAB", program)
	must(t, testbed.Validate(testbed.Options{File: "testdata/1/target.yaml"}))
}
