package reports_test

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports"
)

// fixtures are made-up runs, one for each shape that a report must handle.
var fixtures = map[string]func() *result.Run{
	"passing":      passingRun,
	"failing":      failingRun,
	"flat-out":     flatOutRun,
	"inconclusive": inconclusiveRun,
	"interrupted":  interruptedRun,
	"task queue":   taskQueueRun,
	"bank":         bankRun,
	"pictured":     picturedRun,
}

func passingRun() *result.Run {
	r := &result.Run{
		Name:    "steady",
		Verdict: result.Pass,
		Promise: []string{
			"Every acknowledged message is in the log exactly once, undamaged, in the order its producer sent it.",
			"An acknowledgement does not wait for the disk, so a power cut could lose messages.",
		},
		Started: time.Date(2026, 3, 14, 9, 26, 53, 0, time.UTC),
		WarmupS: 2, DurationS: 10,
		Target: result.Target{Name: "reference", Nodes: 1, Launched: true},
		Load: result.Workload{
			Rate: 20000, SizeBytes: 1024, Topics: 1, Partitions: 6, Replicas: 1,
			Producers: 2, Subscriptions: 1, Consumers: 2, Acks: "all", Compression: "lz4",
		},
		Messages:   result.Messages{Sent: 240000, Acked: 240000, Received: 240000, ReadBack: 240000},
		Coverage:   result.Coverage{LogMessages: 240000, PorcupineMessages: 239904},
		Throughput: result.Throughput{MessagesPerS: 19998.4, BytesPerS: 19998.4 * 1024, ReceivedPerS: 19998, CompressionRatio: 0.61},
		Latency: result.Latencies{
			Publish:         latency(200000, 900, 14000),
			EndToEnd:        latency(200000, 1200, 19000),
			PublishFromSend: latency(200000, 700, 9000),
			GeneratorLag:    latency(200000, 60, 2100),
		},
		Thresholds: []result.Threshold{{Name: "end_to_end_p50", Want: "at most 50ms", Got: "1.2ms", Met: true}},
		Timeline:   timeline(49),
		Settings: []result.Setting{
			{Group: "workload", Name: "seed", Value: "1"},
			{Group: "workload", Name: "keys", Value: "10000"},
			{Group: "producer", Name: "acks", Value: "all"},
			{Group: "producer", Name: "linger", Value: "1ms"},
			{Group: "producer", Name: "enable.idempotence", Value: "true"},
			{Group: "consumer", Name: "max.partition.fetch.bytes", Value: "1048576"},
			{Group: "broker", Name: "fetch.path", Value: "sendfile"},
		},
		Versions: []result.Version{{Name: "brokerlab", Version: "v0.1.0"}, {Name: "Go", Version: "go1.26.0"}},
		Machine:  result.Machine{OS: "linux", Arch: "amd64", Kernel: "6.8.0", CPU: "Example CPU @ 3.0GHz", Cores: 8, MemoryBytes: 16 << 30},
		Command:  "brokerlab run steady --rate 20000 --size 1KiB --duration 10s --warmup 2s --seed 1",
	}
	for _, a := range [][2]string{
		{"lost", "An acknowledged message is missing from the log."},
		{"duplicate", "A message is in the log more than once."},
		{"reordered", "A message is ahead of one that its producer sent earlier."},
		{"corrupt", "A message does not match its checksum."},
		{"skipped", "A consumer passed over a message that is in the log."},
		{"phantom", "A message was read that nobody sent."},
		{"aborted-read", "A message was read although its send was refused."},
		{"inconsistent-offset", "Two clients saw different messages at one offset."},
		{"not-linearizable", "No order of a partition's operations explains what clients saw."},
	} {
		r.Anomalies = append(r.Anomalies, result.Anomaly{Kind: a[0], Meaning: a[1]})
	}
	return r
}

// failingRun has a stall of two seconds, with loss and allowed duplicates.
func failingRun() *result.Run {
	r := passingRun()
	r.Name, r.Verdict, r.DurationS = "failover", result.Fail, 170
	r.Reasons = []string{"1,204 acknowledged messages were lost.", "end_to_end_p99 was 1.4s, above 50ms."}
	r.Warnings = []string{"The generator and the broker shared 8 cores."}
	r.Messages = result.Messages{Sent: 3440000, Acked: 3437000, Failed: 1000, Unknown: 2000, Received: 3435833, ReadBack: 3435833, Unsent: 7}
	r.Anomalies[0].Count = 1204
	r.Anomalies[0].Examples = []result.Example{
		{Text: "Message 81,233 of producer 1 was acknowledged at partition 3, offset 27,011, and is not in the log.", Evidence: []string{
			"60.1021s  producer 1  send     message 81233",
			"60.1034s  producer 1  ack      message 81233 at partition 3 offset 27011",
			"172.410s  read-back   deliver  message 90002 at partition 3 offset 27011",
		}},
		{Text: "Message 81,234 of producer 1 is not in the log."},
	}
	r.Anomalies[1].Count, r.Anomalies[1].Allowed = 37, true
	r.Anomalies[1].Excuse = "Idempotence is off, and sends were retried."
	r.Anomalies[1].Examples = []result.Example{{Text: "Message 7 is at offsets 3 and 9."}}
	r.Thresholds = append(r.Thresholds, result.Threshold{Name: "end_to_end_p99", Want: "at most 50ms", Got: "1.4s"})
	r.Latency.Publish, r.Latency.EndToEnd = latency(3400000, 1300, 2010000), latency(3400000, 1100, 2300000)
	r.Timeline = timeline(700)
	for i := 240; i < 248; i++ {
		stalled := &r.Timeline[i]
		stalled.Acked, stalled.Received, stalled.Errors = 0, 0, 375
		stalled.Publish, stalled.EndToEnd = result.Spread{}, result.Spread{}
	}
	after := &r.Timeline[248]
	after.Acked, after.Received = 14000, 13000
	after.Publish = result.Spread{Count: 14000, P50: 900000, P99: 1990000, Max: 2010000}
	after.EndToEnd = result.Spread{Count: 13000, P50: 1000000, P99: 2200000, Max: 2300000}
	return r
}

