package loadgen

import (
	"math"
	"testing"
	"time"
)

func TestASummaryMatchesKnownSamples(t *testing.T) {
	h := newHistogram()
	for us := range int64(100_000) {
		if err := h.RecordValue((us + 1) * int64(time.Microsecond)); err != nil {
			t.Fatal(err)
		}
	}
	l := latencyOf(h)
	near := func(got int64, want float64) bool { return math.Abs(float64(got)-want) <= 1+want/1000 }
	if !near(l.Mean, 50_000) || !near(l.P50, 50_000) || !near(l.P90, 90_000) || !near(l.P99, 99_000) || !near(l.P999, 99_900) || !near(l.Max, 100_000) {
		l.Curve = nil
		t.Errorf("1 to 100,000 µs is summed up as %+v", l)
	}
	for i, point := range l.Curve {
		if !near(point.US, point.Percentile*1000) || point.Percentile >= 100 || (i > 0 && point.Percentile <= l.Curve[i-1].Percentile) {
			t.Errorf("point %d of the curve is %+v", i, point)
		}
	}
	if last := l.Curve[len(l.Curve)-1]; last.US != l.Max {
		t.Errorf("the curve ends at %+v, not at the maximum", last)
	}
}
