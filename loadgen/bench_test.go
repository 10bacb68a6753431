package loadgen

import (
	"io"
	"runtime"
	"strings"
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

// allocated counts the objects so far, less those of the latency log, which go by how long a run takes.
func allocated(t *testing.T) (objects int64) {
	runtime.GC() // A profile ends at the last collection.
	n, _ := runtime.MemProfile(nil, true)
	records := make([]runtime.MemProfileRecord, 2*n+100)
	n, whole := runtime.MemProfile(records, true)
	if !whole {
		t.Fatalf("the profile grew to %d records", n)
	}
	for _, r := range records[:n] {
		logged := false
		for frames, more := runtime.CallersFrames(r.Stack()), true; more && !logged; {
			var frame runtime.Frame
			frame, more = frames.Next()
			logged = strings.Contains(frame.Function, "(*latencyLog)")
		}
		if !logged {
			objects += r.AllocObjects
		}
	}
	return objects
}

func TestAMessageAllocatesNothing(t *testing.T) {
	const few, more = 1000, 300_000
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	allocations := func(messages int) int64 {
		runtime.MemProfileRate = 0
		before := allocated(t)
		runtime.MemProfileRate = 1
		onNullDriver(t, 0, messages)
		runtime.MemProfileRate = 0
		return allocated(t) - before
	}
	// One for each message would be a hundred times as much.
	if base, loaded := allocations(few), allocations(few+more); base == 0 || loaded > base+more/100 {
		t.Errorf("%d messages took %d allocations, and %d took %d", few, base, few+more, loaded)
	}
}
