package result

import "math"

const (
	// BinsPerDecade is how many bins lie between a latency and ten times as much.
	BinsPerDecade = 5
	// MaxBins reach past an hour, where histograms end.
	MaxBins = 48
)

// Bins is a coarse histogram of latencies. Its edges are the same in every run, so that two can be added.
type Bins struct {
	// First is the bin that Counts begins with.
	First  int     `json:"first"`
	Counts []int64 `json:"counts"`
}

// BinEdgeUS is where a bin begins. Bin 0 also holds all that is faster.
func BinEdgeUS(bin int) float64 { return math.Pow(10, float64(bin)/BinsPerDecade) }

// BinsOf leaves out the empty bins at both ends.
func BinsOf(all [MaxBins]int64) Bins {
	first, end := 0, len(all)
	for end > 0 && all[end-1] == 0 {
		end--
	}
	if end == 0 {
		return Bins{}
	}
	for all[first] == 0 {
		first++
	}
	return Bins{first, append([]int64(nil), all[first:end]...)}
}

// All undoes BinsOf. It ignores bins that do not exist.
func (b Bins) All() (all [MaxBins]int64) {
	for i, count := range b.Counts {
		if bin := b.First + i; bin >= 0 && bin < MaxBins {
			all[bin] = count
		}
	}
	return all
}

// Plus counts the latencies of both.
func (b Bins) Plus(other Bins) Bins {
	sum := b.All()
	for bin, count := range other.All() {
		sum[bin] += count
	}
	return BinsOf(sum)
}
