package loadgen

import (
	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/brokerlab/brokerlab/internal/result"
)

// binsOf walks the counts itself, since the library's Distribution leaves megabytes of garbage each time.
func binsOf(h *hdrhistogram.Histogram) result.Bins {
	if h.TotalCount() == 0 {
		return result.Bins{}
	}
	var all [result.MaxBins]int64
	bin, next := 0, result.BinEdgeUS(1)
	for i, count := range h.Export().Counts {
		if count == 0 {
			continue
		}
		for us := float64(lowestAt(i)) / 1000; us >= next && bin < len(all)-1; next = result.BinEdgeUS(bin + 1) {
			bin++
		}
		all[bin] += count
	}
	return result.BinsOf(all)
}

// lowestAt is the least value that a newHistogram counts at an index. HdrHistogram's
// encoding fixes the layout: each doubling of the value takes 1,024 counts.
func lowestAt(index int) int64 {
	const perDoubling, unitBits = 1024, 9
	doublings := max(index/perDoubling-1, 0)
	return int64(index-doublings*perDoubling) << (doublings + unitBits)
}
