package shape

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const ms = time.Millisecond

var (
	ramp   = Pace{Shape: Ramp, Base: 0.1}
	steps  = Pace{Shape: Steps, Base: 0.25, Steps: 4}
	bursts = Pace{Shape: Bursts, Base: 0.1, Every: 3 * time.Second, Length: 1500 * ms}
	onOff  = Pace{Shape: Bursts, Every: 2 * time.Second, Length: 100 * ms}
)

func withPoisson(p Pace) Pace { p.Arrivals = Poisson; return p }

func TestAConstantRateNeitherDriftsNorMiscounts(t *testing.T) {
	for _, c := range []struct {
		rate float64
		over time.Duration
		want uint64
	}{{50_000, 12 * time.Second, 600_000}, {3, time.Second, 3}, {0.1, 25 * time.Second, 3}, {30_000, 24 * time.Hour, 2_592_000_000}, {7, 0, 0}} {
		if got := NewSchedule(Pace{}, c.rate, 0, c.over, 1).Before(c.over); got != c.want {
			t.Errorf("%v a second for %v makes %d messages, want %d", c.rate, c.over, got, c.want)
		}
	}
}

func TestEachSecondHasWhatItsShapeAsks(t *testing.T) {
	// The warm-up is two seconds and the duration four, after which faults prolong the load.
	for pace, want := range map[Pace][]float64{
		ramp:   {200, 200, 425, 875, 1325, 1775, 2000, 2000},
		steps:  {500, 500, 500, 1000, 1500, 2000, 2000, 2000},
		bursts: {1100, 200, 2000, 1100, 200, 2000, 1100, 200},
		onOff:  {200, 0, 200, 0, 200, 0, 200, 0},
	} {
		const scale = 1000
		even, random := NewSchedule(pace, 2000, 2*time.Second, 4*time.Second, 1), NewSchedule(withPoisson(pace), 2000*scale, 2*time.Second, 4*time.Second, 1)
		for second, n := range want {
			from, to := time.Duration(second)*time.Second, time.Duration(second+1)*time.Second
			if got := float64(even.Before(to) - even.Before(from)); got != n {
				t.Errorf("%v: second %d has %v messages, want %v", pace, second, got, n)
			}
			if got := float64(random.Before(to) - random.Before(from)); math.Abs(got-n*scale) > 4*math.Sqrt(n*scale) {
				t.Errorf("%v, Poisson: second %d has %v messages, want about %v", pace, second, got, n*scale)
			}
		}
	}
}

func TestDueTimesNeverGoBackAndBeforeCountsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, pace := range []Pace{{}, ramp, steps, bursts, onOff} {
		for _, pace := range []Pace{pace, withPoisson(pace)} {
			for _, rate := range []float64{0.1, 7, 333.3, 1e8} {
				warmup := time.Duration(random.IntN(3000)) * ms
				inOrder, atRandom := NewSchedule(pace, rate, warmup, 4*time.Second, 9), NewSchedule(pace, rate, warmup, 4*time.Second, 9)
				dues := make([]time.Duration, 3000)
				for i := range dues {
					dues[i] = inOrder.Due(uint64(i))
				}
				if !slices.IsSorted(dues) || dues[0] < 0 {
					t.Fatalf("%v at %v: the times go back", pace, rate)
				}
				for range 20 {
					i := random.IntN(len(dues))
					want, _ := slices.BinarySearch(dues, dues[i])
					if due, got := atRandom.Due(uint64(i)), atRandom.Before(dues[i]); due != dues[i] || got != uint64(want) {
						t.Fatalf("%v at %v: send %d is due at %v after %d others, want %v and %d", pace, rate, i, due, got, dues[i], want)
					}
				}
			}
		}
	}
}

func TestPoissonGapsAreExponentialAndIndependent(t *testing.T) {
	const n = 100_000
	for _, first := range []uint64{0, 1 << 33} {
		s, gaps := NewSchedule(withPoisson(Pace{}), 1000, 0, time.Hour, 1), make([]float64, n)
		var products float64
		for i := range gaps {
			from := s.Due(first + uint64(i))
			if gaps[i] = float64(s.Due(first+uint64(i)+1)-from) / float64(ms); i > 0 {
				products += (gaps[i] - 1) * (gaps[i-1] - 1)
			}
		}
		slices.Sort(gaps)
		var distance float64
		for i, gap := range gaps {
			distance = max(distance, math.Abs(1-math.Exp(-gap)-float64(i)/n))
		}
		// These are Kolmogorov's bound and the correlation's, each at one in a thousand.
		if distance > 1.95/math.Sqrt(n) || math.Abs(products/n) > 3.3/math.Sqrt(n) {
			t.Errorf("from send %d, the gaps are %.4f from exponential, with a correlation of %.4f", first, distance, products/n)
		}
	}
}

// A process that only shuffled times within blocks would be too regular over long windows.
func TestPoissonCountsVaryAsMuchAsTheirMeanAtEveryScale(t *testing.T) {
	const windows = 1000
	for _, mean := range []float64{2, 300, 100_000} {
		s := NewSchedule(withPoisson(Pace{}), mean, 0, time.Hour, 2)
		var squares, before float64
		for i := range windows {
			upTo := float64(s.Before(time.Duration(i+1) * time.Second))
			deviation := upTo - before - mean
			squares, before = squares+deviation*deviation, upTo
		}
		if dispersion := squares / windows / mean; math.Abs(dispersion-1) > 0.17 {
			t.Errorf("windows of %v messages have a variance of %.2f times their mean", mean, dispersion)
		}
	}
}

func TestAnotherSeedGivesOtherArrivals(t *testing.T) {
	due := func(seed uint64) time.Duration {
		return NewSchedule(withPoisson(Pace{}), 100, 0, time.Hour, seed).Due(5)
	}
	if due(1) == due(2) {
		t.Error("two seeds gave one time")
	}
}

func TestAskingWhenASendIsDueAllocatesNothing(t *testing.T) {
	s, index := NewSchedule(withPoisson(bursts), 100, 0, time.Hour, 1), uint64(0)
	if n := testing.AllocsPerRun(100, func() { index += blockSize; s.Due(index) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
