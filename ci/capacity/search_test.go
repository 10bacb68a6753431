package capacity

import (
	"math"
	"math/rand/v2"
	"testing"
)

// system holds up to its capacity in a probe, and up to sustained in a longer run.
type system struct {
	capacity, sustained, flatOut float64
	// stalls says whether a run misses its objective whatever the rate.
	stalls func() bool
}

func (y system) find(t *testing.T, s *search) (steps int) {
	t.Helper()
	for ; !s.done; steps++ {
		next, limit := s.next, y.capacity
		if next.confirming {
			limit = y.sustained
		}
		if steps > 2+maxProbes+maxConfirmations || next.rate != 0 && (next.rate < s.least || next.rate > s.most) {
			t.Fatalf("%+v: step %d is %+v", y, steps, next)
		}
		a := answer{held: next.rate <= limit && (y.stalls == nil || !y.stalls()), reached: min(next.rate, y.flatOut), overloaded: y.flatOut < overloadedShare*next.rate}
		if next.rate == 0 {
			a = answer{reached: y.flatOut}
		}
		before := s.confirmed
		if s.answer(a); s.confirmed != before && (!next.confirming || !a.held || s.confirmed != next.rate || s.confirmed < before) {
			t.Fatalf("%+v: confirmed %v after %+v gave %+v", y, s.confirmed, next, a)
		}
	}
	return steps
}

func TestASearchEndsJustBelowTheCapacity(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		capacity := math.Pow(10, 2+5*random.Float64())
		// The objective may bind long before the throughput does.
		y := system{capacity: capacity, sustained: capacity, flatOut: capacity * math.Pow(30, random.Float64())}
		s := newSearch(25, highestRate)
		if y.find(t, s); s.confirmed > capacity || s.confirmed < capacity/resolution {
			t.Fatalf("%+v: found %v", y, s.confirmed)
		}
	}
}

func TestAPlainLimitTakesFewRuns(t *testing.T) {
	if steps := (system{capacity: 20_000, sustained: 20_000, flatOut: 20_100}).find(t, newSearch(25, highestRate)); steps > 8 {
		t.Errorf("took %d runs", steps)
	}
}

func TestASearchEndsJustBelowWhatTheLongerRunHolds(t *testing.T) {
	// The slack is for rates being kept to three digits.
	const closeness = resolution * 1.01
	for sustained := 45_000.0; sustained < 100_000; sustained += 500 {
		s := newSearch(25, highestRate)
		(system{capacity: 100_000, sustained: sustained, flatOut: 110_000}).find(t, s)
		if s.confirmed > sustained || s.confirmed < sustained/closeness || s.ceiling(s.confirmed) <= sustained {
			t.Errorf("of %v found %v, below %v", sustained, s.confirmed, s.ceiling(s.confirmed))
		}
	}
}

func TestStallsSeldomDragASearchDown(t *testing.T) {
	const searches = 1000
	random, far := rand.New(rand.NewPCG(3, 4)), 0
	for range searches {
		s := newSearch(25, highestRate)
		if (system{50_000, 50_000, 60_000, func() bool { return random.IntN(10) == 0 }}).find(t, s); s.confirmed < 50_000/1.15 {
			far++
		}
	}
	if far > searches/50 {
		t.Errorf("%d of %d ended more than 15%% low, with a stall in every tenth run", far, searches)
	}
}

func TestASearchEndsAtItsBounds(t *testing.T) {
	for _, c := range []struct {
		system
		want float64
	}{
		{system{}, 0},
		{system{flatOut: 1e6}, 0},
		{system{capacity: 1000, flatOut: 1000}, 0},
		{system{capacity: 1e9, sustained: 1e9, flatOut: 1e9}, 123_456},
	} {
		s := newSearch(25, 123_456)
		if c.find(t, s); s.confirmed != c.want {
			t.Errorf("%+v: found %v", c, s.confirmed)
		}
	}
}
