package reports

import (
	"slices"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// factSheet is a titled list of names and values.
type factSheet struct {
	Title string
	Facts []pair
}

// Setup is what someone needs to judge whether two runs are comparable.
func (r run) Setup() []factSheet {
	var sheets []factSheet
	add := func(title string, fact pair) {
		i := slices.IndexFunc(sheets, func(s factSheet) bool { return s.Title == title })
		if i < 0 {
			i, sheets = len(sheets), append(sheets, factSheet{Title: title})
		}
		sheets[i].Facts = append(sheets[i].Facts, fact)
	}
	for _, fact := range r.runFacts() {
		add("run", fact)
	}
	for _, s := range r.Settings {
		add(s.Group, pair{s.Name, s.Value})
	}
	for _, v := range r.Versions {
		add("versions", pair{v.Name, v.Version})
	}
	for _, fact := range machineFacts(r.Machine) {
		add("generator's machine", fact)
	}
	return sheets
}

func (r run) runFacts() []pair {
	origin := "already running"
	if r.Target.Launched {
		origin = "launched by brokerlab"
	}
	facts := []pair{
		{"Target", r.Target.Name + ", " + origin},
		{"Warm-up", format.Seconds(r.WarmupS)},
		{"Measured", format.Seconds(r.DurationS)},
		{"Topics", format.Count(int64(r.Load.Topics))},
		{"Per topic", format.Counted(r.Load.Partitions, "partition") + ", " + format.Counted(r.Load.Replicas, "replica")},
		{"Producers", format.Count(int64(r.Load.Producers)) + " per topic"},
		{"Subscriptions", format.Count(int64(r.Load.Subscriptions)) + " per topic"},
		{"Consumers", format.Count(int64(r.Load.Consumers)) + " per subscription"},
	}
	compression := r.Load.Compression
	if ratio := r.Throughput.CompressionRatio; ratio > 0 && compression != "none" {
		compression += ", to " + format.Percent(ratio, 1) + " of the size"
	}
	return withoutBlanks(append(facts, pair{"Compression", compression}))
}

func machineFacts(m result.Machine) []pair {
	facts := []pair{{"System", m.OS}, {"Architecture", m.Arch}, {"Kernel", m.Kernel}, {"Processor", m.CPU}}
	if m.Cores > 0 {
		facts = append(facts, pair{"Cores", format.Count(int64(m.Cores))})
	}
	if m.MemoryBytes > 0 {
		facts = append(facts, pair{"Memory", format.Bytes(float64(m.MemoryBytes))})
	}
	return withoutBlanks(facts)
}

func withoutBlanks(facts []pair) []pair {
	return slices.DeleteFunc(facts, func(fact pair) bool { return fact.Value == "" })
}
