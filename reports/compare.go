package reports

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/brokerlab/brokerlab/internal/inert"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// Compare sets several runs side by side, or makes a history of several gates. It writes
// report.html and summary.md into outDir, which it creates if need be, and a summary to w.
func Compare(w io.Writer, dirs []string, outDir string, color bool) error {
	if _, err := os.Stat(filepath.Join(outDir, "result.json")); err == nil {
		return badResult(fmt.Errorf("%s holds a run, whose report the comparison would overwrite; choose another folder", outDir))
	}
	c, err := loadComparison(dirs)
	if err != nil {
		return err
	}
	if err := writeFiles(c, outDir); err != nil {
		return err
	}
	return writeSummary(w, c, color)
}

// comparison is several results, put into words once for every format.
type comparison struct {
	Title, Subject string
	Warnings       []string
	Entries        []entry
	// Table and Notes are the findings.
	Table table
	Notes []string
	// Differences has a column for each entry, and a row for each setting on which they disagree.
	Differences table
	// Sections and Promises are for the page alone.
	Sections []section
	Promises []promised
}

// entry is one of the results that are compared.
type entry struct {
	Label, Dir, Subject, Command string
	Outcome                      status
}

type section struct {
	ID, Title, Lead string
	Figures         []titledFigure
}

func loadComparison(dirs []string) (*comparison, error) {
	if len(dirs) < 2 {
		return nil, badResult(errors.New("a comparison takes at least two folders"))
	}
	var runs []run
	var gates []savedGate
	for _, dir := range dirs {
		d, err := load(dir)
		if err != nil {
			return nil, err
		}
		if r, isRun := d.(run); isRun {
			runs = append(runs, r)
		} else if s, isStudy := d.(study); !isStudy {
			return nil, badResult(fmt.Errorf("%s holds a conformance run; to compare targets, pass them all to one conform", dir))
		} else if s.Kind == result.GateKind {
			gates = append(gates, savedGate{s, inert.Line(dir)})
		} else {
			return nil, badResult(fmt.Errorf("%s holds the runs of brokerlab %s; name those to compare, from %s", dir, s.Kind, filepath.Join(dir, "runs")))
		}
	}
	switch {
	case len(runs) == 0:
		return gateHistory(gates), nil
	case len(gates) > 0:
		return nil, badResult(fmt.Errorf("%s holds a gate and %s a run; name only runs, or only gates", gates[0].dir, runs[0].dir))
	case len(runs) > len(runStyles):
		return nil, badResult(fmt.Errorf("%d runs cannot be told apart in one chart; name at most %d, or use sweep", len(runs), len(runStyles)))
	default:
		return compareRuns(runs), nil
	}
}

func (c *comparison) files() []file {
	return []file{
		{"report.html", func(w io.Writer) error { return writePage(w, "compare.html.tmpl", c.Title, c) }},
		{"summary.md", c.writeMarkdown},
	}
}

func (c *comparison) summary(color bool) string {
	t := &terminal{color: color}
	t.out.WriteString(t.paint(neutral, c.Title) + "\n")
	t.warnings(c.Warnings)
	t.out.WriteString("\n")
	for _, e := range c.Entries {
		t.part(e.Label)
		t.finding(e.Outcome.Tone, e.Outcome.Text, e.Dir)
		t.paragraph("", e.Subject)
	}
	t.table(c.Table, c.Notes...)
	if len(c.Differences.Rows) > 0 {
		t.out.WriteString("\n")
		t.part("Differences")
	}
	for _, row := range c.Differences.Rows {
		t.finding(neutral, row[0], whoHasWhat(c.Differences.Head[1:], row[1:]))
	}
	for _, p := range c.Promises {
		if !p.Shared {
			t.part("Promise", "Only "+p.By+": "+p.Text)
		}
	}
	return t.out.String()
}

func (c *comparison) writeMarkdown(w io.Writer) error {
	var m markdown
	m.raw("### " + format.Markdown(c.Title))
	m.list("Warnings", c.Warnings)
	entries := table{Head: []string{"", "Verdict", "Folder", "What ran"}}
	for _, e := range c.Entries {
		entries.Rows = append(entries.Rows, []string{e.Label, withEmoji(e.Outcome), e.Dir, e.Subject})
	}
	m.table(entries, ":--")
	m.table(c.Table, "--:")
	m.paragraph(strings.Join(c.Notes, " "))
	m.table(c.Differences, ":--")
	var promises []string
	for _, p := range c.Promises {
		if !p.Shared {
			promises = append(promises, "Only "+p.By+": "+p.Text)
		}
	}
	m.list("Promises that differ", promises)
	_, err := io.WriteString(w, strings.Join(m.blocks, "\n\n")+"\n")
	return err
}
