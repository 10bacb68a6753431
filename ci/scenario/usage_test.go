package scenario

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/internal/host"
	"github.com/brokerlab/brokerlab/internal/result"
)

// steadyReadings are of two nodes that take 10 and 20 µs a message, after a costly warm-up of a second.
func steadyReadings(edit func(*testbed.Usage), atMS ...int64) (readings []reading) {
	for _, ms := range atMS {
		r := reading{at: time.Duration(ms) * time.Millisecond, acked: ms, machine: host.Ticks{Total: 1 + 10*ms, Idle: 4 * ms, Stolen: ms}}
		for n := range int64(2) {
			u := testbed.Usage{CPU: time.Duration((n+1)*10*ms) * time.Microsecond, MemoryBytes: 100 + n, WrittenBytes: 7 * ms}
			if ms > 0 {
				u.CPU += time.Second
			}
			if ms <= 1010 {
				u.MemoryBytes = 999
			}
			edit(&u)
			r.nodes = append(r.nodes, u)
		}
		readings = append(readings, r)
	}
	return readings
}

func TestUsageCoversTheMeasuredPhaseEvenIfReadingsAreLate(t *testing.T) {
	u := usageOf(steadyReadings(func(*testbed.Usage) {}, 0, 500, 1010, 1500, 2210, 2500), time.Second, time.Second)
	near := func(got *float64, want float64) bool { return got != nil && *got > want*0.999 && *got < want*1.001 }
	b := u.Broker
	if u.Messages != 1200 || !near(b.CPUPerMessageUS, 30) || !near(u.Nodes[1].CPUPerMessageUS, 20) || !near(b.WrittenBytesPerMessage, 14) ||
		*b.PeakMemoryBytes != 101 || !near(u.Busy, 0.5) || !near(u.Steal, 0.1) || len(u.Series) != 5 || !near(u.Series[2].Nodes[1].Cores, 0.02) || len(u.Unknown) > 0 {
		t.Errorf("got %+v", u)
	}
	if u := usageOf(steadyReadings(func(*testbed.Usage) {}, 0, 500), 500*time.Millisecond, 0); u != nil {
		t.Errorf("a run that ended in its warm-up has %+v", u)
	}
}

func TestWhatCannotBeToldIsNotZero(t *testing.T) {
	u := usageOf(steadyReadings(func(u *testbed.Usage) { u.WritesUnknown = errors.New("tmpfs") }, 0, 1000), 0, time.Second)
	if u.Broker.WrittenBytes != nil || u.Series[0].Nodes[0].WrittenBytes != nil || u.Broker.CPUS == nil || !hasSentence(u.Unknown, "tmpfs") {
		t.Errorf("without writes: %+v", u)
	}
	u = usageOf(steadyReadings(func(u *testbed.Usage) { u.Unknown = errors.New("hidden") }, 0, 1000), 0, time.Second)
	if u.Broker != (result.Spent{}) || u.Series[0].Nodes[0] != (result.Draw{}) || !hasSentence(u.Unknown, "hidden") {
		t.Errorf("without nodes: %+v", u)
	}
}

func TestReadingsFallOnBothEndsOfThePhaseAndAreBounded(t *testing.T) {
	for _, c := range [][2]time.Duration{{0, time.Millisecond}, {310 * time.Millisecond, 1010 * time.Millisecond}, {time.Minute + 1, 7 * 24 * time.Hour}} {
		times := []time.Duration{0}
		for at := time.Duration(0); at < c[1]; times = append(times, at) {
			at = nextReading(at, c[0], c[1])
		}
		if !slices.Contains(times, c[0]) || !slices.Contains(times, c[1]) || len(times) > 2*maxUsageIntervals {
			t.Errorf("%v: %d readings, from %v", c, len(times), times[:min(len(times), 8)])
		}
	}
}

func TestThresholdsOnCostAndFaults(t *testing.T) {
	cpu := spec.Expectation{Name: "cpu_per_message", AtMost: 2500 * time.Nanosecond}
	memory := spec.Expectation{Name: "peak_memory", AtMostBytes: 1000}
	gap := spec.Expectation{Name: "unavailability", AtMost: time.Second}
	recovery := spec.Expectation{Name: "recovery", AtMost: time.Second}
	partition := func(g result.Gap) []result.PartitionGap { return []result.PartitionGap{{Gap: g}} }
	for _, c := range []struct {
		spec.Expectation
		spent result.Spent
		cost  result.Cost
		want  result.Verdict
	}{
		{cpu, result.Spent{CPUPerMessageUS: new(2.5)}, result.Cost{}, result.Pass},
		{cpu, result.Spent{CPUPerMessageUS: new(2.51)}, result.Cost{}, result.Fail},
		{cpu, result.Spent{}, result.Cost{}, result.Inconclusive},
		{memory, result.Spent{PeakMemoryBytes: new(int64(1000))}, result.Cost{}, result.Pass},
		{memory, result.Spent{PeakMemoryBytes: new(int64(1001))}, result.Cost{}, result.Fail},
		{gap, result.Spent{}, result.Cost{Partitions: partition(result.Gap{US: 9e5})}, result.Pass},
		{gap, result.Spent{}, result.Cost{Partitions: partition(result.Gap{US: 11e5})}, result.Fail},
		{gap, result.Spent{}, result.Cost{Partitions: partition(result.Gap{US: 9e5, Open: true})}, result.Fail},
		{recovery, result.Spent{}, result.Cost{Recovery: result.Recovered, RecoveryUS: 9e5}, result.Pass},
		{recovery, result.Spent{}, result.Cost{Recovery: result.Overtaken, RecoveryUS: 1}, result.Inconclusive},
		{recovery, result.Spent{}, result.Cost{Recovery: result.Overtaken, RecoveryUS: 11e5}, result.Fail},
		{recovery, result.Spent{}, result.Cost{Recovery: result.NotRecovered}, result.Fail},
	} {
		mild := result.Fault{Cost: &result.Cost{NoWrites: result.Gap{US: 5}, Recovery: result.Recovered, RecoveryUS: 5}}
		r := &result.Run{
			Verdict: result.Pass, Load: result.Workload{Subscriptions: 1}, Latency: result.Latencies{Publish: result.Latency{Count: 100}},
			Usage: &result.Usage{Broker: c.spent}, Faults: []result.Fault{mild, {Cost: &c.cost}, {}, mild},
		}
		if decide(r, spec.Scenario{Expect: []spec.Expectation{c.Expectation}}, nil); r.Verdict != c.want {
			t.Errorf("%+v: got %s with %+v", c, r.Verdict, r.Thresholds)
		}
	}
}
