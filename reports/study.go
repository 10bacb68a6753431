package reports

import (
	"fmt"
	"io"
	"reflect"
	"strings"

	metric "github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// study is a saved gate, capacity search or sweep whose text is safe to show,
// put into words once for every format.
type study struct {
	*result.Study
	Title, Subject, Headline string
	// Table and Notes are the findings, in every format.
	Table table
	Notes []string
	// The rest is for the page alone. Ratios is the table behind Plot.
	Plot     *ratioPlot
	Ratios   table
	Sections []section
	Chart    *figure
	Runs     table
	// RunDirs has the folder of each row of Runs, or nothing.
	RunDirs []string
	cases   []junitCase
}

func loadStudy(dir string) (study, error) {
	saved, err := result.LoadStudy(dir)
	if err != nil {
		return study{}, badResult(err)
	}
	makePlain(reflect.ValueOf(saved).Elem())
	s := study{Study: saved}
	switch saved.Kind {
	case result.GateKind:
		s.describeGate()
	case result.CapacityKind:
		s.describeCapacity()
	case result.SweepKind:
		s.describeSweep()
	}
	return s, nil
}

// Outcome is the verdict.
func (s study) Outcome() status { return statusOf(s.Verdict) }

// Setup describes the machine.
func (s study) Setup() []factSheet {
	return []factSheet{{"generator's machine", machineFacts(s.Machine)}}
}

func (s study) files() []file {
	return []file{
		{"report.html", func(w io.Writer) error { return writePage(w, "study.html.tmpl", s.Outcome().Text+": "+s.Title, s) }},
		{"junit.xml", s.writeJUnit},
		{"summary.md", s.writeMarkdown},
	}
}

func (s study) summary(color bool) string {
	t := &terminal{color: color}
	t.verdict(s.Outcome(), s.Headline, s.Reasons)
	t.table(table{}, s.Title+". "+s.Subject)
	t.table(s.Table, s.Notes...)
	t.warnings(s.Warnings)
	return t.out.String()
}

func (s study) writeMarkdown(w io.Writer) error {
	var m markdown
	m.raw("### " + withEmoji(s.Outcome()) + ": " + format.Markdown(s.Title))
	m.paragraph(s.Headline)
	m.list("", s.Reasons)
	m.table(s.Table, "--:")
	m.list("Warnings", s.Warnings)
	m.raw("<details><summary>How this was measured</summary>")
	m.paragraph(s.Subject)
	m.list("", s.Notes)
	if s.Command != "" {
		m.raw(format.CodeBlock("sh", s.Command))
	}
	m.raw("</details>")
	_, err := io.WriteString(w, strings.Join(m.blocks, "\n\n")+"\n")
	return err
}

func (s study) class() string { return "brokerlab." + string(s.Kind) + "." + s.Name }

func (s study) writeJUnit(w io.Writer) error {
	suite := junitSuite{
		junitTotals: junitTotals{Name: s.Title, Time: fmt.Sprintf("%.3f", s.ElapsedS)},
		Properties:  []junitProperty{{"format_version", fmt.Sprint(s.Version)}, {"verdict", string(s.Verdict)}, {"command", s.Command}},
		Cases:       append([]junitCase{verdictCase(s.class(), s.Verdict, s.Headline, s.Reasons, s.summary(false))}, s.cases...),
	}
	return writeSuites(w, suite.junitTotals, s.Started, suite)
}

func (s *study) addRun(dir string, cells ...string) {
	s.Runs.Rows, s.RunDirs = append(s.Runs.Rows, cells), append(s.RunDirs, dir)
}

// figureText writes a value of the figure with the given name.
func figureText(name string, value float64) string {
	switch metric.UnitOf(name) {
	case metric.MessagesPerSecond:
		return perSecond(value)
	case metric.Bytes:
		return format.Bytes(value)
	default:
		return fineMicros(value)
	}
}

func figureCells(sample result.Sample, names ...string) (cells []string) {
	for _, name := range names {
		if value, has := sample.Figures[name]; has {
			cells = append(cells, figureText(name, value))
		} else {
			cells = append(cells, absent)
		}
	}
	return cells
}
