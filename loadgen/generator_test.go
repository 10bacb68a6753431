package loadgen

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func small() Workload {
	return Workload{
		Topics: 1, Partitions: 3, Producers: 1, Subscriptions: 1, Consumers: 1,
		Rate: 2000, Warmup: 100 * time.Millisecond, Duration: 400 * time.Millisecond, Drain: 30 * time.Second,
		SizeBytes: 64, BufferBytes: 1 << 20, Delivery: history.AtLeastOnce,
	}
}

// trial is a load on a memoryLog.
type trial struct {
	*Generator
	t                  *testing.T
	writer             *history.Writer
	history, latencies bytes.Buffer
}

func start(t *testing.T, log *memoryLog, w Workload) *trial {
	t.Helper()
	tr := &trial{t: t}
	var err error
	if tr.writer, err = history.NewWriter(&tr.history, history.Header{Topics: make([]string, w.Destinations()), Subscriptions: len(w.Views()), Views: w.Views()}); err != nil {
		t.Fatal(err)
	}
	if tr.Generator, err = Start(t.Context(), log, w, tr.writer, &tr.latencies); err != nil {
		t.Fatal(err)
	}
	return tr
}

func (tr *trial) waitFor(reached func(Progress) bool) {
	tr.t.Helper()
	if !await(tr.t.Context(), time.Minute, func() int64 { return 0 }, func(time.Duration) bool { return reached(tr.Progress()) }) {
		tr.t.Fatalf("the load stopped at %+v", tr.Progress())
	}
}

