package linearizability

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// BenchmarkCheck checks simulated histories from disk. Each has a lost message
// at a random place, and the benchmark fails unless it is found.
func BenchmarkCheck(b *testing.B) {
	plain := shape{producers: 4, partitions: 16, batch: 64}
	groups := plain
	groups.members, groups.delivery, groups.transactions, groups.mishaps = 4, history.ExactlyOnce, true, 50
	faults := groups
	faults.crashes = true
	queue := plain
	queue.queue, queue.mishaps = true, 50
	for _, c := range []struct {
		name string
		shape
	}{{"plain", plain}, {"transactions", groups}, {"queue", queue}, {"crashes", faults}} {
		for _, millions := range []int{1, 10, 100} {
			b.Run(fmt.Sprintf("%s/%dM", c.name, millions), func(b *testing.B) {
				if millions > 10 && c.name != "plain" {
					b.Skip("one shape is enough to show the memory of a long run")
				}
				benchmarkCheck(b, c.shape, millions*1_000_000)
			})
		}
	}
}

func benchmarkCheck(b *testing.B, s shape, events int) {
	path := filepath.Join(b.TempDir(), "history.bin")
	size, recorded := writeSimulated(b, path, s, events)
	h, err := history.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer h.Close() //nolint:errcheck // It is only read.
	var r *Report
	peak := watchHeap()
	for b.Loop() {
		r = mustCheck(b, h, Options{TempDir: filepath.Dir(path)})
	}
	b.ReportMetric(float64(peak())/(1<<20), "peak-heap-MiB")
	if r.Verdict != Fail || finding(r, Lost).Count != 1 {
		b.Fatalf("want the one lost message, got:\n%v", r)
	}
	least := 1.0
	for _, c := range r.Coverage {
		least = min(least, float64(c.Checked)/float64(c.Total))
	}
	if least < 0.1 {
		b.Fatalf("porcupine covered less than a tenth: %+v", r.Coverage)
	}
	b.ReportMetric(100*least, "porcupine-%")
	b.ReportMetric(float64(recorded*b.N)/b.Elapsed().Seconds(), "events/s")
	b.ReportMetric(float64(size)/float64(r.Counts.Sent), "disk-B/msg")
}

func writeSimulated(b *testing.B, path string, s shape, events int) (size int64, recorded int) {
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	out := bufio.NewWriter(file)
	w := newWorld(b, out, s, 1)
	w.plant, w.plantAt = Lost, rand.IntN(events*99/100)
	w.run(b, events)
	if err := out.Flush(); err != nil {
		b.Fatal(err)
	}
	info, err := file.Stat()
	if err != nil {
		b.Fatal(err)
	}
	if err := file.Close(); err != nil {
		b.Fatal(err)
	}
	return info.Size(), w.events
}

// watchHeap samples the heap, garbage included, until the function it returns is called.
func watchHeap() (peak func() uint64) {
	runtime.GC()
	stop, result := make(chan struct{}), make(chan uint64)
	go func() {
		sample, most := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}, uint64(0)
		for ticks := time.Tick(5 * time.Millisecond); ; {
			metrics.Read(sample)
			most = max(most, sample[0].Value.Uint64())
			select {
			case <-ticks:
			case <-stop:
				result <- most
				return
			}
		}
	}()
	return func() uint64 { close(stop); return <-result }
}
