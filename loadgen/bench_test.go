package loadgen

import (
	"io"
	"runtime"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/nulldriver"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// onNullDriver sends exactly so many messages of 100 bytes, by way of a ceiling.
func onNullDriver(tb testing.TB, rate float64, messages int) *Measurements {
	w := Workload{
		Topics: 1, Partitions: 1, Producers: 1, Consumers: 1, Rate: rate, Duration: time.Hour, Drain: time.Second,
		SizeBytes: 100, BufferBytes: 1 << 20, Delivery: history.AtLeastOnce, Ceiling: Ceiling{Bytes: 100 * int64(messages)},
	}
	h, err := history.NewWriter(io.Discard, w.Header([]string{"null"}, history.Promise{}))
	if err != nil {
		tb.Fatal(err)
	}
	g, err := Start(tb.Context(), nulldriver.Driver{}, w, h, io.Discard)
	if err != nil {
		tb.Fatal(err)
	}
	m, err := g.Finish(tb.Context())
	if err != nil || m.Latency.Publish.Count != int64(messages) {
		tb.Fatalf("timed %d of %d messages, with %v", m.Latency.Publish.Count, messages, err)
	}
	return m
}

// Run these with a -benchtime of some millions and some tens of thousands, since a run takes a moment to start and end.
func BenchmarkFlatOut(b *testing.B) { onNullDriver(b, 0, b.N) }

func BenchmarkPaced(b *testing.B) {
	b.ReportMetric(float64(onNullDriver(b, 10_000, b.N).Latency.GeneratorLag.P99), "µs-lag-p99")
}

func TestAMessageAllocatesNothing(t *testing.T) {
	const few, more = 1000, 300_000
	allocations := func(messages int) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		onNullDriver(t, 0, messages)
		runtime.ReadMemStats(&after)
		return after.Mallocs - before.Mallocs
	}
	// What is left grows with the time that the run takes, and one for each message would be a hundred times as much.
	if base, loaded := allocations(few), allocations(few+more); loaded > base+more/100 {
		t.Errorf("%d messages took %d allocations, and %d took %d", few, base, few+more, loaded)
	}
}
