package reports

import (
	"fmt"
	"slices"
	"strings"

	metric "github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/result"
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
}

func (s *study) addVariant(v result.Variant) {
	counts := map[result.Verdict]int{}
	for i, r := range v.Runs {
		counts[r.Verdict]++
		s.addRun(r.Dir, slices.Concat([]string{fmt.Sprintf("%s, run %d", v.Label, i+1)}, figureCells(r, sweptFigures...), []string{string(r.Verdict)})...)
	}
	sound := slices.DeleteFunc(slices.Clone(v.Runs), func(r result.Sample) bool { return r.Verdict == result.Inconclusive })
	row := []string{v.Label}
	for _, name := range sweptFigures {
		row = append(row, medianAndRange(name, metric.Across(sound, name)))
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
