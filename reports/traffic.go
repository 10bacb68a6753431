package reports

import (
	"fmt"
	"strings"

	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// Subject says what was measured, under what load and for how long.
func (r run) Subject() string {
	parts := []string{r.Target.Name}
	if r.Target.Nodes > 0 {
		parts[0] += " (" + format.Counted(r.Target.Nodes, "node") + ")"
	}
	if r.FlatOut() {
		parts = append(parts, "flat out")
	} else {
		parts = append(parts, strings.TrimSpace(perSecond(r.Load.Rate)+" "+r.Load.Shape))
	}
	if r.Load.Sizes == "" {
		parts = append(parts, format.ExactBytes(int64(r.Load.SizeBytes))+" messages")
	} else {
		parts = append(parts, "messages of "+format.Bytes(float64(r.Load.SizeBytes))+" on average")
	}
	if r.producersOnly() {
		parts = append(parts, "producers only")
	}
	if r.Load.Acks != "" {
		parts = append(parts, "acks="+r.Load.Acks)
	}
	if r.Load.Durability != "" {
		parts = append(parts, "durability: "+r.Load.Durability)
	}
	if r.Load.Pattern != "" && r.Load.Pattern != "log" {
		parts = append(parts, r.Load.Pattern)
	}
	if r.Load.Delivery != "" {
		parts = append(parts, r.Load.Delivery)
	}
	if r.Load.Guard != "" {
		parts = append(parts, "guard: "+r.Load.Guard)
	}
	if words := r.shardWords(); words != "" {
		parts = append(parts, words)
	}
	if r.Measured() {
		parts = append(parts, format.Seconds(r.DurationS)+" measured")
	} else {
		parts = append(parts, "stopped before measuring")
	}
	return strings.Join(parts, ", ")
}

// MessageCounts accounts for every message of the run, warm-up included.
func (r run) MessageCounts() []pair {
	m := r.Messages
	counts := []pair{
		{"sent", format.Count(m.Sent)},
		{r.ackedWord(), format.Count(m.Acked)},
		{"failed", format.Count(m.Failed)},
		{"of unknown outcome", format.Count(m.Unknown)},
		{"received", format.Count(m.Received)},
	}
	if !r.Load.NoReadBack {
		counts = append(counts, pair{"read back", format.Count(m.ReadBack)})
	}
	if m.Unsent > 0 {
		counts = append(counts, pair{"due but never sent", format.Count(m.Unsent)})
	}
	if m.Uncommitted > 0 {
		counts = append(counts, pair{"not known to be committed", format.Count(m.Uncommitted)})
	}
	return counts
}

// MessageSentence is MessageCounts in a line.
func (r run) MessageSentence() string { return sentence(r.MessageCounts()) }

func sentence(counts []pair) string {
	var parts []string
	for _, count := range counts {
		parts = append(parts, count.Value+" "+count.Name)
	}
	return strings.Join(parts, ", ") + "."
}

// ThroughputSentences set the rate achieved against the rate asked.
func (r run) ThroughputSentences() []string {
	if !r.Measured() {
		return []string{"Not measured: the run stopped before the end of its warm-up."}
	}
	t := r.Throughput
	received := perSecond(t.ReceivedPerS) + " received"
	if r.producersOnly() {
		received = "Nothing was consumed during the load"
	} else if r.Load.Subscriptions > 1 {
		received += " over " + format.Counted(r.Load.Subscriptions, "subscription")
	}
	sentences := []string{
		fmt.Sprintf("%s (%s/s) %s, %s.", perSecond(t.MessagesPerS), format.Bytes(t.BytesPerS), r.ackedWord(), r.againstRateAsked()),
		received + ".",
	}
	if q := r.Throttling; q != nil {
		sentences = append(sentences, fmt.Sprintf("A quota held the clients back for %.1f s, in %s.", q.Seconds, format.Counted(q.Replies, "pause")))
	}
	return sentences
}

func (r run) againstRateAsked() string {
	if r.FlatOut() {
		return "flat out"
	}
	asked := " asked"
	if r.Load.Shape != "" {
		asked += " on average"
	}
	return format.Percent(r.Throughput.MessagesPerS, r.OfferedRate()) + " of the " + format.Number(r.OfferedRate()) + asked
}

func (r run) producersOnly() bool { return r.Load.Subscriptions == 0 }

func perSecond(rate float64) string { return format.Number(rate) + " msg/s" }
