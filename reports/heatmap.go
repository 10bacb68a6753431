package reports

import (
	"math"
	"slices"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/chart"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// heatScale is what a run's heatmaps share: the bins from lowest up to end, and the least count of each shade.
type heatScale struct {
	lowest, end int
	floors      []int64
}

func (r run) heatScale() heatScale {
	s, most := heatScale{lowest: result.MaxBins}, int64(0)
	for _, i := range r.Timeline {
		for _, bins := range []result.Bins{i.PublishBins, i.EndToEndBins} {
			for bin, count := range bins.All() {
				if count > 0 {
					s.lowest, s.end, most = min(s.lowest, bin), max(s.end, bin+1), max(most, count)
				}
			}
		}
	}
	s.floors = shadeFloors(most)
	return s
}

// shadeFloors are logarithmic, so that a few slow messages show beside a great many fast ones.
func shadeFloors(most int64) (floors []int64) {
	for _, ladder := range [][]int64{{1, 2, 5, 10, 20, 50, 100}, {1, 3, 10, 30, 100, 300, 1000}, {1, 10, 100, 1e3, 1e4, 1e5, math.MaxInt64}} {
		if floors = ladder[:chart.Shades]; most < ladder[chart.Shades] {
			break
		}
	}
	return slices.DeleteFunc(floors, func(floor int64) bool { return floor > most })
}

// Heatmaps has one for each kind of latency that was binned.
func (r run) Heatmaps() (figures []titledFigure) {
	scale := r.heatScale()
	add := func(title string, color chart.Color, of func(result.Interval) result.Bins) {
		if slices.ContainsFunc(r.Timeline, func(i result.Interval) bool { return of(i).All() != [result.MaxBins]int64{} }) && scale.end > 0 {
			figures = append(figures, titledFigure{title, r.heatmap(title, color, scale, of)})
		}
	}
	add("Publish", chart.Blue, func(i result.Interval) result.Bins { return i.PublishBins })
	add("End to end", chart.Orange, func(i result.Interval) result.Bins { return i.EndToEndBins })
	return figures
}

func (r run) heatmap(title string, color chart.Color, scale heatScale, of func(result.Interval) result.Bins) figure {
	fills := make([]chart.Fill, len(scale.floors))
	for i, floor := range scale.floors {
		fills[i] = chart.Fill{Name: format.Count(floor) + "+", Color: color, Shade: 1 + i*(chart.Shades-1)/max(len(fills)-1, 1)}
	}
	t := table{Head: []string{"Seconds"}}
	for bin := scale.lowest; bin < scale.end; bin++ {
		t.Head = append(t.Head, "under "+fineMicros(result.BinEdgeUS(bin+1)))
	}
	for _, i := range r.Timeline {
		row, counts := []string{intervalName(i)}, of(i).All()
		for bin := scale.lowest; bin < scale.end; bin++ {
			row = append(row, format.Count(counts[bin]))
			if above, _ := slices.BinarySearch(scale.floors, counts[bin]+1); above > 0 {
				fill := &fills[above-1]
				fill.Rects = append(fill.Rects, chart.Rect{Left: i.StartS, Right: i.EndS, Bottom: result.BinEdgeUS(bin), Top: result.BinEdgeUS(bin + 1)})
			}
		}
		t.Rows = append(t.Rows, row)
	}
	c := r.timeChart(title+": messages at each latency over time",
		chart.Latency(latencyAxisTitle, int64(math.Round(result.BinEdgeUS(scale.lowest))), int64(math.Round(result.BinEdgeUS(scale.end)))))
	c.Fills = fills
	return figure{c, t}
}
