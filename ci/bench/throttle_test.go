package main

import (
	"testing"
	"time"
)

func TestAThrottlePassesItsRateAndSavesLittleUp(t *testing.T) {
	limit, start := &throttle{bytesPerSecond: 1000}, time.Now()
	for _, idle := range []time.Duration{0, time.Hour} {
		now := start.Add(idle)
		for range 50 {
			// Every sleep overruns.
			now = now.Add(max(0, limit.take(100, now)) + time.Millisecond)
		}
		if took, want := now.Sub(start)-idle, 5*time.Second-credit+time.Millisecond; took != want {
			t.Errorf("5,000 bytes took %v, want %v", took, want)
		}
	}
}
