package reports

import (
	"slices"
	"strconv"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/chart"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

type savedGate struct {
	study
	dir string
}

// gateHistory follows each metric that any gate judged, from the oldest gate to the newest.
func gateHistory(gates []savedGate) *comparison {
	slices.SortStableFunc(gates, func(a, b savedGate) int { return a.Started.Compare(b.Started) })
	c := &comparison{
		Title:   "History of " + format.Counted(len(gates), "gate"),
		Subject: "Oldest first. Each change is against that gate's own baseline, so only a baseline that stays the same shows a slow creep.",
		Table:   table{Head: []string{"Gate, metric", "baseline", "candidate", "worse by", "interval", "margin", "verdict"}},
	}
	c.Notes = []string{c.Subject}
	var metrics, labels, machines, scenarios []string
	for i, g := range gates {
		labels, machines, scenarios = append(labels, strconv.Itoa(i+1)), append(machines, machineName(g.Machine)), append(scenarios, g.Name)
		c.Entries = append(c.Entries, entry{labels[i], g.dir, g.Started.UTC().Format("2006-01-02 15:04 MST. ") + g.Subject, g.Command, g.Outcome()})
		for _, m := range g.Gate.Metrics {
			if m.Gated && !slices.Contains(metrics, m.Name) {
				metrics = append(metrics, m.Name)
			}
		}
	}
	if !allSame(scenarios) {
		c.Warnings = append(c.Warnings, "The gates ran different scenarios ("+whoHasWhat(labels, scenarios)+").")
	}
	if !allSame(machines) {
		c.Warnings = append(c.Warnings, "The gates ran on different machines ("+whoHasWhat(labels, machines)+").")
	}
	history := section{ID: "history", Title: "Candidate against baseline"}
	for _, name := range metrics {
		f := metricHistory(gates, labels, name, c.Table.Head)
		history.Figures, c.Table.Rows = append(history.Figures, titledFigure{name, f}), append(c.Table.Rows, f.Table.Rows...)
	}
	c.Sections = []section{history}
	return c
}

func metricHistory(gates []savedGate, labels []string, name string, head []string) figure {
	intervals := chart.Fill{Name: "interval", Color: chart.Blue, Shade: 2}
	medians := chart.Series{Name: "median", Color: chart.Ink, Stroke: chart.Solid}
	margins := chart.Series{Name: "margin", Color: chart.Orange, Stroke: chart.Dashed}
	t := table{Head: head}
	var lowest, highest float64
	percent := func(ratio float64) float64 {
		share := 100 * (ratio - 1)
		lowest, highest = min(lowest, share), max(highest, share)
		return share
	}
	halfWidth := min(0.3, 0.01*float64(len(gates)))
	for i, g := range gates {
		found := slices.IndexFunc(g.Gate.Metrics, func(m result.Comparison) bool { return m.Name == name })
		if found < 0 {
			continue
		}
		m, at := g.Gate.Metrics[found], float64(i)
		cells := comparisonRow(m)
		t.Rows = append(t.Rows, slices.Concat([]string{labels[i] + ", " + name}, cells[1:6], cells[7:]))
		if m.Ratio > 0 {
			medians.Dot(at, percent(m.Ratio))
		}
		if m.Low != nil && m.High != nil {
			intervals.Rects = append(intervals.Rects, chart.Rect{Left: at - halfWidth, Right: at + halfWidth, Bottom: percent(*m.Low), Top: percent(*m.High)})
		}
		if m.Gated {
			margins.Points = append(margins.Points, chart.Point{X: at - 0.5, Y: percent(m.Margin)}, chart.Point{X: at + 0.5, Y: percent(m.Margin)}, chart.Point{Gap: true})
		}
	}
	return figure{chart.Chart{
		Description: "How much worse " + name + " was in each gate", X: chart.Places("Gate", labels), Y: chart.Change("Worse by", lowest, highest),
		Fills: []chart.Fill{intervals}, Series: []chart.Series{medians, margins},
	}, t}
}
