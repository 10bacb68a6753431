package reports

import (
	"fmt"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/reports/internal/chart"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

var nodeColors = []chart.Color{chart.Blue, chart.Orange, chart.Green, chart.Ink, chart.Gray}

// gauge is one line over the usage series. It reads nil where the figure is not known.
type gauge struct {
	style chart.Series
	read  func(result.UsageInterval) *float64
}

// UsageFigures leaves out the charts of which nothing is known.
func (r run) UsageFigures() (figures []titledFigure) {
	if r.Usage == nil {
		return nil
	}
	add := func(title, unit string, gauges ...gauge) {
		if f := r.gaugeFigure(title, unit, gauges); len(f.Chart.Series) > 0 {
			figures = append(figures, titledFigure{title, f})
		}
	}
	add("CPU", "Cores", r.ofEachProcess(func(d result.Draw, _ float64) *float64 { return d.Cores })...)
	add("Time lost", "Percent of the interval",
		gauge{chart.Series{Name: "generator paused to collect garbage", Color: chart.Purple, Stroke: chart.Solid},
			func(i result.UsageInterval) *float64 { return scaled(&i.GCPauseUS, 100/1e6/(i.EndS-i.StartS)) }},
		gauge{chart.Series{Name: "stolen from the machine", Color: chart.Ink, Stroke: chart.Dashed},
			func(i result.UsageInterval) *float64 { return scaled(i.Steal, 100) }})
	add("Disk", "MiB written a second", r.ofEachProcess(func(d result.Draw, seconds float64) *float64 { return scaled(d.WrittenBytes, 1/seconds/units.MiB) })...)
	add("Memory", "MiB resident", r.ofEachProcess(func(d result.Draw, _ float64) *float64 { return scaled(d.MemoryBytes, 1.0/units.MiB) })...)
	return figures
}

func scaled[T int64 | float64](value *T, by float64) *float64 {
	if value == nil {
		return nil
	}
	return new(float64(*value) * by)
}

func (r run) ofEachProcess(read func(d result.Draw, seconds float64) *float64) (gauges []gauge) {
	for n, node := range r.Usage.Nodes {
		style := chart.Series{Name: node.Name, Color: nodeColors[n%len(nodeColors)], Stroke: chart.Solid}
		if n >= len(nodeColors) {
			style.Stroke = chart.Dotted
		}
		gauges = append(gauges, gauge{style, func(i result.UsageInterval) *float64 {
			if n >= len(i.Nodes) {
				return nil
			}
			return read(i.Nodes[n], i.EndS-i.StartS)
		}})
	}
	return append(gauges, gauge{chart.Series{Name: "generator", Color: chart.Purple, Stroke: chart.Dashed},
		func(i result.UsageInterval) *float64 { return read(i.Generator, i.EndS-i.StartS) }})
}

func (r run) gaugeFigure(title, unit string, gauges []gauge) figure {
	// A reading just after another, as at the end of the run, would set the scale by chance. It is only in the table.
	const shortestDrawnS = 0.05

	t := table{Head: []string{"Seconds"}}
	for _, i := range r.Usage.Series {
		t.Rows = append(t.Rows, []string{spanName(i.StartS, i.EndS)})
	}
	var lines []chart.Series
	var peak float64
	for _, g := range gauges {
		line, cells, known := g.style, make([]string, len(t.Rows)), false
		for row, i := range r.Usage.Series {
			value := g.read(i)
			if i.EndS <= i.StartS {
				value = nil
			}
			cells[row] = orAbsent(value, format.Number)
			if value == nil {
				line.Points = append(line.Points, chart.Point{Gap: true})
			} else if i.EndS-i.StartS >= shortestDrawnS {
				line.Points = append(line.Points, chart.Point{X: (i.StartS + i.EndS) / 2, Y: *value})
				peak, known = max(peak, *value), true
			}
		}
		if known {
			lines, t.Head = append(lines, line), append(t.Head, line.Name)
			for row, cell := range cells {
				t.Rows[row] = append(t.Rows[row], cell)
			}
		}
	}
	c := r.timeChart(fmt.Sprintf("%s over time", title), chart.Amount(unit, peak), lines...)
	c.Short = true
	return figure{c, t}
}
