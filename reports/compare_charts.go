package reports

import (
	"path/filepath"
	"slices"

	"github.com/brokerlab/brokerlab/internal/inert"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/chart"
)

// runStyles keep a run the same in every chart, and let those that coincide show through one another.
var runStyles = []chart.Series{
	{Color: chart.Blue, Stroke: chart.Solid}, {Color: chart.Orange, Stroke: chart.Solid}, {Color: chart.Green, Stroke: chart.Dashed},
	{Color: chart.Purple, Stroke: chart.Dashed}, {Color: chart.Ink, Stroke: chart.Dotted}, {Color: chart.Gray, Stroke: chart.Solid},
}

func runLine(runs []run, i int) chart.Series {
	line := runStyles[i]
	line.Name = letter(i) + " · " + inert.Line(filepath.Base(runs[i].dir))
	return line
}

func overlays(runs []run) []section {
	return []section{
		{"percentiles", "Latency by percentile", "Of the messages that were due in the measured phase.", []titledFigure{
			{"End to end", overlayPercentiles(runs, "End-to-end", func(r run) result.Latency { return r.Latency.EndToEnd })},
			{"Publish", overlayPercentiles(runs, "Publish", func(r run) result.Latency { return r.Latency.Publish })},
		}},
		{"tradeoff", "Latency against throughput", "A dot for each run. Lower and further right is better.", []titledFigure{{"End-to-end p99", tailAgainstThroughput(runs)}}},
		{"time", "Over time", "Time counts from the end of each run's warm-up, and the lines go on until its load has drained.", []titledFigure{
			{"End-to-end p99", overlayTail(runs, "End-to-end", endToEndSpread)},
			{"Publish p99", overlayTail(runs, "Publish", publishSpread)},
			{"Throughput", overlayThroughput(runs)},
		}},
	}
}

func overlayPercentiles(runs []run, kind string, of func(run) result.Latency) figure {
	var histograms []histogram
	var styles []chart.Series
	for i, r := range runs {
		line := runLine(runs, i)
		histograms, styles = append(histograms, histogram{line.Name, of(r)}), append(styles, line)
	}
	return percentileFigure(kind+" latency of each run, by percentile", histograms, styles)
}

func tailAgainstThroughput(runs []run) figure {
	c, t := chart.Chart{Description: "End-to-end p99 against the throughput of each run"}, table{Head: []string{"Run", "throughput", "end-to-end p99"}}
	var span latencySpan
	var peak float64
	for i, r := range runs {
		if l, dot := r.Latency.EndToEnd, runLine(runs, i); l.Count > 0 {
			dot.Dot(r.Throughput.MessagesPerS, float64(l.P99))
			span.include(l.P99)
			c.Series, peak = append(c.Series, dot), max(peak, r.Throughput.MessagesPerS)
			t.Rows = append(t.Rows, []string{dot.Name, perSecond(r.Throughput.MessagesPerS), latencyCell(l.P99, l.Count, percentile{oneIn: 100}.thin(l.Count))})
		}
	}
	c.X, c.Y = chart.Rate("Acknowledged, msg/s", peak), span.axis()
	return figure{c, t}
}

func overlayTail(runs []run, kind string, of spreadOf) figure {
	var span latencySpan
	f := overlayTimelines(runs, kind+" p99", func(i result.Interval) (float64, string) {
		s := of(i)
		if s.Count > 0 {
			span.include(s.P99)
		}
		return float64(s.P99), latencyCell(s.P99, s.Count, false)
	})
	f.Chart.Y = span.axis()
	return f
}

func overlayThroughput(runs []run) figure {
	var peak float64
	f := overlayTimelines(runs, "Throughput", func(i result.Interval) (float64, string) {
		rate := float64(i.Acked) / length(i)
		peak = max(peak, rate)
		return rate, perSecond(rate)
	})
	f.Chart.Y = chart.Rate("Acknowledged, msg/s", peak)
	return f
}

// overlayTimelines leaves the Y axis to its caller. Each run keeps its own intervals, so the table lists one run after another.
func overlayTimelines(runs []run, name string, read func(result.Interval) (value float64, text string)) figure {
	c, t := chart.Chart{Description: name + " of each run over time"}, table{Head: []string{"Run", "seconds", name}}
	var end float64
	for n, r := range runs {
		line := runLine(runs, n)
		for _, i := range slices.DeleteFunc(slices.Clone(withoutSliver(r.Timeline)), func(i result.Interval) bool { return length(i) <= 0 || middle(i) < r.WarmupS }) {
			value, text := read(i)
			line.Points = append(line.Points, chart.Point{X: middle(i) - r.WarmupS, Y: value, Gap: text == absent})
			t.Rows = append(t.Rows, []string{letter(n), spanName(i.StartS-r.WarmupS, i.EndS-r.WarmupS), text})
			end = max(end, i.EndS-r.WarmupS)
		}
		c.Series = append(c.Series, line)
		for _, f := range r.Faults {
			if timed(f) && f.EndS >= r.WarmupS {
				c.Bands = append(c.Bands, chart.Band{Name: letter(n) + ": " + faultName(f), Label: letter(n), From: f.StartS - r.WarmupS, To: f.EndS - r.WarmupS, Alarm: true})
			}
		}
	}
	c.X = chart.Seconds("Time since the warm-up ended", end)
	return figure{c, t}
}
