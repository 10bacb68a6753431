package reports

import (
	"fmt"
	"strings"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// maxWireLines keeps a long request or reply from burying the rest. The page has all of it.
const maxWireLines = 3

// summary ends with the verdict, since failures may fill many screens.
func (m matrix) summary(color bool) string {
	t := &terminal{color: color}
	for column := range m.Targets {
		for _, c := range m.cellsOf(column) {
			// A listed case that passes is among the warnings.
			if c.failsRun && c.Status != result.CasePass {
				t.failure(c)
			}
		}
	}
	t.verdict(m.Outcome(), m.Headline(), m.Reasons)
	t.out.WriteString("\n")
	t.part("Run", m.Subject())
	for column, target := range m.Targets {
		total := m.Totals[column]
		t.part("Target", target.Name+": "+describeCandidate(target))
		if total.Ran() > 0 {
			t.finding(total.Score().Tone, total.Score().Text+" passed", total.Rest())
		}
		if target.NewKnownFailures != "" && total.failingRun > 0 {
			t.paragraph("", "To accept these for now, pass the run folder's "+target.NewKnownFailures+" to --known-failures.")
		}
	}
	t.warnings(m.Warnings)
	return t.out.String()
}

func (t *terminal) failure(c cell) {
	t.label = status{bad, strings.ToUpper(c.Verdict.Text)}
	t.finding(neutral, fmt.Sprintf("%s (%s)", c.Name, c.Target), "")
	for _, fact := range append(c.Evidence(), result.Fact{Label: "Why", Text: c.Why}) {
		lines := format.Wrap(fact.Text, terminalColumns-gutter-len(" ..."))
		if fact.Wire && len(lines) > maxWireLines {
			lines = lines[:maxWireLines]
			lines[maxWireLines-1] += " ..."
		}
		t.part(fact.Label, lines...)
	}
	t.out.WriteString("\n")
}
