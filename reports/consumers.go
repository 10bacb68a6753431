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

// rebalancesInView is how many the page lists without being asked.
const rebalancesInView = 12

var (
	subscriptionColors = []chart.Color{chart.Orange, chart.Purple, chart.Green, chart.Gray}
	consumerColors     = []chart.Color{chart.Blue, chart.Orange, chart.Green, chart.Purple, chart.Gray, chart.Ink}
)

// HasBacklog is false for a run that saved none.
func (r run) HasBacklog() bool { return len(r.Timeline) > 0 && len(r.Timeline[0].Backlog) > 0 }

// BacklogSentences say what the chart shows, and what it leaves out.
func (r run) BacklogSentences() []string {
	peak := slices.MaxFunc(r.Timeline, func(a, b result.Interval) int { return cmp.Compare(a.LargestBacklog, b.LargestBacklog) })
	sentences := []string{"Messages " + r.ackedWord() + " and not yet delivered, at the end of each interval."}
	if peak.LargestBacklog > 0 {
		sentences = append(sentences, fmt.Sprintf("The most was %s, at %.2f s.", format.Count(peak.LargestBacklog), peak.EndS))
	}
	if left := r.Timeline[len(r.Timeline)-1].LargestBacklog; left > 0 {
		sentences = append(sentences, "At the end, "+format.Count(left)+" had not been delivered.")
	}
	if shown := len(r.Timeline[0].Backlog); shown < r.Load.Subscriptions {
		sentences = append(sentences, fmt.Sprintf("Only the first %d of %d subscriptions have a line of their own.", shown, r.Load.Subscriptions))
	}
	return append(sentences, "The dashed line counts those that were due and not yet "+r.ackedWord()+".")
}

// BacklogFigure draws each subscription's backlog, and the producers'.
func (r run) BacklogFigure() figure {
	series := []chart.Series{{Name: "due, not yet " + r.ackedWord(), Color: chart.Blue, Stroke: chart.Dashed}}
	shown := len(r.Timeline[0].Backlog)
	for i := range shown {
		series = append(series, chart.Series{Name: r.subscriptionName(i + 1), Color: subscriptionColors[i%len(subscriptionColors)], Stroke: chart.Solid})
	}
	if shown < r.Load.Subscriptions {
		series = append(series, chart.Series{Name: "the largest of all", Color: chart.Ink, Stroke: chart.Dotted})
	}
	t := table{Head: []string{"Second"}}
	for _, s := range series {
		t.Head = append(t.Head, s.Name)
	}
	var peak int64
	for _, i := range r.Timeline {
		row, counts := []string{fmt.Sprintf("%.2f", i.EndS)}, slices.Concat([]int64{i.Waiting}, i.Backlog, []int64{i.LargestBacklog})
		for line, count := range counts[:min(len(counts), len(series))] {
			series[line].Points = append(series[line].Points, chart.Point{X: i.EndS, Y: float64(count)})
			row, peak = append(row, format.Count(count)), max(peak, count)
		}
		t.Rows = append(t.Rows, row)
	}
	// An axis of at least five has only whole messages on it.
	return figure{r.timeChart("Backlog over time", chart.Rate("Messages", float64(max(peak, 5))), series...), t}
}

func (r run) subscriptionName(n int) string {
	if r.Load.Pattern == "pipeline" {
		return fmt.Sprintf("stage %d", n)
	}
	return fmt.Sprintf("subscription %d", n)
}

// RebalanceSentence is empty unless a partition lost its owner.
func (r run) RebalanceSentence() string {
	if r.Ownership == nil || len(r.Ownership.Rebalances) == 0 {
		return ""
	}
	o := r.Ownership
	longest := slices.MaxFunc(o.Rebalances, func(a, b result.Rebalance) int { return cmp.Compare(a.PauseUS, b.PauseUS) })
	return fmt.Sprintf("Partitions were without an owner %s; the longest pause was %s, at %.2f s.",
		format.Counted(len(o.Rebalances)+o.RebalancesOmitted, "time"), pauseText(longest), longest.StartS)
}

