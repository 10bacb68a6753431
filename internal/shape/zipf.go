package shape

import (
	"math"
	"math/rand/v2"
	"sort"
)

// Zipf draws the key of rank k in proportion to 1/k^skew. The standard library's
// takes no skew of 1 or less, which is where the usual ones are.
type Zipf struct{ cumulative []float64 }

// NewZipf takes 8 bytes a key. Any number of goroutines may draw from it.
func NewZipf(keys int, skew float64) *Zipf {
	z, sum := &Zipf{make([]float64, keys)}, 0.0
	for i := range keys {
		sum += math.Pow(float64(i+1), -skew)
		z.cumulative[i] = sum
	}
	return z
}

// Draw returns a rank, from 1.
func (z *Zipf) Draw(random *rand.Rand) uint64 {
	return 1 + uint64(sort.SearchFloat64s(z.cumulative, random.Float64()*z.cumulative[len(z.cumulative)-1]))
}
