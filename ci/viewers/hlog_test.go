package viewers

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

func TestJavasLogProcessorFindsTheSameLatencies(t *testing.T) {
	t.Parallel()
	// HdrHistogram is among Kafka's jars.
	testenv.NeedKafka(t)
	dir := folderOf(t, 0, quick...)
	r, err := result.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	for tag, want := range map[string]result.Latency{"publish": r.Latency.Publish, "end_to_end": r.Latency.EndToEnd} {
		out, err := exec.CommandContext(t.Context(), "java", "-Duser.language=en", "-cp", filepath.Join(os.Getenv("KAFKA_HOME"), "libs", "*"),
			"org.HdrHistogram.HistogramLogProcessor", "-i", filepath.Join(dir, "latency.hlog"), "-tag", tag, "-outputValueUnitRatio", "1000").CombinedOutput()
		var maxUS float64
		var count int64
		if err == nil {
			_, err = fmt.Sscanf(string(regexp.MustCompile(`#\[Max.*`).Find(out)), "#[Max = %f, Total count = %d]", &maxUS, &count)
		}
		if err != nil || count != want.Count || count != 1000 || math.Abs(maxUS-float64(want.Max)) > 1 {
			t.Errorf("%s: Java finds %d samples up to %v µs (%v), want %d up to %d\n%s", tag, count, maxUS, err, want.Count, want.Max, out)
		}
	}
}