func pauseText(r result.Rebalance) string {
	if r.Open {
		return ">" + format.Micros(r.PauseUS)
	}
	return format.Micros(r.PauseUS)
}

// OwnershipSentences say what the charts show, and what they leave out.
func (r run) OwnershipSentences() []string {
	o := r.Ownership
	sentences := []string{"A bar's number is its consumer's, and a break is a time with no owner.", cmp.Or(r.RebalanceSentence(), "No partition changed hands.")}
	if o.PartitionsOmitted > 0 {
		sentences = append(sentences, fmt.Sprintf("Only %d of %s are drawn; the pauses cover them all.", len(o.Partitions), format.Count(int64(len(o.Partitions)+o.PartitionsOmitted))))
	}
	if o.CutAtS > 0 {
		sentences = append(sentences, "The bars stop at "+format.Seconds(o.CutAtS)+", since there were too many to keep.")
	}
	if o.RebalancesOmitted > 0 {
		sentences = append(sentences, "The table leaves out the "+format.Counted(o.RebalancesOmitted, "shortest pause")+".")
	}
	return sentences
}

// OwnershipFigures has one for each subscription that was followed.
func (r run) OwnershipFigures() (figures []figure) {
	for rest := r.Ownership.Partitions; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(p result.OwnedPartition) bool { return p.Subscription != rest[0].Subscription })
		if end < 0 {
			end = len(rest)
		}
		figures, rest = append(figures, r.ownershipFigure(rest[:end])), rest[end:]
	}
	return figures
}

func (r run) ownershipFigure(partitions []result.OwnedPartition) figure {
	name := r.subscriptionName(partitions[0].Subscription)
	oneTopic := !slices.ContainsFunc(partitions, func(p result.OwnedPartition) bool { return p.Topic != partitions[0].Topic })
	axis := chart.Axis{Title: "Partitions of " + name}
	if !oneTopic {
		axis.Title = "Topic/partition, in " + name
	}
	c := r.timeChart("The owners of the partitions of "+name, axis)
	t := table{Head: []string{"Partition", "Consumer", "From, s", "To, s"}}
	for _, p := range partitions {
		lane := chart.Lane{Name: strconv.Itoa(p.Partition)}
		if !oneTopic {
			lane.Name = fmt.Sprintf("%d/%d", p.Topic, p.Partition)
		}
		for _, tenure := range p.Tenures {
			consumer := strconv.Itoa(tenure.Consumer)
			lane.Bars = append(lane.Bars, chart.Bar{
				Name: "consumer " + consumer, Label: consumer, From: tenure.StartS, To: tenure.EndS,
				Color: consumerColors[uint(tenure.Consumer-1)%uint(len(consumerColors))],
			})
			t.Rows = append(t.Rows, []string{lane.Name, consumer, fmt.Sprintf("%.3f", tenure.StartS), fmt.Sprintf("%.3f", tenure.EndS)})
		}
		c.Lanes = append(c.Lanes, lane)
	}
	return figure{c, t}
}

// FewRebalances means that RebalanceTable is short.
func (r run) FewRebalances() bool { return len(r.Ownership.Rebalances) <= rebalancesInView }

// RebalanceTable lists the pauses.
func (r run) RebalanceTable() table {
	t := table{Head: []string{"Seconds", "Subscription", "Longest pause", "Partitions paused", "Partitions moved"}}
	for _, b := range r.Ownership.Rebalances {
		t.Rows = append(t.Rows, []string{
			fmt.Sprintf("%.2f–%.2f", b.StartS, b.EndS), strconv.Itoa(b.Subscription), pauseText(b), format.Count(int64(b.Paused)), format.Count(int64(b.Moved)),
		})
	}
	return t
}
