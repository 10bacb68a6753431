package reports

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	metric "github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/chart"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

const tailFigure = "end_to_end_p99"

var limitWords = map[result.Limit]string{
	result.TargetLimit: "the target", result.GeneratorLimit: "the generator", result.MachineLimit: "this machine's CPU", result.UnknownLimit: "not known",
	result.QuotaLimit: "a quota",
}

func (s *study) describeCapacity() {
	c := s.Capacity
	s.Title = "Capacity for " + s.Name
	s.Subject = fmt.Sprintf("Target: %s. Objective: %s. %s in %.0f s.",
		c.Target, strings.Join(append(slices.Clone(c.Objective), "no growing backlog"), ", "), format.Counted(len(c.Trials), "run"), s.ElapsedS)
	rate := perSecond(c.Rate) + " (" + format.Bytes(c.BytesPerS) + "/s)"
	switch {
	case c.Rate <= 0:
		s.Headline = "No rate was confirmed."
	case c.Limit == result.TargetLimit:
		s.Headline = "The target holds " + rate + "."
	default:
		s.Headline = "The target holds at least " + rate + "."
	}

	s.Table.Head = []string{"Run", "offered", "acknowledged", "end-to-end p99", "outcome"}
	s.Runs.Head = append(slices.Clone(s.Table.Head), "why not")
	for i, t := range c.Trials {
		kind, offered, outcome := "probe", perSecond(t.Rate), "missed"
		switch {
		case t.Rate == 0:
			offered, outcome = "flat out", absent
		case t.Held:
			outcome = "held"
		case t.Limit != result.TargetLimit:
			outcome += " (" + string(t.Limit) + ")"
		}
		if t.Confirming {
			kind = "confirmation"
		}
		row := slices.Concat([]string{fmt.Sprintf("%d, %s", i+1, kind), offered}, figureCells(t.Sample, metric.Throughput, tailFigure), []string{outcome})
		s.Table.Rows = append(s.Table.Rows, row)
		s.addRun(t.Dir, append(slices.Clone(row), fmt.Sprintf("%.70s", t.Why))...)
		if t.Rate == c.MissedRate && t.Why != "" {
			s.Notes = []string{fmt.Sprintf("%s did not hold. %s The limit: %s.", perSecond(t.Rate), t.Why, cmp.Or(limitWords[t.Limit], string(t.Limit)))}
		}
	}
	if c.Dir != "" {
		s.Notes = append(s.Notes, "The confirming run is in "+c.Dir+".")
	}
	s.Chart = &figure{Chart: capacityChart(c), Table: s.Table}
}

func capacityChart(c *result.Capacity) chart.Chart {
	held := chart.Series{Name: "Held", Color: chart.Blue, Stroke: chart.Solid}
	missed := chart.Series{Name: "Missed", Color: chart.Orange, Stroke: chart.Solid}
	peak, lowest, highest := c.Rate, int64(math.MaxInt64), int64(1)
	for _, t := range c.Trials {
		tail, timed := t.Figures[tailFigure]
		if !timed || t.Rate == 0 {
			continue
		}
		series := &missed
		if t.Held {
			series = &held
		}
		series.Dot(t.Figures[metric.Throughput], tail)
		peak, lowest, highest = max(peak, t.Figures[metric.Throughput]), min(lowest, int64(tail)), max(highest, int64(tail))
	}
	return chart.Chart{
		Description: "End-to-end p99 against the throughput of each run",
		X:           chart.Rate("Acknowledged, msg/s", peak), Y: chart.Latency("End-to-end p99", min(lowest, highest), highest),
		Series: []chart.Series{held, missed}, Bands: []chart.Band{{Name: "Up to the confirmed rate", To: c.Rate}},
	}
}
