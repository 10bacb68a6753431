package reports

import (
	"cmp"
	"fmt"
	"slices"

	metric "github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/inert"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

func letter(i int) string { return string(rune('A' + i)) }

func compareRuns(runs []run) *comparison {
	c := &comparison{
		Title:    "Comparison of " + format.Counted(len(runs), "run"),
		Subject:  "Each is one run, so a small difference may be noise. To tell, use brokerlab gate.",
		Warnings: unlikeWarnings(runs), Differences: differences(runs), Promises: promises(runs), Sections: overlays(runs),
	}
	c.Table.Head = []string{"Run", "throughput", "publish p99", "end-to-end p50", "p99", "p99.9", "CPU a message"}
	for i, r := range runs {
		c.Entries = append(c.Entries, entry{letter(i), inert.Line(r.dir), r.Name + ": " + r.Subject(), r.Command, r.Outcome()})
		row, against := []string{letter(i)}, []string{letter(i) + " against A"}
		for column, v := range r.comparedValues() {
			row, against = append(row, v.text), append(against, absent)
			if first := runs[0].comparedValues()[column]; v.text != absent && first.amount > 0 {
				against[column+1] = change(v.amount / first.amount)
			}
		}
		if c.Table.Rows = append(c.Table.Rows, row); i > 0 {
			c.Table.Rows = append(c.Table.Rows, against)
		}
	}
	c.Notes = []string{c.Subject}
	if note := thinNote(c.Table.Rows); note != "" {
		c.Notes = append(c.Notes, note)
	}
	if len(c.Differences.Rows) == 0 {
		c.Notes = append(c.Notes, "No setting differs.")
	}
	return c
}

// comparedValue has an amount of zero if it was not measured.
type comparedValue struct {
	amount float64
	text   string
}

func (r run) comparedValues() []comparedValue {
	at := func(l result.Latency, p percentile) comparedValue {
		if l.Count <= 0 {
			return comparedValue{text: absent}
		}
		return comparedValue{float64(p.us), latencyCell(p.us, l.Count, p.thin(l.Count))}
	}
	figure := func(name string) comparedValue {
		if reading := metric.Read(r.Run, name); r.Measured() && reading.Exact() {
			return comparedValue{reading.Value, figureText(name, reading.Value)}
		}
		return comparedValue{text: absent}
	}
	publish, e := r.Latency.Publish, r.Latency.EndToEnd
	return []comparedValue{
		figure(metric.Throughput), at(publish, percentile{oneIn: 100, us: publish.P99}),
		at(e, percentile{oneIn: 2, us: e.P50}), at(e, percentile{oneIn: 100, us: e.P99}), at(e, percentile{oneIn: 1000, us: e.P999}),
		figure(metric.CPUPerMessage),
	}
}

// unlikeWarnings are the reasons why the figures may not be comparable, the gravest first.
func unlikeWarnings(runs []run) (warnings []string) {
	if warning := promiseWarning(runs); warning != "" {
		warnings = append(warnings, warning)
	}
	for _, aspect := range []struct {
		warning string
		of      func(run) string
	}{
		{"Latency flat out is closed-loop, and cannot be set against latency at a rate", func(r run) string { return choose(r.FlatOut(), "flat out", "at a rate") }},
		{"Not all the runs had faults", func(r run) string { return choose(len(r.Faults) > 0, "faults", "none") }},
		{"End-to-end latency stops at different points", func(r run) string { return cmp.Or(r.EndToEndUntil, "delivery") }},
		{"The runs were made on different machines", func(r run) string { return machineName(r.Machine) }},
	} {
		if detail := disagreement(runs, aspect.of); detail != "" {
			warnings = append(warnings, aspect.warning+" ("+detail+").")
		}
	}
	for i, r := range runs {
		if r.Verdict != result.Pass {
			warnings = append(warnings, joinSentences(letter(i)+" did not pass.", r.Headline(), cmp.Or(r.Reasons...)))
		}
	}
	for _, own := range gather(runs, func(r run) []string { return r.Warnings }) {
		warnings = append(warnings, own.By+": "+own.Text)
	}
	return warnings
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// machineName leaves out the memory, of which one machine reports a little more or less from boot to boot.
func machineName(m result.Machine) string {
	return joinSentences(format.Counted(m.Cores, "core"), m.CPU, m.OS+"/"+m.Arch)
}

// promiseWarning names durability only where the settings show it. Systems word their
// promises differently, so a difference in those alone is for the reader to weigh.
func promiseWarning(runs []run) string {
	worded := slices.ContainsFunc(promises(runs), func(p promised) bool { return !p.Shared })
	var details []string
	add := func(name string, of func(run) string) {
		if detail := disagreement(runs, of); detail != "" {
			details = append(details, fmt.Sprintf("%s is %s.", name, detail))
		}
	}
	// A level may be what the system does by default, and then the promise is the same.
	if worded {
		add("The durability asked for", func(r run) string { return cmp.Or(r.Load.Durability, "the system's default") })
	}
	add("Acks", func(r run) string { return cmp.Or(r.Load.Acks, "all") })
	add("The number of replicas", func(r run) string { return format.Count(int64(max(r.Load.Replicas, 1))) })
	switch {
	case len(details) > 0:
		return joinSentences(append([]string{"The runs promise different durability, and the weaker promise is usually the faster."}, details...)...)
	case worded:
		return "The runs make different promises, which may mean different durability. Read them before the figures."
	default:
		return ""
	}
}
