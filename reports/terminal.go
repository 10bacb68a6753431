package reports

import (
	"fmt"
	"strings"

	"github.com/brokerlab/brokerlab/reports/internal/format"
)

const (
	terminalColumns = 100
	// gutter is the width of the column that holds each part's label.
	gutter = 13
)

var ansiCodes = map[tone]string{good: "1;32", bad: "1;31", doubt: "1;33", neutral: "1"}

// terminal lays out labeled parts, one under another.
type terminal struct {
	out   strings.Builder
	color bool
	// label goes in the gutter of the next line.
	label status
}

func terminalSummary(r run, color bool) string {
	t := &terminal{color: color}
	t.verdict(r.Outcome(), r.Headline(), r.Reasons)
	t.out.WriteString("\n")
	if r.Costed() {
		t.faults(r)
		t.out.WriteString("\n")
	}
	t.part("Run", r.Name+": "+r.Subject())
	t.part("Promise", r.Promise...)
	if r.Application != nil {
		t.part("Application", r.ApplicationSentences()...)
	}
	t.part("Messages", r.MessageSentence())
	for _, tally := range r.Tallies() {
		t.part(tally.Title, sentence(tally.Facts))
	}
	if sentence := r.RebalanceSentence(); sentence != "" {
		t.part("Rebalances", sentence)
	}
	if len(r.Faults) > 0 && !r.Costed() {
		t.faults(r)
	}
	t.checks(r)
	if r.Bank != nil {
		t.part("Bank", r.BankSentences()...)
	}
	for _, rule := range r.BankRules() {
		t.finding(rule.Status.Tone, rule.Rule+": "+rule.Status.Text, rule.Found)
	}
	for _, p := range r.queuePassages() {
		t.part(p.Label, p.Sentences...)
	}
	t.part("Throughput", r.ThroughputSentences()...)
	if r.Backlog != nil {
		t.part("Backlog", r.CatchUpSentences()...)
	}
	t.latency(r)
	t.usage(r)
	t.shards(r)

	if len(r.Thresholds) > 0 {
		t.out.WriteString("\n")
		t.part("Thresholds")
	}
	for _, e := range r.Expectations() {
		t.finding(e.Status.Tone, e.Name+" "+e.Status.Text, e.Comparison())
	}
	t.warnings(r.Warnings)
	return t.out.String()
}

func (t *terminal) warnings(warnings []string) {
	if len(warnings) > 0 {
		t.out.WriteString("\n")
	}
	for _, warning := range warnings {
		t.label = status{doubt, "Warning"}
		t.paragraph("", warning)
	}
}

func (t *terminal) verdict(outcome status, headline string, reasons []string) {
	word := strings.ToUpper(outcome.Text)
	lines := format.Wrap(word+"  "+headline, terminalColumns)
	lines[0] = t.paint(outcome.Tone, word) + strings.TrimPrefix(lines[0], word)
	t.out.WriteString(strings.Join(lines, "\n") + "\n")
	for _, reason := range reasons {
		t.out.WriteString("  - " + strings.Join(format.Wrap(reason, terminalColumns-4), "\n    ") + "\n")
	}
}

func (t *terminal) faults(r run) {
	t.part("Faults", r.FaultSentence())
	if len(r.Faults) > 1 && r.FewFaults() && r.Costed() {
		for i, f := range r.Faults {
			if timed(f) {
				t.paragraph("  ", fmt.Sprintf("%s, at %.2f s", r.faultTitle(i), f.StartS))
			}
		}
	}
	for _, f := range r.CostFigures() {
		t.finding(neutral, f.Name+": "+f.amount(), f.Note)
	}
	for _, f := range r.FailedFaults() {
		t.finding(f.Status.Tone, f.Title+": "+f.Status.Text, f.Evidence)
	}
}

func (t *terminal) checks(r run) {
	t.part("Checks")
	for _, c := range r.Found() {
		if c.Allowed {
			t.finding(c.Status.Tone, c.Kind+": "+c.Status.Text, c.Excuse)
		} else {
			t.finding(c.Status.Tone, c.Kind+": "+c.Status.Text, joinSentences(c.Meaning, c.BrokenPromise()))
		}
		if len(c.Examples) > 0 {
			t.paragraph("  ", "Example: "+c.Examples[0].Text)
		}
		if faults := c.NearbyFaults(); faults != "" {
			t.paragraph("  ", faults)
		}
	}
	t.paragraph("", r.ClearChecks())
}

func (t *terminal) latency(r run) {
	latencies := r.LatencyTable()
	if len(latencies.Rows) == 0 {
		t.part("Latency", r.LatencyNotes()...)
		return
	}
	t.table(latencies, r.LatencyNotes()...)
}

// align sets the first column flush left and the figures flush right, with
// thinMark hanging outside them so that units stay in line.
func align(rows [][]string) []string {
	lines := make([]string, len(rows))
	for column := range rows[0] {
		cells, widest := make([]string, len(rows)), 0
		for i, row := range rows {
			if cells[i] = row[column]; !strings.HasSuffix(cells[i], thinMark) {
				cells[i] += " "
			}
			widest = max(widest, format.Width(cells[i]))
		}
		for i, cell := range cells {
			padding := strings.Repeat(" ", widest-format.Width(cell))
			if column == 0 {
				lines[i] = cell + padding
			} else {
				lines[i] += "  " + padding + cell
			}
		}
	}
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return lines
}

func (t *terminal) part(label string, paragraphs ...string) {
	t.label = status{neutral, label}
	for _, text := range paragraphs {
		t.paragraph("", text)
	}
}

// finding writes a colored title, and its detail beside it where that fits.
func (t *terminal) finding(shade tone, title, detail string) {
	const room = terminalColumns - gutter
	if detail != "" && format.Width(title+" - "+detail) <= room {
		t.line(t.paint(shade, title) + " - " + detail)
		return
	}
	for _, line := range format.Wrap(title, room) {
		t.line(t.paint(shade, line))
	}
	if detail != "" {
		t.paragraph("  ", detail)
	}
}

func (t *terminal) paragraph(indent, text string) {
	for _, line := range format.Wrap(text, terminalColumns-gutter-len(indent)) {
		t.line(indent + line)
	}
}

func (t *terminal) line(text string) {
	padding := strings.Repeat(" ", gutter-len(t.label.Text))
	t.out.WriteString(t.paint(t.label.Tone, t.label.Text) + padding + text + "\n")
	t.label = status{}
}

func (t *terminal) paint(shade tone, text string) string {
	if !t.color || text == "" {
		return text
	}
	return "\x1b[" + ansiCodes[shade] + "m" + text + "\x1b[0m"
}
