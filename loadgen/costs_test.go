package loadgen

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
)

const (
	outageAt     = 2137 * time.Millisecond
	outageLength = 1481 * time.Millisecond
)

// throughOutage runs 1,000 messages a second on a fake clock, and assesses the one fault.
func throughOutage(t *testing.T, change func(*Workload), fault func(*memoryLog) (heal func())) (m *Measurements, cost *result.Cost) {
	synctest.Test(t, func(t *testing.T) {
		w := small()
		w.Rate, w.Duration, w.Drain, w.simulated = 1000, 5900*time.Millisecond, time.Second, true
		change(&w)
		log := newMemoryLog(w)
		tr := start(t, log, w)
		time.Sleep(outageAt)
		heal := fault(log)
		time.Sleep(outageLength)
		heal()
		var err error
		if m, err = tr.Finish(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := tr.writer.Close(); err != nil {
			t.Fatal(err)
		}
		faults := []result.Fault{{}, {StartS: outageAt.Seconds(), EndS: (outageAt + outageLength).Seconds()}}
		if m.Assess(faults); faults[0].Cost != nil {
			t.Error("a fault with no time has a cost")
		}
		cost = faults[1].Cost
	})
	return m, cost
}

// wantTimes allows for the 3 ms between one partition's messages.
func wantTimes(t *testing.T, want time.Duration, gotUS map[string]int64) {
	t.Helper()
	for name, us := range gotUS {
		if got := time.Duration(us) * time.Microsecond; (got - want).Abs() > 3*time.Millisecond {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
}

func intervalEnding(t *testing.T, m *Measurements, second float64) result.Interval {
	t.Helper()
	i := slices.IndexFunc(m.Timeline, func(i result.Interval) bool { return i.EndS == second })
	if i < 0 {
		t.Fatalf("no interval ends at %v s", second)
	}
	return m.Timeline[i]
}

func wantCount(t *testing.T, name string, got, want int64) {
	t.Helper()
	if got < want-1 || got > want+1 {
		t.Errorf("%s is %d, want %d", name, got, want)
	}
}

func holdAll(log *memoryLog) func() { log.hold(true); return func() { log.hold(false) } }

func TestAnOutageIsMeasuredToAFewMilliseconds(t *testing.T) {
	for name, change := range map[string]func(*Workload){
		"one producer":  func(*Workload) {},
		"many clients":  func(w *Workload) { w.Producers, w.Subscriptions, w.Consumers = 4, 2, 3 },
		"a full buffer": func(w *Workload) { w.BufferBytes = 4 << 10 },
	} {
		t.Run(name, func(t *testing.T) {
			m, c := throughOutage(t, change, holdAll)
			if c.Recovery != result.Recovered || c.Stalled != 3 || c.Unacknowledged != 0 || c.Shared {
				t.Fatalf("got %+v", c)
			}
			wantTimes(t, outageLength, map[string]int64{
				"the gap": c.NoWrites.US, "the longest partition's": c.Partitions[0].US, "the shortest partition's": c.Partitions[2].US,
				"recovery": c.RecoveryUS, "publish latency": c.WorstPublishUS, "end-to-end latency": c.WorstEndToEndUS,
			})
			during := intervalEnding(t, m, 3)
			wantCount(t, "what waits to be acknowledged", during.Waiting, 3000-2137)
			wantCount(t, "the backlog", during.LargestBacklog, 0)
		})
	}
}

func TestOneLeadersDeathStopsOnlyItsPartition(t *testing.T) {
	_, c := throughOutage(t, func(*Workload) {}, func(log *memoryLog) func() { return log.stop(1) })
	if c.Recovery != result.Recovered || c.Stalled != 1 || c.Partitions[0].Partition != 1 {
		t.Fatalf("got %+v", c)
	}
	wantTimes(t, outageLength, map[string]int64{"the partition's gap": c.Partitions[0].US, "recovery": c.RecoveryUS})
	wantTimes(t, 0, map[string]int64{"the gap": c.NoWrites.US})
}

func TestRecoveryWaitsForTheBacklog(t *testing.T) {
	const lingers = 700 * time.Millisecond
	m, c := throughOutage(t, func(w *Workload) { w.Subscriptions, w.Consumers = maxBacklogs+1, 2 }, func(log *memoryLog) func() {
		log.hide(true)
		return func() { time.Sleep(lingers); log.hide(false) }
	})
	if c.Recovery != result.Recovered || c.Stalled != 0 {
		t.Fatalf("got %+v", c)
	}
	wantTimes(t, outageLength+lingers, map[string]int64{"recovery": c.RecoveryUS, "end-to-end latency": c.WorstEndToEndUS})
	wantTimes(t, 0, map[string]int64{"the gap": c.NoWrites.US, "publish latency": c.WorstPublishUS})

	during := intervalEnding(t, m, 4)
	for _, backlog := range append(during.Backlog, during.LargestBacklog) {
		wantCount(t, "a backlog", backlog, 4000-2137)
	}
	if len(during.Backlog) != maxBacklogs || m.Timeline[len(m.Timeline)-1].LargestBacklog != 0 {
		t.Errorf("%d backlogs are kept, and the run ends with %+v", len(during.Backlog), m.Timeline[len(m.Timeline)-1])
	}
	for i, want := range []int{1, 2, 1, 3, 4, 3} {
		if tenures := m.Ownership.Partitions[i].Tenures; len(tenures) != 1 || tenures[0].Consumer != want || tenures[0].EndS < 6 {
			t.Errorf("%+v is not consumer %d's throughout", m.Ownership.Partitions[i], want)
		}
	}
}

func TestWhatNeverEndsDidNotRecover(t *testing.T) {
	_, c := throughOutage(t, func(*Workload) {}, func(log *memoryLog) func() { log.hold(true); return func() {} })
	if c.Recovery != result.NotRecovered || !c.NoWrites.Open {
		t.Fatalf("without writes, got %+v", c)
	}
	wantTimes(t, 6*time.Second-outageAt, map[string]int64{"the gap": c.NoWrites.US})
	wantCount(t, "what was never acknowledged", c.Unacknowledged, 6000-2137)

	if _, c = throughOutage(t, func(*Workload) {}, func(log *memoryLog) func() { log.hide(true); return func() {} }); c.Recovery != result.NotRecovered {
		t.Errorf("without deliveries, got %+v", c)
	}
}

func TestASurplusDeliveryHidesNoLaterBacklog(t *testing.T) {
	w := small()
	b := backlog{newDueCounts(&w), newDueCounts(&w)}
	b.written.add([]time.Duration{0, time.Second / 10, time.Hour})
	if b.delivered.add([]time.Duration{0, 0, 0}); b.size() != 2 {
		t.Errorf("the backlog is %d, want 2", b.size())
	}
}

func TestAFirstDeliveryIsToldFromALaterOne(t *testing.T) {
	var f frontier
	for i, d := range []struct {
		offset int64
		due    time.Duration
		first  bool
	}{
		{0, 0, true}, {1, 20, true}, {2, 10, true},
		// A rewind, and then a truncation.
		{1, 20, false}, {2, 10, false}, {1, 40, true}, {2, 30, true}, {2, 30, false},
	} {
		if f.first(d.offset, d.due) != d.first {
			t.Errorf("delivery %d: first is not %v", i, d.first)
		}
	}
}
