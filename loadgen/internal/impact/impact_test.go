package impact

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
)

const ms = time.Millisecond

// play traces a message every so often, to each partition in turn. One that
// arrives at a negative time fails at once.
func play(shape Shape, every time.Duration, arrival func(partition int32, due time.Duration) time.Duration) *Trace {
	type message struct {
		partition int32
		due, at   time.Duration
	}
	var messages []message
	for due := time.Duration(0); due < shape.Longest; due += every {
		p := int32(len(messages) % shape.Partitions)
		messages = append(messages, message{p, due, arrival(p, due)})
	}
	slices.SortStableFunc(messages, func(a, b message) int { return cmp.Compare(max(a.at, a.due), max(b.at, b.due)) })
	shape.Topics, shape.Deliveries = 1, 1
	shape.Scheduled = func(t time.Duration) int64 { return int64((t + every - 1) / every) }
	trace := NewTrace(shape)
	recorders := []*Recorder{trace.NewRecorder(), trace.NewRecorder()}
	for i, m := range messages {
		if r := recorders[i%2]; m.at < 0 {
			r.Failed(0, m.partition, m.due)
		} else {
			r.Wrote(0, m.partition, m.due, m.at)
			r.Published(m.due, m.at)
			r.Delivered(m.due, m.at)
		}
	}
	return trace
}

func stalls(spans ...Span) func(int32, time.Duration) time.Duration {
	return func(_ int32, due time.Duration) time.Duration {
		for _, s := range spans {
			if due >= s.From && due < s.To {
				return s.To
			}
		}
		return due + ms
	}
}

