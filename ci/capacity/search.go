package capacity

import (
	"math"
	"slices"
	"strconv"
)

const (
	// resolution is how close a rate that held and one that did not must be, to end the probing.
	resolution = 1.05
	// The first probe is at startShare of what was reached flat out.
	startShare = 0.85
	// firstStride is the first step away from a rate while nothing is known on that side. Each next one is its square.
	firstStride, longestStride = 1.2, 4
	// belowReached is how much of what an overloaded target reached is tried next.
	belowReached                = 0.97
	maxProbes, maxConfirmations = 24, 12
)

// step is a run that the search asks for. A rate of zero means flat out.
type step struct {
	rate       float64
	confirming bool
}

// answer is what became of a step.
type answer struct {
	held bool
	// reached is the rate that got through end to end, and overloaded means that this was clearly less than was offered.
	reached    float64
	overloaded bool
}

// search is the state machine. It finds a start flat out, brackets the capacity
// with short probes, halves the bracket, and then confirms its lower end. If that
// misses, it brackets and halves again with the longer runs.
type search struct {
	// least and most bound the rates that are tried.
	least, most float64

	next step
	done bool
	// confirmed is the highest rate that a longer run held, and refuted the lowest that one did not. Either may be zero.
	confirmed, refuted float64

	// held is the highest rate that a probe held, and missed are those that did not hold.
	held   float64
	missed []float64
	stride float64
	// doubted means that next is being tried for the second time.
	doubted               bool
	probes, confirmations int
}

func newSearch(least, most float64) *search {
	return &search{least: least, most: most, stride: firstStride}
}

// ceiling is the lowest rate above the given one that did not hold, or zero.
func (s *search) ceiling(above float64) float64 {
	higher := slices.DeleteFunc(slices.Clone(s.missed), func(rate float64) bool { return rate <= above })
	if len(higher) == 0 {
		return 0
	}
	return slices.Min(higher)
}

// answer takes the outcome of next, and chooses the step after it or is done.
func (s *search) answer(a answer) {
	switch {
	case s.next.rate == 0:
		s.try(a.reached*startShare, false)
	case s.next.confirming:
		s.afterConfirmation(a)
	default:
		s.afterProbe(a)
	}
}

func (s *search) afterProbe(a answer) {
	rate := s.next.rate
	s.probes++
	// A stall of the machine can make any rate miss, and would drag the whole search
	// down. A rate that holds by luck needs no such care, since it must be confirmed.
	if s.doubted = !a.held && !a.overloaded && !s.doubted; s.doubted {
		return
	}
	if a.held {
		s.held = rate
	} else {
		s.missed = append(s.missed, rate)
	}
	switch ceiling := s.ceiling(s.held); {
	case s.held == 0 && (rate <= s.least || s.probes >= maxProbes):
		s.done = true
	case s.held == 0:
		s.try(s.below(rate/s.lengthen(), a), false)
	case s.probes >= maxProbes || s.held >= s.most || ceiling > 0 && ceiling <= s.held*resolution:
		s.stride = resolution
		s.try(s.held, true)
	case ceiling == 0:
		s.try(rate*s.lengthen(), false)
	default:
		s.try(math.Sqrt(s.held*ceiling), false)
	}
}

func (s *search) afterConfirmation(a answer) {
	rate := s.next.rate
	s.confirmations++
	// As with probes, but not while the search may still be far too high.
	if s.doubted = s.confirmed > 0 && !a.held && !a.overloaded && !s.doubted && s.confirmations < maxConfirmations; s.doubted {
		return
	}
	if a.held {
		s.confirmed = rate
	} else {
		s.refuted, s.missed = rate, append(s.missed, rate)
	}
	switch {
	case s.confirmations == maxConfirmations, s.confirmed == 0 && rate <= s.least, s.confirmed > 0 && s.refuted <= s.confirmed*resolution:
		s.done = true
	case s.confirmed > 0:
		s.try(math.Sqrt(s.confirmed*s.refuted), true)
	case s.confirmations == 1:
		// The first two steps are small, since a rate at the very edge misses half of the time.
		s.try(s.below(rate/s.stride, a), true)
	default:
		s.try(s.below(rate/s.lengthen(), a), true)
	}
}

// below skips the rates that an overloaded target has shown to be out of its reach.
func (s *search) below(rate float64, a answer) float64 {
	if a.overloaded {
		return max(rate/longestStride, min(rate, a.reached*belowReached))
	}
	return rate
}

func (s *search) lengthen() (stride float64) {
	stride, s.stride = s.stride, min(longestStride, s.stride*s.stride)
	return stride
}

// try keeps three digits, which is finer than the resolution and reads well.
func (s *search) try(rate float64, confirming bool) {
	if rate < s.most {
		rate, _ = strconv.ParseFloat(strconv.FormatFloat(rate, 'g', 3, 64), 64)
	}
	s.next = step{rate: min(max(rate, s.least), s.most), confirming: confirming}
}
