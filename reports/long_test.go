package reports_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports"
)

// An hour's run is cut into 600 intervals. These leave room for its warm-up and its drain.
const (
	hourIntervals = 660
	hourStepS     = 6
	hourSamples   = 1000
)

// hourRun has the most nodes, partitions and subscriptions that a result keeps, and latencies from 10 µs to 10 s in every interval.
func hourRun() *result.Run {
	r, random := failoverRun(), rand.New(rand.NewPCG(3, 4))
	r.DurationS, r.Timeline, r.Usage, r.Skew = 3600, timeline(hourIntervals), new(result.Usage), new(result.Skew)
	bins := func() (b result.Bins) {
		for b.First = 5; len(b.Counts) < 30; {
			b.Counts = append(b.Counts, 1+random.Int64N(100_000))
		}
		return b
	}
	draw := func() result.Draw {
		return result.Draw{Cores: new(random.Float64()), MemoryBytes: new(random.Int64N(1 << 32)), WrittenBytes: new(random.Int64N(1 << 32))}
	}
	for n := range 9 {
		r.Usage.Nodes = append(r.Usage.Nodes, result.NodeUsage{Name: "node " + strconv.Itoa(n+1)})
	}
	for n := range r.Timeline {
		i := &r.Timeline[n]
		i.StartS, i.EndS, i.PublishBins, i.EndToEndBins = float64(n*hourStepS), float64((n+1)*hourStepS), bins(), bins()
		i.Backlog = bins().Counts[:8]
		used := result.UsageInterval{StartS: i.StartS, EndS: i.EndS, Generator: draw(), GCPauseUS: random.Int64N(9000), Steal: new(random.Float64())}
		for range r.Usage.Nodes {
			used.Nodes = append(used.Nodes, draw())
		}
		r.Usage.Series = append(r.Usage.Series, used)
	}
	for p := range 1024 {
		r.Skew.Partitions = append(r.Skew.Partitions, result.PartitionLoad{Partition: p, Writes: random.Int64N(1e6), MeanUS: 1 + random.Int64N(1e4), MaxUS: 1e4 + random.Int64N(1e6)})
	}
	return r
}

func hourLog(t *testing.T) []byte {
	t.Helper()
	h, random := hdrhistogram.New(1, 3600e9, 3), rand.New(rand.NewPCG(5, 6))
	var encodings [7][]byte
	for i := range encodings {
		h.Reset()
		for range hourSamples {
			_ = h.RecordValue(int64(math.Pow(10, 4+6*random.Float64()))) // It is in range.
		}
		var err error
		if encodings[i], err = h.Encode(hdrhistogram.V2CompressedEncodingCookieBase); err != nil {
			t.Fatal(err)
		}
	}
	log := []byte("#[Histogram log format version 1.3]\n")
	for n := range hourIntervals {
		for i, tag := range []string{"publish", "end_to_end", "publish_from_send", "generator_lag"} {
			log = fmt.Appendf(log, "Tag=%s,%d.000,%d.000,10000.000,%s\n", tag, n*hourStepS, hourStepS, encodings[(n+i)%len(encodings)])
		}
	}
	return log
}

func TestAnHoursReportIsSmallAndKeepsEverySample(t *testing.T) {
	t.Parallel()
	dir := save(t, hourRun())
	if err := os.WriteFile(filepath.Join(dir, "latency.hlog"), hourLog(t), 0o666); err != nil {
		t.Fatal(err)
	}
	outDir := t.ArtifactDir()
	if err := reports.Render(dir, outDir); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(outDir, "report.html"))
	if t.Logf("the page has %d bytes", len(page)); err != nil || len(page) >= 5e6 {
		t.Fatalf("the page is too large (%v)", err)
	}
	wantText(t, string(page), `id="heatmap"`, `id="skew"`, `id="cost"`, "intervals joined into one")

	log, err := base64.StdEncoding.DecodeString(between(t, string(page), "data:text/plain;base64,", `"`))
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int64{}
	for reader := hdrhistogram.NewHistogramLogReader(bytes.NewReader(log)); ; {
		h, err := reader.NextIntervalHistogram()
		if err != nil {
			t.Fatal(err)
		} else if h == nil {
			break
		}
		counts[h.Tag()] += h.TotalCount()
	}
	if len(counts) != 4 || counts["publish"] != hourIntervals*hourSamples || counts["generator_lag"] != hourIntervals*hourSamples {
		t.Errorf("the download has %v", counts)
	}
}

func TestOnlyALatencyLogGoesIntoThePage(t *testing.T) {
	for says, put := range map[string]func(path string) error{
		"it is not an interval log": func(path string) error { return os.WriteFile(path, []byte("private"), 0o666) },
		"it is not a regular file":  func(path string) error { return os.Symlink("result.json", path) },
	} {
		dir := save(t, passingRun())
		if err := put(filepath.Join(dir, "latency.hlog")); err != nil {
			t.Fatal(err)
		}
		if err := reports.Render(dir, dir); err != nil {
			t.Fatal(err)
		}
		if page, err := os.ReadFile(filepath.Join(dir, "report.html")); err != nil || !strings.Contains(string(page), says) || bytes.Contains(page, []byte("data:text")) {
			t.Errorf("the page does not say that %s (%v)", says, err)
		}
	}
}

func TestTheHeatmapAndTheSkewGiveTheirCounts(t *testing.T) {
	r := passingRun()
	r.Timeline[0].PublishBins = result.Bins{First: 15, Counts: []int64{4321, 0, 7}}
	r.Skew = &result.Skew{Partitions: []result.PartitionLoad{{Writes: 100, MeanUS: 900, MaxUS: 2000}, {Partition: 1, Writes: 300, MeanUS: 500, MaxUS: 700}}}
	page := render(t, r).html
	wantText(t, between(t, page, `id="heatmap"`, "</section>"), "under 1.58", "<td>4,321</td><td>0</td><td>7</td>")
	wantText(t, between(t, page, `id="skew"`, "</section>"), "partition, 1, took 300 writes, which is 1.50 times the mean", "The slowest, 0,")
}
