package reports

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/brokerlab/brokerlab/reports/internal/chart"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

const latencyAxisTitle = "Latency, logarithmic"

// PercentileFigure draws latency against percentile.
func (r run) PercentileFigure() figure {
	// The generator's lag is not the broker's latency, and has its own chart.
	styles := []chart.Series{
		{Color: chart.Blue, Stroke: chart.Solid},
		{Color: chart.Orange, Stroke: chart.Solid},
		{Color: chart.Blue, Stroke: chart.Dashed},
	}
	return percentileFigure("Latency by percentile", r.histograms(), styles)
}

// percentileFigure draws as many of the histograms as there are styles.
func percentileFigure(description string, histograms []histogram, styles []chart.Series) figure {
	c := chart.Chart{Description: description}
	var drawn []histogram
	var span latencySpan
	highest, fewest := 0.0, int64(math.MaxInt64)
	for i, h := range histograms {
		if i >= len(styles) || h.Count <= 0 {
			continue
		}
		series := styles[i]
		series.Name = h.name
		for _, p := range h.Curve {
			series.Points = append(series.Points, chart.Point{X: p.Percentile, Y: float64(p.US)})
			span.include(p.US)
			highest = max(highest, p.Percentile)
		}
		c.Series, drawn, fewest = append(c.Series, series), append(drawn, h), min(fewest, h.Count)
	}
	c.X, c.Y = chart.Tail("Percentile", highest), span.axis()
	c.Bands = []chart.Band{{
		Name: fmt.Sprintf("fewer than %d samples beyond", steadySamples),
		From: 100 - 100*steadySamples/float64(fewest),
		To:   100,
	}}
	return figure{c, curveTable(drawn)}
}

// curveTable interpolates nothing: a curve that has no point at another's
// percentile has an empty cell there.
func curveTable(histograms []histogram) table {
	t := table{Head: []string{"Percentile"}}
	cells := map[float64][]string{}
	for column, h := range histograms {
		t.Head = append(t.Head, h.name)
		for _, p := range h.Curve {
			if cells[p.Percentile] == nil {
				cells[p.Percentile] = slices.Repeat([]string{absent}, len(histograms))
			}
			beyond := math.Round(float64(h.Count) * (100 - p.Percentile) / 100)
			cells[p.Percentile][column] = latencyCell(p.US, h.Count, beyond < steadySamples)
		}
	}
	for _, p := range slices.Sorted(maps.Keys(cells)) {
		t.Rows = append(t.Rows, append([]string{format.Percentile(p)}, cells[p]...))
	}
	return t
}

// latencySpan is the range of the latencies that an axis must hold.
type latencySpan struct {
	lowest, highest int64
	started         bool
}

func (s *latencySpan) include(us int64) {
	if !s.started {
		*s = latencySpan{us, us, true}
	}
	s.lowest, s.highest = min(s.lowest, us), max(s.highest, us)
}

func (s *latencySpan) axis() chart.Axis {
	return chart.Latency(latencyAxisTitle, s.lowest, s.highest)
}
