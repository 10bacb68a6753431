package linearizability

import (
	"fmt"
	"strings"

	"github.com/brokerlab/brokerlab/internal/units"
)

// String gives the verdict and every anomaly with its evidence, for a terminal or a failing test.
func (r *Report) String() string { return strings.Join(r.Lines(), "\n") }

// Lines is String, a line at a time. The names in them are as the history gave them.
func (r *Report) Lines() []string {
	count, c := units.FormatCount, r.Counts
	lines := append([]string{"Verdict: " + string(r.Verdict)}, r.Reasons...)
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	add("Messages: %s sent (%s acknowledged, %s failed, %s unknown), %s delivered (%s again), %s read back.",
		count(c.Sent), count(c.Acked), count(c.Failed), count(c.Unknown), count(c.Received), count(c.Redelivered), count(c.ReadBack))
	if c.Processed+c.DeadLettered > 0 {
		add("Processing: %s effects, %s dead letters.", count(c.Processed), count(c.DeadLettered))
	}
	if c.Committed+c.Aborted > 0 {
		add("Transactions: %s committed, %s aborted.", count(c.Committed), count(c.Aborted))
	}
	for _, coverage := range r.Coverage {
		add("Porcupine checked %s of %s operations against its model of a %s.", count(coverage.Checked), count(coverage.Total), coverage.Model)
	}
	var clean []string
	for _, f := range r.Findings {
		if f.Count == 0 {
			clean = append(clean, string(f.Anomaly))
		}
	}
	add("Not found: %s.", strings.Join(clean, ", "))
	for i := range r.Findings {
		if f := &r.Findings[i]; f.Count > 0 {
			lines = append(lines, f.lines()...)
		}
	}
	return lines
}

func (f *Finding) lines() []string {
	standing := "Guarantee broken: " + strings.ToLower(f.Anomaly.Promise()) + "."
	if f.Excuse != "" {
		standing = "Allowed. " + f.Excuse
	}
	lines := []string{"", fmt.Sprintf("%s: %s. %s", f.Anomaly, units.FormatCount(f.Count), standing)}
	for _, example := range f.Examples {
		lines = append(lines, "  "+example.Text)
		for _, event := range example.Evidence {
			lines = append(lines, "    "+event)
		}
	}
	if len(f.Faults) > 0 {
		lines = append(lines, "  Faults near in time:")
	}
	for _, fault := range f.Faults {
		lines = append(lines, "    "+fault)
	}
	return lines
}
