package reports

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/chart"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// The anomalies that count towards a fault's lost and repeated messages.
var (
	lossKinds   = []string{"lost", "lost-processing"}
	repeatKinds = []string{"duplicate", "repeated-processing"}
)

// Costed means that some fault's cost was measured, which the reports then lead with.
func (r run) Costed() bool {
	return slices.ContainsFunc(r.Faults, func(f result.Fault) bool { return f.Cost != nil })
}

// checked is false if the history never was, when no count of zero may be shown.
func (r run) checked() bool { return len(r.Anomalies) > 0 }

// CostFigures are the worst that any fault cost in time, and what all cost in data.
func (r run) CostFigures() []keyFigure {
	if !r.Costed() {
		return nil
	}
	gap, of := r.costliest(func(c *result.Cost) int64 { return max(worstPartition(c).US, c.NoWrites.US) })
	longest, where := worstPartition(gap), "in the worst partition"
	if gap.Stalled > 0 {
		where += "; " + r.stalledText(gap) + " stalled"
	}
	if gap.NoWrites.US > longest.US {
		longest = gap.NoWrites
	}
	figures := []keyFigure{timeFigure("Time without writes", gapText(gap, longest), of+where+"; "+gapText(gap, gap.NoWrites)+" in all at once")}

	recovery, of := r.costliest(func(c *result.Cost) int64 {
		if c.Recovery == result.NotRecovered {
			return math.MaxInt64
		}
		return c.RecoveryUS
	})
	note := of + recoveryNote(recovery)
	if n := r.countFaults(result.Overtaken, result.TooLate); n > 0 && recovery.Recovery == result.Recovered {
		note += "; cut short for " + format.Counted(n, "other")
	}
	figures = append(figures, timeFigure("Time to recover", recoveryText(recovery), note))

	latency, of := r.costliest(func(c *result.Cost) int64 { return max(c.WorstPublishUS, c.WorstEndToEndUS) })
	note = of + "publish " + microsOrAbsent(latency.WorstPublishUS) + ", end to end " + microsOrAbsent(latency.WorstEndToEndUS)
	if latency.Unacknowledged > 0 {
		note += "; " + format.Count(latency.Unacknowledged) + " never acknowledged"
	}
	return append(figures, timeFigure("Worst latency", worstText(latency), note), r.dataFigure())
}

// costliest also says which fault that is, where there are several.
func (r run) costliest(measure func(*result.Cost) int64) (worst *result.Cost, of string) {
	for i, f := range r.Faults {
		if f.Cost != nil && (worst == nil || measure(f.Cost) > measure(worst)) {
			if worst = f.Cost; !r.FewFaults() {
				of = r.faultTitle(i) + ": "
			} else if len(r.Faults) > 1 {
				of = fmt.Sprintf("fault %d: ", i+1)
			}
		}
	}
	return worst, of
}

func (r run) countFaults(states ...result.Recovery) (n int) {
	for _, f := range r.Faults {
		if f.Cost != nil && slices.Contains(states, f.Cost.Recovery) {
			n++
		}
	}
	return n
}

func timeFigure(name, text, note string) keyFigure {
	for _, unit := range []string{"µs", "ms", "s"} {
		if value, found := strings.CutSuffix(text, " "+unit); found {
			return keyFigure{name, value, unit, note}
		}
	}
	return keyFigure{Name: name, Value: text, Note: note}
}

func (r run) dataFigure() keyFigure {
	const name = "Messages lost"
	if !r.checked() {
		return keyFigure{Name: name, Value: absent, Note: "the history was not checked"}
	}
	var lost, repeated int64
	for _, f := range r.Faults {
		lost, repeated = lost+f.Lost, repeated+f.Repeated
	}
	note := "none repeated"
	if repeated > 0 {
		note = format.Count(repeated) + " repeated, " + r.allowance(repeatKinds...)
	}
	if lost > 0 {
		note = r.allowance(lossKinds...) + "; " + note
	} else if r.Verdict == result.Inconclusive {
		note += "; the run is inconclusive, so there may be more"
	}
	return keyFigure{Name: name, Value: format.Count(lost), Note: note}
}

