package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/chart"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// HasSkew is false unless some partition took a write.
func (r run) HasSkew() bool { return r.Skew != nil && r.meanWrites() > 0 }

func (r run) meanWrites() float64 {
	var all int64
	for _, p := range r.Skew.Partitions {
		all += p.Writes
	}
	return float64(all) / float64(max(len(r.Skew.Partitions), 1))
}

func (r run) skewLabel(p result.PartitionLoad) string {
	if r.Load.Topics > 1 {
		return fmt.Sprintf("%d/%d", p.Topic, p.Partition)
	}
	return strconv.Itoa(p.Partition)
}

// SkewSentences name the busiest partition and the slowest.
func (r run) SkewSentences() []string {
	all := r.Skew.Partitions
	byWrites := func(a, b result.PartitionLoad) int { return cmp.Compare(a.Writes, b.Writes) }
	busiest, quietest := slices.MaxFunc(all, byWrites), slices.MinFunc(all, byWrites)
	slowest := slices.MaxFunc(all, func(a, b result.PartitionLoad) int { return cmp.Compare(a.MeanUS, b.MeanUS) })
	sentences := []string{
		fmt.Sprintf("In the measured phase the busiest partition, %s, took %s, which is %.2f times the mean; the quietest took %s.",
			r.skewLabel(busiest), format.Counted(busiest.Writes, "write"), float64(busiest.Writes)/r.meanWrites(), format.Count(quietest.Writes)),
		fmt.Sprintf("The slowest, %s, answered in %s on average.", r.skewLabel(slowest), format.Micros(slowest.MeanUS)),
	}
	if r.Skew.Omitted > 0 {
		sentences = append(sentences, fmt.Sprintf("All this is of the first %s; %s more were not counted.", format.Counted(len(all), "partition"), format.Count(int64(r.Skew.Omitted))))
	}
	return sentences
}

// SkewFigures draw each partition's writes, and how long they took.
func (r run) SkewFigures() []titledFigure {
	title := "Partition"
	if r.Load.Topics > 1 {
		title = "Topic/partition"
	}
	columns := chart.Fill{Name: "writes", Color: chart.Blue, Shade: 3}
	mean, worst := chart.Series{Name: "mean", Color: chart.Ink, Stroke: chart.Solid}, chart.Series{Name: "max", Color: chart.Blue, Stroke: chart.Solid}
	writes, times := table{Head: []string{title, "writes", "against the mean"}}, table{Head: []string{title, "mean", "max"}}
	var labels []string
	var span latencySpan
	even, peak := r.meanWrites(), 5.0
	for i, p := range r.Skew.Partitions {
		at, count, label := float64(i), float64(p.Writes), r.skewLabel(p)
		labels, peak = append(labels, label), max(peak, count)
		columns.Rects = append(columns.Rects, chart.Rect{Left: at - 0.4, Right: at + 0.4, Top: count})
		writes.Rows = append(writes.Rows, []string{label, format.Count(p.Writes), change(count / even)})
		times.Rows = append(times.Rows, []string{label, latencyCell(p.MeanUS, p.Writes, false), latencyCell(p.MaxUS, p.Writes, false)})
		if p.Writes > 0 {
			mean.Dot(at, float64(p.MeanUS))
			worst.Dot(at, float64(p.MaxUS))
			span.include(p.MeanUS)
			span.include(p.MaxUS)
		}
	}
	x := chart.Places(title, labels)
	level := chart.Series{Name: "an even share", Color: chart.Ink, Stroke: chart.Dotted, Points: []chart.Point{{X: -1, Y: even}, {X: float64(len(labels)), Y: even}}}
	return []titledFigure{
		{"Writes", figure{chart.Chart{
			Description: "Writes to each partition", X: x, Y: chart.Rate("Messages", peak), Fills: []chart.Fill{columns}, Series: []chart.Series{level}, Short: true,
		}, writes}},
		{"Time until the partition answered", figure{chart.Chart{
			Description: "Latency of each partition", X: x, Y: span.axis(), Series: []chart.Series{worst, mean}, Short: true,
		}, times}},
	}
}