func (tr *trial) finish(ctx context.Context, want linearizability.Verdict) (*Measurements, linearizability.Counts) {
	t := tr.t
	t.Helper()
	m, err := tr.Finish(ctx)
	if err != nil {
		t.Fatal(err)
	}
	if err := tr.writer.Close(); err != nil {
		t.Fatal(err)
	}
	h, err := history.NewReader(bytes.NewReader(tr.history.Bytes()), int64(tr.history.Len()))
	if err != nil {
		t.Fatal(err)
	}
	report, err := linearizability.Check(t.Context(), h, linearizability.Options{TempDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	if report.Verdict != want {
		t.Fatalf("verdict is %s, want %s: %q", report.Verdict, want, report.Reasons)
	}
	return m, report.Counts
}

func TestEveryScheduledMessageIsSentTimedAndVerified(t *testing.T) {
	t.Parallel()
	w := small()
	w.Topics, w.Producers, w.Subscriptions, w.Consumers, w.Keys = 2, 3, 2, 5, 7
	log := newMemoryLog(w)
	tr := start(t, log, w)
	m, counts := tr.finish(t.Context(), linearizability.Pass)

	if want := (linearizability.Counts{Sent: 1000, Acked: 1000, Received: 2000, ReadBack: 1000, Modelled: 1000}); counts != want {
		t.Errorf("counts are %+v, want %+v", counts, want)
	}
	// The 200 messages due in the warm-up are verified, but not timed.
	l := m.Latency
	if got := []int64{l.Publish.Count, l.EndToEnd.Count, l.GeneratorLag.Count, m.Unsent}; !slices.Equal(got, []int64{800, 1600, 800, 0}) {
		t.Errorf("publish, end-to-end and lag samples, and unsent, are %v", got)
	}
	var acked, received int64
	for _, interval := range m.Timeline {
		acked, received = acked+interval.Acked, received+interval.Received
	}
	if acked != 1000 || received != 2000 {
		t.Errorf("the timeline has %d acked and %d received", acked, received)
	}
	if log.settled != 3000 {
		t.Errorf("%d deliveries were settled, want all 3000", log.settled)
	}

	logged := newHistogram()
	for reader := hdrhistogram.NewHistogramLogReader(&tr.latencies); ; {
		h, err := reader.NextIntervalHistogram()
		if err != nil {
			t.Fatal(err)
		}
		if h == nil {
			break
		}
		if h.Tag() == "end_to_end" {
			logged.Merge(h)
		}
	}
	if got := latencyOf(logged); got.Count != l.EndToEnd.Count || got.P99 != l.EndToEnd.P99 || got.Max != l.EndToEnd.Max {
		t.Errorf("the latency log has %d samples, p99 %d, max %d; the result %d, %d, %d",
			got.Count, got.P99, got.Max, l.EndToEnd.Count, l.EndToEnd.P99, l.EndToEnd.Max)
	}
}

// With room for ten messages, a tool that timed from the actual send would
// have ten slow samples in 20,000, and a p99 of microseconds.
func TestAStallOfOneSecondInTenShowsInP99(t *testing.T) {
	t.Parallel()
	w := small()
	w.Warmup, w.Duration, w.BufferBytes = 0, 10*time.Second, 10*(w.SizeBytes+slotOverheadBytes)
	log := newMemoryLog(w)
	tr := start(t, log, w)
	tr.waitFor(func(p Progress) bool { return p.Acked >= 4000 })
	log.hold(true)
	time.Sleep(time.Second)
	log.hold(false)
	m, counts := tr.finish(t.Context(), linearizability.Pass)

	// A tenth of the messages waited, evenly from 0 to 1 s. A slow machine only adds to that.
	const atLeast = 890_000
	if l := m.Latency; l.Publish.P99 < atLeast || l.EndToEnd.P99 < atLeast {
		t.Errorf("p99 is %d µs to publish and %d µs end to end, want at least %d", l.Publish.P99, l.EndToEnd.P99, atLeast)
	}
	if counts.Acked != 20_000 {
		t.Errorf("%d messages were acknowledged, want all 20000", counts.Acked)
	}
}

func TestMessagesThatABrokerNeverTakesAreCounted(t *testing.T) {
	t.Parallel()
	w := small()
	w.Drain, w.BufferBytes = 200*time.Millisecond, 10*(w.SizeBytes+slotOverheadBytes)
	log := newMemoryLog(w)
	log.hold(true)
	m, counts := start(t, log, w).finish(t.Context(), linearizability.Inconclusive)
	if counts.Sent != 10 || counts.Unknown != 10 || m.Unsent != 990 {
		t.Errorf("%d sent, %d unknown and %d unsent, want 10, 10 and 990", counts.Sent, counts.Unknown, m.Unsent)
	}
	// The history is closed, so acknowledgements that come now must be dropped.
	log.hold(false)
}

func TestFalseEndOffsetsGiveNoFalseVerdict(t *testing.T) {
	t.Parallel()
	t.Run("too low", func(t *testing.T) {
		w := small()
		log := newMemoryLog(w)
		log.claimEnd = func(int64) int64 { return 0 }
		if _, counts := start(t, log, w).finish(t.Context(), linearizability.Pass); counts.ReadBack != 1000 {
			t.Errorf("read back %d messages, want 1000", counts.ReadBack)
		}
	})
	t.Run("too high", func(t *testing.T) {
		w := small()
		w.Drain = 200 * time.Millisecond
		log := newMemoryLog(w)
		log.claimEnd = func(end int64) int64 { return end + 1 }
		start(t, log, w).finish(t.Context(), linearizability.Inconclusive)
	})
}

func TestReclaimDeletesOnlyWhatWasReadBack(t *testing.T) {
	t.Parallel()
	w := small()
	w.Duration, w.Subscriptions = time.Hour, 2
	log := newMemoryLog(w)
	tr := start(t, log, w)
	for round := range int64(3) {
		tr.waitFor(func(p Progress) bool { return p.Received > 400*(round+1) })
		if err := tr.Reclaim(); err != nil {
			t.Fatal(err)
		}
	}
	trimmed, readBack := log.starts[0]+log.starts[1]+log.starts[2], tr.Progress().ReadBack
	tr.Stop()
	_, counts := tr.finish(t.Context(), linearizability.Pass)
	if trimmed == 0 || trimmed != readBack || counts.ReadBack != counts.Acked {
		t.Errorf("trimmed %d after reading back %d; in all read back %d of %d", trimmed, readBack, counts.ReadBack, counts.Acked)
	}
}

func TestAFlatOutLoadStopsWhenToldAndHasNoLag(t *testing.T) {
	w := small()
	w.Rate, w.Warmup, w.Duration = 0, 0, time.Hour
	tr := start(t, newMemoryLog(w), w)
	tr.waitFor(func(p Progress) bool { return p.Acked > 5000 })
	tr.Stop()
	m, _ := tr.finish(t.Context(), linearizability.Pass)
	if m.Duration >= time.Hour || m.Latency.GeneratorLag.Count != 0 || m.Throughput.MessagesPerS <= 0 {
		t.Errorf("ran for %v at %v msg/s with %d lag samples", m.Duration, m.Throughput.MessagesPerS, m.Latency.GeneratorLag.Count)
	}
}

func TestAHeldLoadSendsNoMoreThanItsBufferUntilItIsLetGo(t *testing.T) {
	w := small()
	w.Rate, w.Warmup, w.Duration, w.BufferBytes = 0, 0, time.Hour, 10*(w.SizeBytes+slotOverheadBytes)
	log := newMemoryLog(w)
	log.hold(true)
	tr := start(t, log, w)
	tr.waitFor(func(p Progress) bool { return p.Sent == 10 })
	tr.Hold(true)
	log.hold(false)
	// Time passing can only show a fault here, and never make one.
	from := tr.Progress().Elapsed
	tr.waitFor(func(p Progress) bool { return p.Elapsed > from+100*time.Millisecond })
	if sent := tr.Progress().Sent; sent > 20 {
		t.Errorf("%d messages were sent", sent)
	}
	tr.Hold(false)
	tr.waitFor(func(p Progress) bool { return p.Sent > 100 })
	tr.Stop()
	tr.finish(t.Context(), linearizability.Pass)
}

func TestAnAbandonedLoadCannotPass(t *testing.T) {
	t.Parallel()
	w := small()
	w.Duration = time.Hour
	tr := start(t, newMemoryLog(w), w)
	tr.waitFor(func(p Progress) bool { return p.Received > 10 })
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	tr.finish(ctx, linearizability.Inconclusive)
}

func TestASlowClusterIsStillObserved(t *testing.T) {
	t.Parallel()
	w := small()
	w.Drain = time.Hour
	log := newMemoryLog(w)
	log.observe = func(ctx context.Context) (client.Observations, error) {
		if deadline, _ := ctx.Deadline(); time.Until(deadline) < time.Minute {
			return client.Observations{}, context.DeadlineExceeded
		}
		return client.Observations{RawBytes: 2, CompressedBytes: 1}, nil
	}
	if m, _ := start(t, log, w).finish(t.Context(), linearizability.Pass); m.Throughput.CompressionRatio != 0.5 {
		t.Error("the cluster's answer was not waited for")
	}
}

func TestALoadThatLeavesMostPartitionsEmptySaysSo(t *testing.T) {
	t.Parallel()
	for keys, want := range map[int]string{4: "Only 4 of 10 partitions", 5: ""} {
		w := small()
		w.Partitions, w.Keys = 10, keys
		m, _ := start(t, newMemoryLog(w), w).finish(t.Context(), linearizability.Pass)
		if got := strings.Join(m.Troubles, " "); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%d keys gave %q, want %q", keys, got, want)
		}
	}
}

func TestAFlatOutLoadSaysWhenTheBrokerWasNotItsLimit(t *testing.T) {
	for _, held := range []bool{false, true} {
		w := small()
		w.Rate, w.Warmup, w.Duration, w.Drain, w.BufferBytes = 0, 0, time.Hour, time.Minute, 10*(w.SizeBytes+slotOverheadBytes)
		log := newMemoryLog(w)
		log.hold(held)
		tr := start(t, log, w)
		tr.waitFor(func(p Progress) bool { return p.Sent >= 10 })
		if full := tr.Progress().Elapsed; held {
			// However long the buffer took to fill, it stays full for longer.
			tr.waitFor(func(p Progress) bool { return p.Elapsed > 2*full+time.Second })
		}
		tr.Stop()
		log.hold(false)
		m, _ := tr.finish(t.Context(), linearizability.Pass)
		if strings.Contains(strings.Join(m.Troubles, " "), "generator's limit") == held {
			t.Errorf("with the broker held %v, the troubles are %q", held, m.Troubles)
		}
	}
}

func TestALogIsWaitedForWhileItsEndMovesButNotForEver(t *testing.T) {
	t.Parallel()
	for name, moves := range map[string]int64{"lands slowly": 10, "grows for ever": math.MaxInt64} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := small()
				w.Partitions, w.Drain = 1, 2*endsSettle
				log, asked := newMemoryLog(w), int64(0)
				log.claimEnd = func(int64) int64 { asked++; return min(asked, moves) }
				g := &Generator{workload: w, log: log, meter: newMeter(new(clock), &w, 1, newTrace(&w), newDueCounts(&w))}
				g.meter.shard(0).sent(make([]lagSample, 10), false)
				if ends, err := g.finalEnds(t.Context(), 0); (err == nil) != (moves == 10) || (err == nil && ends[0].Offset != 10) {
					t.Errorf("got %v and error %v", ends, err)
				}
			})
		})
	}
}
