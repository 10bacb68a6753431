package reports

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/chart"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// spreadOf picks one kind of latency from an interval.
type spreadOf func(result.Interval) result.Spread

func publishSpread(i result.Interval) result.Spread  { return i.Publish }
func endToEndSpread(i result.Interval) result.Spread { return i.EndToEnd }
func lagSpread(i result.Interval) result.Spread      { return i.GeneratorLag }

// PublishFigure draws publish latency over time, on the scale of EndToEndFigure.
func (r run) PublishFigure() figure {
	return r.spreadFigure("Publish latency over time", chart.Blue, publishSpread, endToEndSpread)
}

// EndToEndFigure draws end-to-end latency over time, on the scale of PublishFigure.
func (r run) EndToEndFigure() figure {
	return r.spreadFigure("End-to-end latency over time", chart.Orange, endToEndSpread, publishSpread)
}

// LagFigure draws the generator's lag over time.
func (r run) LagFigure() figure {
	return r.spreadFigure("Generator lag over time", chart.Purple, lagSpread)
}

func (r run) spreadFigure(description string, color chart.Color, drawn spreadOf, sameScale ...spreadOf) figure {
	p50 := chart.Series{Name: "p50", Color: chart.Ink, Stroke: chart.Solid}
	p99 := chart.Series{Name: "p99", Color: color, Stroke: chart.Solid}
	worst := chart.Series{Name: "max", Color: color, Stroke: chart.Faint}
	t := table{Head: []string{"Seconds", "p50", "p99", "max", "samples"}}
	var span latencySpan
	for _, interval := range r.Timeline {
		s := drawn(interval)
		row := []string{intervalName(interval)}
		plot := func(series *chart.Series, us int64) {
			series.Points = append(series.Points, chart.Point{X: middle(interval), Y: float64(us), Gap: s.Count <= 0})
			row = append(row, latencyCell(us, s.Count, false))
		}
		plot(&p50, s.P50)
		plot(&p99, s.P99)
		plot(&worst, s.Max)
		t.Rows = append(t.Rows, append(row, format.Count(s.Count)))

		for _, pick := range append([]spreadOf{drawn}, sameScale...) {
			if s := pick(interval); s.Count > 0 {
				span.include(s.P50)
				span.include(s.Max)
			}
		}
	}
	return figure{r.timeChart(description, span.axis(), worst, p99, p50), t}
}

// ThroughputFigure draws the rates over time. Its table has the exact counts.
func (r run) ThroughputFigure() figure {
	acked := r.ackedWord()
	t := table{Head: []string{"Seconds", "offered", "sent", acked, "received", "errors"}}
	for _, i := range r.Timeline {
		t.Rows = append(t.Rows, []string{
			intervalName(i), format.Count(i.Due), format.Count(i.Sent), format.Count(i.Acked), format.Count(i.Received), format.Count(i.Errors),
		})
	}

	// In a healthy run the first four coincide, so each must show through the next.
	series := []chart.Series{
		{Name: "offered", Color: chart.Gray, Stroke: chart.Wide},
		{Name: "sent", Color: chart.Ink, Stroke: chart.Faint},
		{Name: acked, Color: chart.Blue, Stroke: chart.Solid},
		{Name: "received", Color: chart.Orange, Stroke: chart.Dashed},
		{Name: "errors", Color: chart.Purple, Stroke: chart.Solid},
	}
	var peak float64
	for _, i := range withoutSliver(r.Timeline) {
		if length(i) <= 0 {
			continue
		}
		for line, count := range []int64{i.Due, i.Sent, i.Acked, i.Received, i.Errors} {
			rate := float64(count) / length(i)
			series[line].Points = append(series[line].Points, chart.Point{X: middle(i), Y: rate})
			peak = max(peak, rate)
		}
	}
	return figure{r.timeChart("Throughput over time", chart.Rate("Messages a second", peak), series...), t}
}

// withoutSliver joins the last interval to the one before when the end of the
// run cut it short: one batch in a millisecond would set the chart's scale.
func withoutSliver(timeline []result.Interval) []result.Interval {
	n := len(timeline)
	if n < 2 || length(timeline[n-1]) >= length(timeline[n-2])/2 {
		return timeline
	}
	joined, sliver := timeline[n-2], timeline[n-1]
	joined.EndS = sliver.EndS
	joined.Due += sliver.Due
	joined.Sent += sliver.Sent
	joined.Acked += sliver.Acked
	joined.Received += sliver.Received
	joined.Errors += sliver.Errors
	return append(slices.Clone(timeline[:n-2]), joined)
}

// timeChart gives every chart over time the same X axis and shading.
func (r run) timeChart(description string, y chart.Axis, series ...chart.Series) chart.Chart {
	measuredUntil := r.WarmupS + r.DurationS
	end := measuredUntil
	for _, i := range r.Timeline {
		end = max(end, i.EndS)
	}
	bands := []chart.Band{{Name: "warm-up", To: r.WarmupS}, {Name: "drain", From: measuredUntil, To: end}}
	for i, f := range r.Faults {
		if timed(f) && f.StartS <= end {
			band := chart.Band{Name: r.faultTitle(i), Label: strconv.Itoa(i + 1), From: f.StartS, To: f.EndS, Alarm: true}
			if len(r.Faults) == 1 {
				band.Label = faultName(f)
			}
			bands = append(bands, band)
		}
	}
	return chart.Chart{
		Description: description,
		X:           chart.Seconds("Time since the load began", end),
		Y:           y,
		Series:      series,
		Bands:       bands,
	}
}

func length(i result.Interval) float64 { return i.EndS - i.StartS }

func middle(i result.Interval) float64 { return (i.StartS + i.EndS) / 2 }

func intervalName(i result.Interval) string { return spanName(i.StartS, i.EndS) }

func spanName(fromS, toS float64) string { return fmt.Sprintf("%.2f–%.2f", fromS, toS) }
