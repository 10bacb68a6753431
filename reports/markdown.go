package reports

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// evidenceInComment keeps a pull-request comment short; report.html has it all.
const evidenceInComment = 8

var emoji = map[tone]string{good: "✅", bad: "❌", doubt: "⚠️", neutral: "➖"}

// markdown collects blocks. Its methods escape the text that they are given.
type markdown struct{ blocks []string }

func writeMarkdown(w io.Writer, r run) error {
	var m markdown
	outcome := r.Outcome()
	m.raw("### " + emoji[outcome.Tone] + " " + outcome.Text + ": " + format.Markdown(r.Name))
	m.paragraph(r.Headline())
	m.list("", r.Reasons)
	m.list("Warnings", r.Warnings)
	if r.Costed() {
		m.faults(r)
	}
	m.list("Promise", r.Promise)
	m.labeled("Run", r.Subject()+".")
	if r.Application != nil {
		m.list("Application", r.ApplicationSentences())
	}
	m.labeled("Messages", r.MessageSentence())
	for _, t := range r.Tallies() {
		m.labeled(t.Title, sentence(t.Facts))
	}
	for _, p := range r.queuePassages() {
		m.labeled(p.Label, strings.Join(p.Sentences, " "))
	}
	if sentence := r.RebalanceSentence(); sentence != "" {
		m.labeled("Rebalances", sentence)
	}
	if len(r.Faults) > 0 && !r.Costed() {
		m.faults(r)
	}
	m.labeled("Throughput", strings.Join(r.ThroughputSentences(), " "))
	if r.Backlog != nil {
		m.labeled("Backlog", strings.Join(r.CatchUpSentences(), " "))
	}
	m.table(r.LatencyTable(), "--:")
	m.paragraph(strings.Join(r.LatencyNotes(), " "))
	m.table(r.UsageTable(), "--:")
	m.paragraph(strings.Join(r.UsageNotes(), " "))
	m.table(r.ShardTable(), "--:")
	m.paragraph(strings.Join(r.ShardNotes(), " "))
	m.checks(r)
	if r.Bank != nil {
		m.labeled("Bank", strings.Join(r.BankSentences(), " "))
		rules := table{Head: []string{"Rule", "Outcome", "Found"}}
		for _, rule := range r.BankRules() {
			rules.Rows = append(rules.Rows, []string{rule.Rule, withEmoji(rule.Status), rule.Found})
		}
		m.table(rules, ":--")
	}

	thresholds := table{Head: []string{"Threshold", "Outcome", "Got", "Want"}}
	for _, e := range r.Expectations() {
		thresholds.Rows = append(thresholds.Rows, []string{e.Name, withEmoji(e.Status), e.Got, e.Want})
	}
	m.table(thresholds, ":--")
	if r.Command != "" {
		m.raw("**Repeat this run**", format.CodeBlock("sh", r.Command))
	}
	_, err := io.WriteString(w, strings.Join(m.blocks, "\n\n")+"\n")
	return err
}

func (m *markdown) faults(r run) {
	m.labeled("Faults", r.FaultSentence())
	var lines []string
	for _, f := range r.CostFigures() {
		lines = append(lines, f.Name+": "+f.amount()+" ("+f.Note+")")
	}
	for _, f := range r.FailedFaults() {
		lines = append(lines, joinSentences(f.Title+": "+f.Status.Text+".", f.Evidence))
	}
	m.list("", lines)
	if len(r.Faults) > 1 && r.FewFaults() && r.Costed() {
		each := table{Head: append([]string{"Fault"}, r.FaultColumns()...)}
		for _, f := range r.FaultRows() {
			row := []string{f.Title}
			for _, cell := range f.Cells {
				row = append(row, cell.Value)
			}
			each.Rows = append(each.Rows, row)
		}
		m.table(each, "--:")
	}
}

func (m *markdown) checks(r run) {
	found := table{Head: []string{"Check", "Outcome", "Meaning"}}
	var examples []string
	for _, c := range r.Found() {
		found.Rows = append(found.Rows, []string{c.Kind, withEmoji(c.Status), joinSentences(c.Meaning, c.Excuse, c.BrokenPromise(), c.NearbyFaults())})
		if len(c.Examples) == 0 {
			continue
		}
		example := c.Examples[0]
		examples = append(examples, c.Kind+": "+example.Text)
		for i, line := range example.Evidence {
			if i == evidenceInComment {
				examples = append(examples, fmt.Sprintf("  and %d more in report.html", len(example.Evidence)-i))
				break
			}
			examples = append(examples, "  "+line)
		}
	}
	m.table(found, ":--")
	if len(examples) > 0 {
		m.raw("<details><summary>An example of each</summary>", format.CodeBlock("text", examples...), "</details>")
	}
	m.labeled("Checks", r.ClearChecks()+" "+r.PorcupineCoverage())
}

func joinSentences(sentences ...string) string {
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

func withEmoji(s status) string { return emoji[s.Tone] + " " + s.Text }

// raw adds blocks that are Markdown already.
func (m *markdown) raw(blocks ...string) { m.blocks = append(m.blocks, blocks...) }

func (m *markdown) paragraph(text string) {
	if text != "" {
		m.raw(format.Markdown(text))
	}
}

func (m *markdown) labeled(label, text string) {
	m.raw("**" + label + ":** " + format.Markdown(text))
}

func (m *markdown) list(title string, items []string) {
	if len(items) == 0 {
		return
	}
	if title != "" {
		m.raw("**" + title + "**")
	}
	var lines []string
	for _, item := range items {
		lines = append(lines, "- "+format.Markdown(item))
	}
	m.raw(strings.Join(lines, "\n"))
}

// table aligns every column but the first as alignment says.
func (m *markdown) table(t table, alignment string) {
	if len(t.Rows) == 0 {
		return
	}
	row := func(cells []string) string {
		line := "|"
		for _, cell := range cells {
			line += " " + format.Markdown(cell) + " |"
		}
		return line
	}
	lines := []string{row(t.Head), "|:--|" + strings.Repeat(alignment+"|", len(t.Head)-1)}
	for _, cells := range t.Rows {
		lines = append(lines, row(cells))
	}
	m.raw(strings.Join(lines, "\n"))
}
