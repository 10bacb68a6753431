package reports

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	metric "github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/chart"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

var (
	sweptFigures  = []string{metric.Throughput, "end_to_end_p50", tailFigure, metric.CPUPerMessage}
	sweptHeadings = []string{"throughput", "end-to-end p50", "p99", "CPU a message"}
)

func (s *study) describeSweep() {
	sweep := s.Sweep
	s.Title = "Sweep of " + s.Name
	s.Subject = fmt.Sprintf("%s, with %s of each, in %.0f s.", format.Counted(len(sweep.Variants), "variant"), format.Counted(sweep.Repeats, "run"), s.ElapsedS)
	if len(sweep.Keys) > 0 {
		s.Subject = "Varies " + strings.Join(sweep.Keys, ", ") + ". " + s.Subject
	}
	s.Headline = map[result.Verdict]string{result.Pass: "Every run passed.", result.Fail: "Some runs failed.", result.Inconclusive: "Some runs prove nothing."}[s.Verdict]
	s.Notes = []string{"Each figure is the median of the runs that were not inconclusive, ± half their range."}
	s.Table.Head = slices.Concat([]string{"Variant"}, sweptHeadings, []string{"passed"})
	s.Runs.Head = slices.Concat([]string{"Run"}, sweptHeadings, []string{"verdict"})
	for _, v := range sweep.Variants {
		s.addVariant(v)
	}
	s.Sections = []section{{"variants", "Side by side", "A column is a variant's median, and a dot one of its runs.", nil}}
	for i, title := range []string{"Throughput", "End-to-end p50", "End-to-end p99", "CPU a message"} {
		if f := sweepFigure(sweep, sweptFigures[i], title); len(f.Table.Rows) > 0 {
			s.Sections[0].Figures = append(s.Sections[0].Figures, titledFigure{title, f})
		}
	}
}

func soundRuns(v result.Variant) []result.Sample {
	return slices.DeleteFunc(slices.Clone(v.Runs), func(r result.Sample) bool { return r.Verdict == result.Inconclusive })
}

func sweepFigure(sweep *result.Sweep, name, title string) figure {
	// labelColumns is the text that fits across a phone's chart, which shows every second label.
	const labelColumns = 80
	unit, per := "Milliseconds", 1e3
	switch name {
	case metric.Throughput:
		unit, per = "Messages a second", 1
	case metric.CPUPerMessage:
		unit, per = "Microseconds", 1
	}
	medians, dots := chart.Fill{Name: "median", Color: chart.Blue, Shade: 2}, chart.Series{Name: "one run", Color: chart.Ink, Stroke: chart.Solid}
	t := table{Head: []string{"Variant", "median", "each run"}}
	var labels, numbers []string
	var peak float64
	for i, v := range sweep.Variants {
		labels, numbers = append(labels, strings.Join(v.Values, ", ")), append(numbers, strconv.Itoa(i+1))
		values := metric.Across(soundRuns(v), name)
		if len(values) == 0 {
			continue
		}
		var each []string
		for _, value := range values {
			dots.Dot(float64(i), value/per)
			each, peak = append(each, figureText(name, value)), max(peak, value/per)
		}
		medians.Rects = append(medians.Rects, chart.Rect{Left: float64(i) - 0.3, Right: float64(i) + 0.3, Top: metric.Median(values) / per})
		t.Rows = append(t.Rows, []string{numbers[i] + ". " + v.Label, figureText(name, metric.Median(values)), strings.Join(each, ", ")})
	}
	x := chart.Places(strings.Join(sweep.Keys, ", "), labels)
	if slices.ContainsFunc(labels, func(label string) bool { return format.Width(label)*len(labels) > labelColumns }) {
		x = chart.Places("Variant, in the order of the table", numbers)
	}
	return figure{chart.Chart{
		Description: title + " of each variant", X: x, Y: chart.Amount(unit, peak), Fills: []chart.Fill{medians}, Series: []chart.Series{dots}, Short: true,
	}, t}
}

func (s *study) addVariant(v result.Variant) {
	counts := map[result.Verdict]int{}
	for i, r := range v.Runs {
		counts[r.Verdict]++
		s.addRun(r.Dir, slices.Concat([]string{fmt.Sprintf("%s, run %d", v.Label, i+1)}, figureCells(r, sweptFigures...), []string{string(r.Verdict)})...)
	}
	row := []string{v.Label}
	for _, name := range sweptFigures {
		row = append(row, medianAndRange(name, metric.Across(soundRuns(v), name)))
	}
	passed := fmt.Sprintf("%d of %d", counts[result.Pass], s.Sweep.Repeats)
	s.Table.Rows = append(s.Table.Rows, append(row, passed))

	verdict := result.Inconclusive
	if counts[result.Fail] > 0 {
		verdict = result.Fail
	} else if counts[result.Pass] == s.Sweep.Repeats {
		verdict = result.Pass
	}
	each := verdictCase(s.class()+".variants", verdict, passed+" runs passed", nil, strings.Join(row, "; "))
	each.Name = v.Label
	s.cases = append(s.cases, each)
}

func medianAndRange(name string, values []float64) string {
	if len(values) == 0 {
		return absent
	}
	median := metric.Median(values)
	if len(values) == 1 || median <= 0 {
		return figureText(name, median)
	}
	return fmt.Sprintf("%s ±%.0f%%", figureText(name, median), 50*(slices.Max(values)-slices.Min(values))/median)
}
