package reports

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	metric "github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

func (s *study) describeGate() {
	g := s.Gate
	s.Title, s.Headline = "Performance gate on "+s.Name, gateHeadline(s.Verdict, g.Metrics)
	runs := format.Counted(len(g.Candidate.Runs), "pair") + " of runs"
	if !g.Paired {
		runs = fmt.Sprintf("%d against %s", len(g.Baseline.Runs), format.Counted(len(g.Candidate.Runs), "run"))
	}
	s.Subject = fmt.Sprintf("Baseline: %s. Candidate: %s. %s in %.0f s.", sideName(g.Baseline), sideName(g.Candidate), runs, s.ElapsedS)

	s.Table.Head = []string{"Metric", "baseline", "candidate", "worse by", "interval", "margin", "sees", "verdict"}
	for _, c := range g.Metrics {
		s.addComparison(c)
	}
	s.Notes = gateNotes(g)
	s.Plot, s.Ratios = plotRatios(g.Metrics), ratioTable(g)

	var names []string
	for _, c := range g.Metrics {
		names = append(names, c.Name)
	}
	s.Runs.Head = append([]string{"Run", "verdict"}, names...)
	for i := range max(len(g.Baseline.Runs), len(g.Candidate.Runs)) {
		for j, runs := range [][]result.Sample{g.Baseline.Runs, g.Candidate.Runs} {
			if i < len(runs) {
				label := fmt.Sprintf("%d, %s", i+1, []string{"baseline", "candidate"}[j])
				s.addRun(runs[i].Dir, append([]string{label, string(runs[i].Verdict)}, figureCells(runs[i], names...)...)...)
			}
		}
	}
}

func ratioTable(g *result.Gate) table {
	t := table{Head: []string{choose(g.Paired, "Pair", "Run")}}
	for column, c := range g.Metrics {
		t.Head = append(t.Head, c.Name)
		for i, ratio := range c.Ratios {
			if i == len(t.Rows) {
				t.Rows = append(t.Rows, append([]string{strconv.Itoa(i + 1)}, slices.Repeat([]string{absent}, len(g.Metrics))...))
			}
			t.Rows[i][column+1] = orAbsent(ratio, change)
		}
	}
	return t
}

func sideName(s result.Side) string {
	if s.Saved {
		return "the results saved in " + s.Name
	}
	return s.Name
}

func gateHeadline(verdict result.Verdict, metrics []result.Comparison) string {
	switch {
	case verdict == result.Pass:
		return "The candidate is within the margin of the baseline."
	case verdict == result.Inconclusive:
		return "These runs cannot say whether the candidate is within the margin."
	case slices.ContainsFunc(metrics, func(c result.Comparison) bool { return c.Gated && c.Verdict == result.Fail }):
		return "The candidate is worse than the baseline by more than the margin."
	default:
		return "The candidate failed verification."
	}
}

func comparisonRow(c result.Comparison) []string {
	row := []string{c.Name, absent, absent, absent, absent, change(c.Margin), absent, string(c.Verdict)}
	if c.Ratio > 0 {
		row[1], row[2], row[3] = figureText(c.Name, c.Baseline), figureText(c.Name, c.Candidate), change(c.Ratio)
	}
	if c.Low != nil && c.High != nil && c.Detectable != nil {
		row[4], row[6] = strings.TrimSuffix(change(*c.Low), "%")+" to "+change(*c.High), change(*c.Detectable)
	}
	if !c.Gated {
		row[5], row[6], row[7] = absent, absent, "not gated"
	}
	return row
}

func (s *study) addComparison(c result.Comparison) {
	row := comparisonRow(c)
	if s.Table.Rows = append(s.Table.Rows, row); !c.Gated {
		return
	}
	detail := fmt.Sprintf("worse by %s (interval %s), with a margin of %s", row[3], row[4], row[5])
	each := junitCase{Class: s.class() + ".metrics", Name: c.Name, Output: detail}
	if c.Verdict == result.Fail {
		each.Failure = &junitMessage{Message: detail}
	} else if c.Verdict != result.Pass {
		each.Skipped = &junitMessage{Message: "inconclusive: " + detail}
	}
	s.cases = append(s.cases, each)
}

// change writes a ratio as a signed share.
func change(ratio float64) string {
	share := 100 * (ratio - 1)
	switch {
	case math.Abs(share) < 0.05:
		return "0%"
	case math.Abs(share) >= 99.95:
		return fmt.Sprintf("%+.0f%%", share)
	default:
		return strings.TrimSuffix(fmt.Sprintf("%+.1f", share), ".0") + "%"
	}
}

func gateNotes(g *result.Gate) []string {
	notes := []string{`Figures are medians over runs, and a negative change is for the better. "Sees" is the smallest change that would have failed, with this much noise.`}
	if slices.ContainsFunc(g.Metrics, func(c result.Comparison) bool { return c.Name == metric.Throughput }) {
		notes = append(notes, "Throughput is worse by as much as the time for each message is longer.")
	}
	var looks []string
	for _, n := range g.Looks {
		looks = append(looks, strconv.Itoa(n))
	}
	unit, judged := "runs", "none was reached"
	if g.Paired {
		unit = "pairs"
	}
	if g.Judged > 0 {
		judged = fmt.Sprintf("the intervals are from %d", g.Judged)
	}
	notes = append(notes, fmt.Sprintf("A verdict was allowed after %s %s; %s. Over all of those and all gated metrics, a wrong fail has a chance of at most %.3g%%, and so has a wrong pass.",
		strings.Join(looks, ", "), unit, judged, 100*g.ErrorRate))
	for _, difference := range g.Differences {
		notes = append(notes, "Differs in "+difference+".")
	}
	return notes
}
