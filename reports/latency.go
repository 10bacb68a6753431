package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

const (
	// steadySamples must lie beyond a percentile for it to repeat from run to run.
	steadySamples = 100
	// thinMark follows a percentile with fewer.
	thinMark = "*"
	// absent stands where there is no value, so that it is never taken for zero.
	absent = "–"
)

// table is text in columns. The first cell of a row names it.
type table struct {
	Head []string
	Rows [][]string
}

type histogram struct {
	name string
	result.Latency
}

// histograms leaves out those that mean nothing without a schedule.
func (r run) histograms() []histogram {
	all := []histogram{{"Publish", r.Latency.Publish}, {"End to end", r.Latency.EndToEnd}}
	if r.FlatOut() {
		return all
	}
	return append(all,
		histogram{"Publish from actual send", r.Latency.PublishFromSend},
		histogram{"Generator lag", r.Latency.GeneratorLag})
}

// percentile is a latency that one sample in every oneIn exceeds.
type percentile struct {
	name      string
	oneIn, us int64
}

func percentiles(l result.Latency) []percentile {
	return []percentile{{"p50", 2, l.P50}, {"p90", 10, l.P90}, {"p99", 100, l.P99}, {"p99.9", 1000, l.P999}, {"p99.99", 10000, l.P9999}}
}

func (p percentile) thin(samples int64) bool { return samples/p.oneIn < steadySamples }

// LatencyTable has no rows when there was no sample at all.
func (r run) LatencyTable() table {
	t := table{Head: []string{"Latency"}}
	for _, p := range percentiles(result.Latency{}) {
		t.Head = append(t.Head, p.name)
	}
	t.Head = append(t.Head, "max", "samples")

	histograms := r.histograms()
	if !slices.ContainsFunc(histograms, func(h histogram) bool { return h.Count > 0 }) {
		return t
	}
	for _, h := range histograms {
		row := []string{h.name}
		for _, p := range percentiles(h.Latency) {
			row = append(row, latencyCell(p.us, h.Count, p.thin(h.Count)))
		}
		t.Rows = append(t.Rows, append(row, latencyCell(h.Max, h.Count, false), format.Count(h.Count)))
	}
	return t
}

func latencyCell(us, samples int64, thin bool) string {
	switch {
	case samples <= 0:
		return absent
	case thin:
		return format.Micros(us) + thinMark
	default:
		return format.Micros(us)
	}
}

// LatencyNotes are what a reader must know to read LatencyTable rightly.
func (r run) LatencyNotes() []string {
	rows := r.LatencyTable().Rows
	if len(rows) == 0 {
		return []string{"No latency was measured."}
	}
	var notes []string
	if note := thinNote(rows); note != "" {
		notes = append(notes, note)
	}
	if r.FlatOut() {
		notes = append(notes, "This run was flat out, so latency is closed-loop: it runs from the actual send, "+
			"and a stall holds back the messages that would have shown it. Set a rate to measure latency.")
	}
	if r.EndToEndUntil != "" {
		notes = append(notes, "End-to-end latency runs until "+strings.TrimSuffix(r.EndToEndUntil, ".")+".")
	}
	if r.producersTransact() {
		notes = append(notes, "Publish latency runs until the producer's transaction is committed.")
	}
	if r.fireAndForget() {
		notes = append(notes, "With acks=0 the broker acknowledges nothing, so publish latency ends at the socket.")
	} else if r.deliveryLeadsAck() {
		notes = append(notes, "End-to-end latency is below publish latency in places: "+
			"a consumer can receive a message before its producer has the acknowledgement.")
	}
	return notes
}

// thinNote is empty unless a cell has the mark.
func thinNote(rows [][]string) string {
	if !slices.ContainsFunc(slices.Concat(rows...), func(cell string) bool { return strings.HasSuffix(cell, thinMark) }) {
		return ""
	}
	return fmt.Sprintf("%s Fewer than %d samples lie beyond this percentile, so expect it to vary between runs.", thinMark, steadySamples)
}

func (r run) producersTransact() bool { return r.Load.Delivery == "exactly-once" }

func (r run) deliveryLeadsAck() bool {
	publish, endToEnd := r.Latency.Publish, r.Latency.EndToEnd
	if publish.Count <= 0 || endToEnd.Count <= 0 {
		return false
	}
	acks := percentiles(publish)
	for i, delivery := range percentiles(endToEnd) {
		if delivery.us < acks[i].us {
			return true
		}
	}
	return endToEnd.Max < publish.Max
}
