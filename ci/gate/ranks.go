package gate

// errorRate bounds the chance of a wrong fail over all looks and metrics, and
// likewise that of a wrong pass. It is reached only by a change of exactly the margin.
const errorRate = 0.05

// roundingError keeps a chance that equals its allowance from exceeding it.
const roundingError = 1e-12

// look is a moment at which a verdict is allowed.
type look struct {
	runs int
	// rank picks the ratios that bound the true one: this many in from each end. Zero picks none.
	rank int
}

// pairedLooks plans up to the given number of pairs, for a gate of so many metrics.
//
// Each pair's ratio is below the true median as often as a coin shows heads,
// whatever the noise is like. A bound of rank k is wrong if fewer than k are, so
// the chance that any look is wrong is that of a fair walk touching a boundary.
// Each look takes the highest rank that keeps this within its share so far.
func pairedLooks(pairs, metrics int) []look {
	var looks []look
	for _, n := range []int{12, 20, 30, 45, 60, 90, 135, 200, 300, 450, 675} {
		if n < pairs {
			looks = append(looks, look{runs: n})
		}
	}
	looks = append(looks, look{runs: pairs})

	// chances[h] is that of h heads so far, with no look wrong yet.
	chances, spent := []float64{1}, 0.0
	for i := range looks {
		l := &looks[i]
		for len(chances) <= l.runs {
			chances = append(chances, 0)
			for h := len(chances) - 1; h > 0; h-- {
				chances[h] = (chances[h] + chances[h-1]) / 2
			}
			chances[0] /= 2
		}
		allowed := errorRate/float64(metrics)*float64(i+1)/float64(len(looks)) + roundingError
		for ; spent+chances[l.rank] <= allowed; l.rank++ {
			spent += chances[l.rank]
			chances[l.rank] = 0
		}
	}
	return looks
}

// unpairedRank is the rank among the ratios of every run of one side to every
// run of the other, for one look. It comes from Mann and Whitney's exact distribution.
func unpairedRank(m, n, metrics int) int {
	// row[j][u] is the chance that, of i and j runs in random order, u pairs have the first side's ahead.
	row := make([][]float64, n+1)
	for j := range row {
		row[j] = []float64{1}
	}
	for i := 1; i <= m; i++ {
		for j := 1; j <= n; j++ {
			next := make([]float64, i*j+1)
			for u, chance := range row[j] {
				next[u+j] += chance * float64(i) / float64(i+j)
			}
			for u, chance := range row[j-1] {
				next[u] += chance * float64(j) / float64(i+j)
			}
			row[j] = next
		}
	}
	rank := 0
	for spent := row[n][0]; spent <= errorRate/float64(metrics)+roundingError; spent += row[n][rank] {
		rank++
	}
	return rank
}
