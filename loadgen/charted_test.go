package loadgen

import (
	"math"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func TestEveryLatencyFallsInItsBin(t *testing.T) {
	h := newHistogram()
	var want [result.MaxBins]int64
	// Below 100 µs the histogram's own step of half a microsecond blurs the edges.
	for bin := 10; bin < result.MaxBins-1; bin++ {
		for _, us := range []float64{result.BinEdgeUS(bin) * 1.01, result.BinEdgeUS(bin+1) * 0.99} {
			for range bin {
				recordIn(h, time.Duration(math.Round(us*1000)))
				want[bin]++
			}
		}
	}
	recordIn(h, 0)
	recordIn(h, 2*maxLatency)
	want[0], want[result.MaxBins-1] = 1, 1
	if got := binsOf(h).All(); got != want {
		t.Errorf("bins are\n%v, want\n%v", got, want)
	}
}

func TestTheChartsAccountForEveryMessage(t *testing.T) {
	t.Parallel()
	w := small()
	w.Topics, w.Subscriptions = 2, 2
	m, _ := start(t, newMemoryLog(w), w).finish(t.Context(), linearizability.Pass)

	var due, published, delivered, written int64
	for _, interval := range m.Timeline {
		due += interval.Due
		for bin := range result.MaxBins {
			published, delivered = published+interval.PublishBins.All()[bin], delivered+interval.EndToEndBins.All()[bin]
		}
	}
	for _, p := range m.Skew.Partitions {
		written += p.Writes
	}
	if due != 1000 || published != 1000 || delivered != 2000 || written != 800 || len(m.Skew.Partitions) != 6 {
		t.Errorf("%d were due, %d published, %d delivered and %d written to %d partitions", due, published, delivered, written, len(m.Skew.Partitions))
	}
}

func TestSkewAddsUpTheShardsAndIsBounded(t *testing.T) {
	w := Workload{Topics: 2, Partitions: 1000}
	m := meter{{partitions: newPartitionWrites(&w)}, {partitions: newPartitionWrites(&w)}}
	for _, nowhere := range []history.Position{{Partition: -1}, {Topic: 1, Partition: -1}, {Partition: 1000}, {Topic: 1, Partition: 24}} {
		m[0].partitions.add(nowhere, time.Second)
	}
	if skew := m.skew(); skew != nil {
		t.Fatal("writes to no known partition were counted")
	}
	m[0].partitions.add(history.Position{Topic: 1, Partition: 2}, 3*time.Millisecond)
	m[1].partitions.add(history.Position{Topic: 1, Partition: 2}, time.Millisecond)
	skew := m.skew()
	want := result.PartitionLoad{Topic: 1, Partition: 2, Writes: 2, MeanUS: 2000, MaxUS: 3000}
	if got := skew.Partitions[1002]; got != want || len(skew.Partitions) != maxSkewed || skew.Omitted != 2000-maxSkewed {
		t.Errorf("got %+v among %d, with %d omitted; want %+v", got, len(skew.Partitions), skew.Omitted, want)
	}
}
