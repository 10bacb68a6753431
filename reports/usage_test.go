package reports

import (
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
)

func TestTheSummaryShowsCostAndWhatIsNotKnown(t *testing.T) {
	dir := t.TempDir()
	node := result.Spent{CPUS: new(0.5), CPUPerMessageUS: new(2.5), PeakMemoryBytes: new(int64(3 << 20))}
	err := result.Save(dir, &result.Run{
		Verdict: result.Inconclusive, Thresholds: []result.Threshold{{Name: "written_per_message", Want: "at most 1", Got: "no measurement", Unknown: true}},
		Usage: &result.Usage{Seconds: 2, Nodes: []result.NodeUsage{{Name: "node 1", Spent: node}}, Busy: new(0.5), Steal: new(0.012), Unknown: []string{"Writes are not counted."}},
	})
	var out strings.Builder
	if err == nil {
		err = Summary(&out, dir, false)
	}
	if err != nil {
		t.Fatal(err)
	}
	got := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{"node 1 2.5 µs 0.25 3 MiB – –", "50% busy, with 1.2% stolen", "Writes are not counted.", "written_per_message not known"} {
		if !strings.Contains(got, want) {
			t.Errorf("the summary lacks %q:\n%s", want, out.String())
		}
	}
}