func flatOutRun() *result.Run {
	r := passingRun()
	r.Load.Rate, r.Load.Acks = 0, "0"
	r.Latency.GeneratorLag = result.Latency{}
	r.Anomalies[0].Count, r.Anomalies[0].Allowed, r.Anomalies[0].Excuse = 12, true, "acks=0 promises no delivery."
	return r
}

func inconclusiveRun() *result.Run {
	r := passingRun()
	r.Verdict, r.Reasons = result.Inconclusive, []string{"The generator fell behind by its own fault."}
	r.Latency = result.Latencies{Publish: latency(40, 900, 3000)}
	for i := range r.Timeline {
		r.Timeline[i].EndToEnd = result.Spread{}
		if i%4 != 0 {
			r.Timeline[i].Publish = result.Spread{}
		}
	}
	return r
}

// interruptedRun was stopped before anything was recorded.
func interruptedRun() *result.Run {
	full := passingRun()
	return &result.Run{
		Name: "steady", Verdict: result.Inconclusive, Reasons: []string{"The run was interrupted."},
		Promise: full.Promise, Target: full.Target, Load: full.Load, WarmupS: 0.4,
	}
}

func latency(count, typical, worst int64) result.Latency {
	deepest := math.Log10(float64(count))
	at := func(nines float64) int64 {
		share := min(nines/deepest, 1)
		body := float64(typical) * (1.4 - math.Pow(10, -nines))
		return int64(math.Round(body * math.Pow(float64(worst)/(1.4*float64(typical)), share*share*(3-2*share))))
	}
	l := result.Latency{Count: count, Mean: typical, P50: at(0.3), P90: at(1), P99: at(2), P999: at(3), P9999: at(4), Max: at(math.Inf(1))}
	for step := range int(deepest*10) + 1 {
		nines := float64(step) / 10
		l.Curve = append(l.Curve, result.Point{Percentile: 100 - 100*math.Pow(10, -nines), US: at(nines)})
	}
	return l
}

func timeline(intervals int) []result.Interval {
	random := rand.New(rand.NewPCG(1, 2))
	spread := func(typical float64) result.Spread {
		p99 := typical * (2.5 + random.Float64())
		return result.Spread{Count: 5000, P50: int64(typical * (1 + random.Float64()/8)), P99: int64(p99), Max: int64(p99 * (1.2 + random.ExpFloat64()/2))}
	}
	var all []result.Interval
	for i := range intervals {
		all = append(all, result.Interval{
			StartS: float64(i) / 4, EndS: float64(i+1) / 4,
			Due: 5000, Sent: 5000, Acked: 4960 + random.Int64N(80), Received: 4950 + random.Int64N(100),
			Publish: spread(900), EndToEnd: spread(1200), GeneratorLag: spread(60),
		})
	}
	return all
}

// rendered is one run in every format.
type rendered struct{ html, junit, markdown, terminal string }

func (r rendered) byFormat() map[string]string {
	return map[string]string{"HTML": r.html, "JUnit": r.junit, "Markdown": r.markdown, "terminal": r.terminal}
}

// render leaves its files where `go test -artifacts` keeps them, to be looked at.
func render(t *testing.T, r *result.Run) rendered {
	t.Helper()
	runDir, outDir := save(t, r), t.ArtifactDir()
	if err := reports.Render(runDir, outDir); err != nil {
		t.Fatal(err)
	}
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(outDir, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	return rendered{read("report.html"), read("junit.xml"), read("summary.md"), summary(t, runDir, false)}
}

func save(t *testing.T, r *result.Run) string {
	t.Helper()
	dir := t.TempDir()
	if err := result.Save(dir, r); err != nil {
		t.Fatal(err)
	}
	return dir
}

func summary(t *testing.T, runDir string, color bool) string {
	t.Helper()
	var out strings.Builder
	if err := reports.Summary(&out, runDir, color); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func wantText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing", want)
		}
	}
}

func wantNoText(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, u := range unwanted {
		if at := strings.Index(text, u); at >= 0 {
			t.Errorf("found %q in %q", u, text[max(0, at-60):min(len(text), at+60)])
		}
	}
}
