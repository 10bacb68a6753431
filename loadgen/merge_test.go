package loadgen

import (
	"bytes"
	"io"
	"reflect"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
)

func TestTurnsTakeEverySendOnce(t *testing.T) {
	for machines := 1; machines <= 4; machines++ {
		for cycle := machines; cycle <= 9; cycle++ {
			taken := make([]uint64, machines)
			for send := range uint64(40) {
				machine := int(send) % cycle % machines
				turns := Turns{First: machine, Step: machines, Cycle: cycle}
				if n := taken[machine]; turns.inWhole(n) != send || turns.among(send) != n || turns.among(send+1) != n+1 {
					t.Fatalf("%+v: its send %d is %d of the whole, want %d", turns, n, turns.inWhole(n), send)
				}
				taken[machine]++
			}
		}
	}
}

// recording has count messages of one latency in each interval, and adds them to all.
func recording(all histograms, count int64, latency time.Duration, endsS ...float64) Recording {
	var text bytes.Buffer
	log, totals, fromS := latencyLog{out: &text}, newHistograms(), 0.0
	log.begin(time.Now())
	r := Recording{LatencyLog: &text}
	for _, endS := range endsS {
		h := newHistograms()
		for range count {
			recordIn(h[publish], latency)
		}
		log.write(secondsOf(fromS), secondsOf(endS), h)
		totals.merge(h)
		r.Timeline, fromS = append(r.Timeline, result.Interval{StartS: fromS, EndS: endS, Acked: count, Backlog: []int64{1}}), endS
	}
	all.merge(totals)
	r.Latency = latenciesOf(totals)
	return r
}

func TestAMergeHasThePercentilesOfAllMessagesTogether(t *testing.T) {
	all := newHistograms()
	fast := recording(all, 1000, time.Millisecond, 0.2504, 0.501, 0.7502, 1.0001)
	// This one missed a sample, and ended sooner.
	slow := recording(all, 10, time.Second, 0.251, 0.752)
	var log bytes.Buffer
	latency, timeline, err := Merge([]Recording{fast, slow}, time.Now(), &log)
	if err != nil {
		t.Fatal(err)
	}
	if p := latency.Publish; !reflect.DeepEqual(latency, latenciesOf(all)) || p.P99 > 1010 || p.P999 < 1e6 {
		t.Errorf("got %+v", p)
	}
	var got [][3]int64
	for _, interval := range timeline {
		got = append(got, [3]int64{interval.Acked, interval.Publish.Count, interval.LargestBacklog})
	}
	if want := [][3]int64{{1010, 1010, 2}, {2010, 2010, 2}, {1000, 1000, 2}}; !reflect.DeepEqual(got, want) {
		t.Errorf("the intervals have %v, want %v", got, want)
	}
	again, _, err := Merge([]Recording{{Latency: latency, Timeline: timeline, LatencyLog: &log}}, time.Now(), io.Discard)
	if err != nil || !reflect.DeepEqual(again, latency) {
		t.Errorf("the merged log reads as %+v (%v)", again.Publish, err)
	}
}
