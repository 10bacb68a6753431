package shape

import (
	"math"
	"math/rand/v2"
)

const (
	// allArrivals is more than the highest rate makes in the longest run.
	allArrivals = 1 << 48
	blockSize   = 256
)

// poisson is a Poisson process of rate 1 that can be entered anywhere, so that
// producers share one process without sharing any state.
//
// The time that 2n gaps take divides between their halves as Beta(n, n). Halving
// thus finds where a block starts and ends, and exponential gaps are scaled to fill it.
type poisson struct {
	seed   uint64
	source rand.PCG
	random *rand.Rand
	// times holds the block that starts with the arrival first.
	first uint64
	times [blockSize]float64
}

func newPoisson(seed uint64) *poisson {
	p := &poisson{seed: scramble(seed)}
	p.random = rand.New(&p.source)
	p.enter(0)
	return p
}

func (p *poisson) arrival(index uint64) float64 {
	if first := index - index%blockSize; first != p.first {
		p.enter(first)
	}
	return p.times[index%blockSize]
}

func (p *poisson) enter(first uint64) {
	low, from, to := uint64(0), 0.0, float64(allArrivals)
	for half := uint64(allArrivals / 2); half >= blockSize; half /= 2 {
		p.source.Seed(p.seed, scramble(low+half))
		// From a block's size up, a normal distribution stands in for that Beta.
		middle := from + (to-from)*(0.5+p.random.NormFloat64()/math.Sqrt(float64(8*half+4)))
		if first < low+half {
			to = middle
		} else {
			low, from = low+half, middle
		}
	}
	p.source.Seed(p.seed, scramble(first+1)) // No halving is at an odd index.
	var sum float64
	for i := range p.times {
		sum += p.random.ExpFloat64()
		p.times[i] = sum
	}
	for i, t := range p.times {
		p.times[i] = min(to, from+(to-from)*t/sum)
	}
	p.first = first
}

// scramble makes near numbers into unrelated seeds.
func scramble(n uint64) uint64 { return rand.NewPCG(n, n).Uint64() }