func near(t *testing.T, what string, gotUS int64, want, within time.Duration) {
	t.Helper()
	if got := time.Duration(gotUS) * time.Microsecond; (got - want).Abs() > within {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestAPartitionWithNothingToWriteHasNoGap(t *testing.T) {
	trace := play(Shape{Partitions: 5, Longest: 10 * time.Second}, 100*ms, stalls())
	c := trace.Assess([]Span{{3000 * ms, 6000 * ms}}, 10*time.Second)[0]
	if c.NoWrites.US != 0 || len(c.Partitions) != 0 || c.Recovery != result.Recovered || c.RecoveryUS != 0 || c.WorstPublishUS != 1000 {
		t.Errorf("a fault that did nothing cost %+v", c)
	}
}

func TestAGapRunsFromTheMessageThatWaitedLongestAndNotTheFirstToGetThrough(t *testing.T) {
	trace := play(Shape{Partitions: 1, Longest: 10 * time.Second}, 10*ms, func(_ int32, due time.Duration) time.Duration {
		if due >= 3000*ms && due < 4500*ms {
			return 5250 * ms
		}
		return stalls(Span{4500 * ms, 5000 * ms})(0, due)
	})
	c := trace.Assess([]Span{{2995 * ms, 4000 * ms}}, 10*time.Second)[0]
	near(t, "the gap", c.NoWrites.US, 2000*ms, 0)
	near(t, "the partition's gap", c.Partitions[0].US, 2000*ms, 0)
	near(t, "recovery", c.RecoveryUS, 2255*ms, 0)
}

func TestAMessageCaughtInFlightCounts(t *testing.T) {
	trace := play(Shape{Partitions: 1, Longest: 10 * time.Second}, ms, func(_ int32, due time.Duration) time.Duration {
		if due == 2998*ms {
			return 3500 * ms
		}
		return due + 3*ms
	})
	c := trace.Assess([]Span{{3000 * ms, 3100 * ms}}, 10*time.Second)[0]
	near(t, "the worst latency", c.WorstPublishUS, 502*ms, 0)
	near(t, "recovery", c.RecoveryUS, 500*ms, 0)
}

func TestSendsThatFailKeepAGapOpen(t *testing.T) {
	trace := play(Shape{Partitions: 2, Longest: 10 * time.Second}, ms, func(p int32, due time.Duration) time.Duration {
		if p == 1 && due >= 3000*ms && due < 5000*ms {
			return -1
		}
		return due + ms
	})
	c := trace.Assess([]Span{{3000 * ms, 3100 * ms}}, 10*time.Second)[0]
	near(t, "the partition's gap", c.Partitions[0].US, 2000*ms, 2*ms)
	near(t, "recovery", c.RecoveryUS, 2000*ms, 0)
	if c.Partitions[0].Partition != 1 || c.Stalled != 1 || c.NoWrites.US > 2000 || c.Unacknowledged != 1000 {
		t.Errorf("got %+v", c)
	}
}

func TestFaultsThatMeet(t *testing.T) {
	trace := play(Shape{Partitions: 1, Longest: 20 * time.Second}, ms,
		stalls(Span{3000 * ms, 3200 * ms}, Span{3500 * ms, 4500 * ms}, Span{8000 * ms, 11000 * ms}, Span{15000 * ms, 15100 * ms}))
	costs := trace.Assess([]Span{
		{3000 * ms, 3200 * ms}, {3500 * ms, 4000 * ms}, {8000 * ms, 10000 * ms}, {9000 * ms, 11000 * ms}, {15000 * ms, 20000 * ms}, {21000 * ms, 22000 * ms},
	}, 20*time.Second)
	for i, want := range []struct {
		state         result.Recovery
		gap, recovery time.Duration
		shared        bool
	}{
		{result.Overtaken, 200 * ms, 200 * ms, false},
		{result.Recovered, 1000 * ms, 1000 * ms, false},
		{result.Recovered, 3000 * ms, 3000 * ms, true},
		{result.Recovered, 2000 * ms, 2000 * ms, true},
		{result.Recovered, 100 * ms, 100 * ms, false},
	} {
		c := costs[i]
		if c.Recovery != want.state || c.Shared != want.shared {
			t.Errorf("fault %d cost %+v", i+1, c)
		}
		near(t, "the gap", c.NoWrites.US, want.gap, 0)
		// The fourth finds the third's messages in flight.
		near(t, "the worst latency", c.WorstPublishUS, want.gap, map[int]time.Duration{3: 13 * ms}[i])
		near(t, "recovery", c.RecoveryUS, want.recovery, 0)
	}
	if costs[5] != nil {
		t.Errorf("a fault after the load cost %+v", costs[5])
	}
}

func TestRecoveryIsNotJudgedWithoutGrounds(t *testing.T) {
	for want, fault := range map[result.Recovery]Span{result.TooLate: {4500 * ms, 4600 * ms}, result.NoBaseline: {ms, 1000 * ms}} {
		if c := play(Shape{Partitions: 1, Longest: 5 * time.Second}, ms, stalls(fault)).Assess([]Span{fault}, 5*time.Second)[0]; c.Recovery != want {
			t.Errorf("got %s, want %s", c.Recovery, want)
		}
	}
}

func TestAnHourOfGapsFitsAndKeepsTheLongOne(t *testing.T) {
	fault := Span{50*time.Minute + 1234*ms, 50*time.Minute + 3579*ms}
	trace := play(Shape{Partitions: 20, Longest: time.Hour}, 20*ms, func(p int32, due time.Duration) time.Duration {
		return stalls(fault)(p, due) + 4*ms
	})
	if len(trace.slots) > maxSlots || cap(trace.recorders[0].gaps) != minGaps {
		t.Errorf("there are %d slots and room for %d gaps", len(trace.slots), cap(trace.recorders[0].gaps))
	}
	c := trace.Assess([]Span{fault}, time.Hour)[0]
	near(t, "the gap", c.NoWrites.US, 2343*ms, 0)
	near(t, "recovery", c.RecoveryUS, 2349*ms, 4*ms)
	if c.ShortestGapUS != 8000 || c.Stalled != 20 || c.PartitionsOmitted != 20-maxPartitions {
		t.Errorf("got %+v", c)
	}
}

func TestRecordingAllocatesNothing(t *testing.T) {
	r, due := NewTrace(Shape{Topics: 1, Partitions: 1, Longest: time.Hour}).NewRecorder(), time.Duration(0)
	if n := testing.AllocsPerRun(1, func() {
		for range 2 * minGaps {
			due += 10 * ms
			r.Wrote(0, 0, due, due+5*ms)
			r.Published(due, due+5*ms)
			r.Delivered(due, due+5*ms)
			r.Failed(0, 0, due)
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkRecord(b *testing.B) {
	r, due := NewTrace(Shape{Topics: 1, Partitions: 6, Longest: time.Hour}).NewRecorder(), time.Duration(0)
	for b.Loop() {
		due += time.Microsecond
		r.Wrote(0, int32(due>>16%6), due, due+ms)
		r.Published(due, due+ms)
		r.Delivered(due, due+ms)
	}
}