// allowance says whether anomalies of these kinds were to be expected.
func (r run) allowance(kinds ...string) string {
	if slices.ContainsFunc(r.Checks(), func(c check) bool { return c.Broken() && slices.Contains(kinds, c.Kind) }) {
		return "not allowed in this run"
	}
	return "allowed in this run"
}

func worstPartition(c *result.Cost) result.Gap {
	if len(c.Partitions) == 0 {
		return result.Gap{}
	}
	return c.Partitions[0].Gap
}

func (r run) stalledText(c *result.Cost) string {
	return format.Count(int64(c.Stalled)) + " of " + format.Counted(r.Load.Topics*r.Load.Partitions, "partition")
}

func gapText(c *result.Cost, g result.Gap) string {
	switch {
	case g.Open:
		return ">" + format.Micros(g.US)
	case g.US == 0:
		return "<" + format.Number(float64(c.ShortestGapUS)/1e3) + " ms"
	default:
		return format.Micros(g.US)
	}
}

func microsOrAbsent(us int64) string {
	if us == 0 {
		return absent
	}
	return format.Micros(us)
}

func worstText(c *result.Cost) string {
	return microsOrAbsent(max(c.WorstPublishUS, c.WorstEndToEndUS))
}

func recoveryText(c *result.Cost) string {
	switch {
	case c.Recovery == result.NotRecovered:
		return "did not recover"
	case c.Recovery != result.Recovered && c.RecoveryUS > 0:
		return "≥" + format.Micros(c.RecoveryUS)
	case c.Recovery != result.Recovered:
		return "unknown"
	case c.RecoveryUS == 0:
		return "0 s"
	default:
		return format.Micros(c.RecoveryUS)
	}
}

func recoveryNote(c *result.Cost) string {
	switch c.Recovery {
	case result.Recovered:
		if c.RecoveryUS == 0 {
			return "no message was late"
		}
		return "until the last late message arrived"
	case result.NotRecovered:
		return "messages were still late or missing in the load's last second"
	case result.Overtaken:
		return "the next fault came before a calm second"
	case result.TooLate:
		return "the load ended too soon to judge recovery"
	default:
		return "judging recovery needs a rate that is alike each second, and traffic before the first fault"
	}
}

// CostDefinitions say how the figures are arrived at.
func (r run) CostDefinitions() []string {
	definitions := []string{"A lost or repeated message is counted against the fault nearest to its send."}
	if !r.Costed() {
		return definitions
	}
	c, _ := r.costliest(func(*result.Cost) int64 { return 0 })
	late := "Late means over twice the worst latency of a usual second before the first fault, plus 10 ms"
	if c.LatePublishUS > 0 {
		late += fmt.Sprintf(": here %s to publish, or %s end to end", format.Micros(c.LatePublishUS), format.Micros(c.LateEndToEndUS))
	}
	return append([]string{
		"Time without writes is the longest that a message waited while nothing was " + r.ackedWord() + ", in any partition or in one. A > marks one that never ended.",
		"Time to recover runs from the fault's start until the last late message arrived, and so the backlog was cleared. It needs a calm second after the fault is healed, with no message late or missing.",
		late + ".",
		"Worst latency is of the messages that the fault caught in flight, or that were due from then until that calm second.",
	}, definitions...)
}

// CostChart draws the worst latency of each interval, which is where a fault shows.
func (r run) CostChart() figure {
	series := []chart.Series{{Name: "publish", Color: chart.Blue, Stroke: chart.Solid}, {Name: "end to end", Color: chart.Orange, Stroke: chart.Dashed}}
	t := table{Head: []string{"Seconds", "worst publish", "worst end to end"}}
	var span latencySpan
	for _, i := range r.Timeline {
		row := []string{intervalName(i)}
		for line, s := range []result.Spread{i.Publish, i.EndToEnd} {
			series[line].Points = append(series[line].Points, chart.Point{X: middle(i), Y: float64(s.Max), Gap: s.Count <= 0})
			if row = append(row, latencyCell(s.Max, s.Count, false)); s.Count > 0 {
				span.include(s.Max)
			}
		}
		t.Rows = append(t.Rows, row)
	}
	axis := span.axis()
	axis.Title = "Worst latency, by time of arrival"
	return figure{r.timeChart("Worst latency over time", axis, series...), t}
}
