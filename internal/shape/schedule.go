package shape

import (
	"math"
	"sort"
	"time"
)

// Schedule gives each send's time from its index alone, so that neither rounding
// nor a late send moves the ones after it. It serves one goroutine at a time, and
// those made from the same arguments agree.
type Schedule struct {
	rate float64
	// curve is nil at a constant rate, and poisson for even arrivals.
	curve   *curve
	poisson *poisson
	// lastCount is where Before starts to look.
	lastCount uint64
}

// NewSchedule needs a valid pace and a positive rate. A ramp or steps span the
// duration: they hold their base through the warm-up, and the rate afterwards.
// Bursts never stop, and one starts as the warm-up ends.
func NewSchedule(p Pace, rate float64, warmup, duration time.Duration, seed uint64) *Schedule {
	s := &Schedule{rate: rate}
	if p.Varies() {
		s.curve = newCurve(p, rate, warmup, duration)
	}
	if p.Arrivals == Poisson {
		s.poisson = newPoisson(seed)
	}
	return s
}

// Due counts from the start of the warm-up.
func (s *Schedule) Due(index uint64) time.Duration {
	expected := float64(index)
	if s.poisson != nil {
		expected = s.poisson.arrival(index)
	}
	if s.curve != nil {
		return time.Duration(math.Round(s.curve.secondsTo(expected) * float64(time.Second)))
	}
	return time.Duration(expected * float64(time.Second) / s.rate)
}

// Before counts the sends that are due before t. It is quickest for a time near the last.
func (s *Schedule) Before(t time.Duration) uint64 {
	low, high := s.lastCount, s.lastCount
	for stride := uint64(1); low > 0 && s.Due(low-1) >= t; stride *= 2 {
		low, high = low-min(stride, low), low
	}
	for stride := uint64(1); s.Due(high) < t; stride *= 2 {
		low, high = high+1, high+stride
	}
	s.lastCount = low + uint64(sort.Search(int(high-low), func(i int) bool { return s.Due(low+uint64(i)) >= t }))
	return s.lastCount
}
