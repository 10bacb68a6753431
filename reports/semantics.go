package reports

import (
	"fmt"
	"io"
	"strings"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

var supportTones = map[result.Support]tone{
	result.Native: good, result.ByClient: doubt, result.NotOffered: neutral, result.BrokenPromise: bad, result.NotTried: neutral,
}

// guarantees is a saved run of the semantics suite: what each target offers.
type guarantees struct{ matrix }

func loadConformance(dir string) (document, error) {
	m, err := loadMatrix(dir)
	if err == nil && m.Suite == result.SemanticsSuite {
		return guarantees{m}, nil
	}
	return m, err
}

// Finding is a cell of the semantics table.
func (c cell) Finding() status {
	if c.Status == "" {
		return status{neutral, "undecided"}
	}
	return status{supportTones[c.Support], string(c.Support)}
}

func (c cell) findingWithNote() string {
	if c.Note == "" {
		return c.Finding().Text
	}
	return fmt.Sprintf("%s (%s)", c.Finding().Text, c.Note)
}

// Headline says what the verdict means.
func (g guarantees) Headline() string {
	switch g.Verdict {
	case result.Pass:
		return "No experiment found a broken promise."
	case result.Fail:
		return "A promise was broken."
	default:
		return "Some experiments decided nothing."
	}
}

// Subject says what was run.
func (g guarantees) Subject() string {
	return strings.Replace(g.matrix.Subject(), " case", " experiment", 1)
}

func (g guarantees) files() []file {
	return []file{
		{"report.html", func(w io.Writer) error { return writePage(w, "semantics.html.tmpl", "What each broker guarantees", g) }},
		{"junit.xml", func(w io.Writer) error { return g.writeJUnitUnder(w, g.Headline()) }},
		{"summary.md", g.writeMarkdown},
	}
}

func (g guarantees) writeMarkdown(w io.Writer) error {
	var m markdown
	m.raw("### " + emoji[g.Outcome().Tone] + " " + format.Markdown(g.Headline()))
	m.list("", g.Reasons)
	m.list("Warnings", g.Warnings)
	grid := table{Head: []string{"Experiment"}}
	var versions []string
	for _, t := range g.Targets {
		grid.Head = append(grid.Head, g.Label(t.Name))
		versions = append(versions, g.Label(t.Name)+": "+describeCandidate(t))
	}
	for _, a := range g.Areas {
		for _, r := range a.Rows {
			line := []string{r.Sentence}
			for _, c := range r.Cells {
				line = append(line, c.findingWithNote())
			}
			grid.Rows = append(grid.Rows, line)
		}
	}
	m.table(grid, ":--")
	m.list("", versions)
	if g.Command != "" {
		m.raw(format.CodeBlock("sh", g.Command))
	}
	_, err := io.WriteString(w, strings.Join(m.blocks, "\n\n")+"\n")
	return err
}

func (g guarantees) summary(color bool) string {
	t := &terminal{color: color}
	for column, target := range g.Targets {
		t.part("Target", target.Name+": "+describeCandidate(target))
		for _, a := range g.Areas {
			for _, r := range a.Rows {
				c := r.Cells[column]
				t.finding(c.Finding().Tone, r.Sentence+": "+c.findingWithNote(), c.Detail)
			}
		}
		t.out.WriteString("\n")
	}
	t.verdict(g.Outcome(), g.Headline(), g.Reasons)
	t.out.WriteString("\n")
	t.part("Run", g.Subject())
	t.warnings(g.Warnings)
	return t.out.String()
}
