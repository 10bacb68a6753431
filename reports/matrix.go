package reports

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// maxOpenRows is how many failures the page may start with open and still read as a matrix.
const maxOpenRows = 5

// matrix is a saved conformance run whose text is safe to show, with a row for
// each case and a column for each target.
type matrix struct {
	*result.Conformance
	Areas []*area
	// Totals has one tally for each target, as has an area's.
	Totals []tally
}

type area struct {
	Name    string
	Rows    []*row
	Tallies []tally
}

type row struct {
	Sentence, Why string
	Cells         []cell
	Open          bool
}

// cell is one case on one target. Its Status is empty if the case did not run there.
type cell struct {
	result.Case
	Verdict  status
	failsRun bool
}

type tally struct{ Passed, Failed, Unsupported, Known, failingRun int }

func loadMatrix(dir string) (matrix, error) {
	saved, err := result.LoadConformance(dir)
	if err != nil {
		return matrix{}, badResult(err)
	}
	makePlain(reflect.ValueOf(saved).Elem())
	m := matrix{Conformance: saved, Totals: make([]tally, len(saved.Targets))}
	rows := map[string]*row{}
	var failing []*row
	for _, c := range saved.Cases {
		a := m.areaNamed(c.Area)
		r := rows[c.Name]
		if r == nil {
			r = &row{Sentence: strings.TrimPrefix(c.Name, c.Area+"/"), Why: c.Why}
			for _, t := range saved.Targets {
				r.Cells = append(r.Cells, cell{Case: result.Case{Target: t.Name}, Verdict: status{neutral, "Not run"}})
			}
			rows[c.Name], a.Rows = r, append(a.Rows, r)
		}
		column := slices.IndexFunc(saved.Targets, func(t result.Candidate) bool { return t.Name == c.Target })
		r.Cells[column] = cellOf(c, saved.Strict)
		a.Tallies[column].add(r.Cells[column])
		m.Totals[column].add(r.Cells[column])
		if c.FailsRun(saved.Strict) {
			failing = append(failing, r)
		}
	}
	for _, r := range failing {
		r.Open = len(failing) <= maxOpenRows
	}
	return m, nil
}

func (m *matrix) areaNamed(name string) *area {
	i := slices.IndexFunc(m.Areas, func(a *area) bool { return a.Name == name })
	if i < 0 {
		i, m.Areas = len(m.Areas), append(m.Areas, &area{Name: name, Tallies: make([]tally, len(m.Targets))})
	}
	return m.Areas[i]
}

func cellOf(c result.Case, strict bool) cell {
	verdict := status{good, "Pass"}
	switch {
	case c.Status == result.CaseUnsupported:
		verdict = status{neutral, "Unsupported"}
	case c.Status == result.CaseFail && c.Known:
		verdict = status{doubt, "Known failure"}
	case c.Status == result.CaseFail:
		verdict = status{bad, "Fail"}
	case c.Known:
		verdict = status{doubt, "Now passes"}
	}
	if c.FailsRun(strict) {
		verdict.Tone = bad
	}
	return cell{c, verdict, c.FailsRun(strict)}
}

// Evidence adds to a case's own what its known-failures file says.
func (c cell) Evidence() []result.Fact {
	facts := c.Case.Evidence()
	if c.Known && c.Status == result.CasePass {
		return append(facts, result.Fact{Label: "Known", Text: "The known-failures file still lists it; remove the line."})
	} else if c.Known {
		return append(facts, result.Fact{Label: "Known", Text: "The known-failures file lists it."})
	}
	return facts
}

func (t *tally) add(c cell) {
	switch c.Status {
	case result.CasePass:
		t.Passed++
	case result.CaseFail:
		t.Failed++
	case result.CaseUnsupported:
		t.Unsupported++
	}
	if c.Known && c.Status != result.CasePass {
		t.Known++
	}
	if c.failsRun {
		t.failingRun++
	}
}

// Ran counts the cases that finished.
func (t tally) Ran() int { return t.Passed + t.Failed + t.Unsupported }

// Score is the passes out of all, in the tone of the worst case.
func (t tally) Score() status {
	score := status{neutral, fmt.Sprintf("%d of %d", t.Passed, t.Ran())}
	switch {
	case t.Ran() == 0:
		score.Text = "Not run"
	case t.failingRun > 0:
		score.Tone = bad
	case t.Failed > 0:
		score.Tone = doubt
	case t.Unsupported == 0:
		score.Tone = good
	}
	return score
}

// Rest counts what did not pass, in words.
func (t tally) Rest() string {
	var parts []string
	if t.Failed > 0 {
		parts = append(parts, fmt.Sprintf("%d failed", t.Failed))
	}
	if t.Unsupported > 0 {
		parts = append(parts, fmt.Sprintf("%d unsupported", t.Unsupported))
	}
	if t.Known > 0 {
		return fmt.Sprintf("%s (%d known)", strings.Join(parts, ", "), t.Known)
	}
	return strings.Join(parts, ", ")
}

// Outcome is the verdict as a status.
func (m matrix) Outcome() status { return statusOf(m.Verdict) }

// Headline says what the verdict means. A pass with cases left over says so.
func (m matrix) Headline() string {
	some := func(holds func(tally) bool) bool { return slices.ContainsFunc(m.Totals, holds) }
	switch {
	case m.Verdict == result.Inconclusive:
		return "This run cannot say how closely every target follows Apache Kafka."
	case slices.ContainsFunc(m.Cases, func(c result.Case) bool { return c.FailsRun(false) }):
		return "Some answers differ from Apache Kafka's."
	case m.Verdict == result.Fail:
		return "The known failures are not exactly the cases that do not pass."
	case some(func(t tally) bool { return t.Failed > 0 }):
		return "No case failed but the known failures."
	case some(func(t tally) bool { return t.Unsupported > 0 }):
		return "No case failed, but some are unsupported."
	default:
		return "Every case passed."
	}
}

// Subject says what was run.
func (m matrix) Subject() string {
	cases := format.Counted(m.InSuite, "case")
	if m.Selected < m.InSuite {
		cases = fmt.Sprintf("%d of %s", m.Selected, cases)
	}
	subject := fmt.Sprintf("%s of the %s suite on %s, in %s", cases, m.Suite, format.Counted(len(m.Targets), "target"), format.Seconds(math.Round(m.DurationS*10)/10))
	if m.Strict {
		subject += ", strict"
	}
	return subject
}

// Label heads a narrow column: a target's name from its last slash, where that still tells it from the others.
func (m matrix) Label(name string) string {
	tail := func(name string) string { return name[strings.LastIndexAny(name, `/\`)+1:] }
	if slices.ContainsFunc(m.Targets, func(t result.Candidate) bool { return t.Name != name && tail(t.Name) == tail(name) }) {
		return name
	}
	return tail(name)
}

// Setup is what someone needs to get the same answers again.
func (m matrix) Setup() []factSheet {
	var sheets []factSheet
	for _, t := range m.Targets {
		facts := withoutBlanks([]pair{
			{"Software", describeCandidate(t)}, {"Known failures read from", t.KnownFailures}, {"Ready-made known failures", t.NewKnownFailures},
		})
		for _, s := range t.Settings {
			facts = append(facts, pair{s.Name, s.Value})
		}
		sheets = append(sheets, factSheet{"target " + t.Name, facts})
	}
	versions := factSheet{Title: "versions"}
	for _, v := range m.Versions {
		versions.Facts = append(versions.Facts, pair{v.Name, v.Version})
	}
	return append(sheets, versions, factSheet{"machine", machineFacts(m.Machine)})
}

func describeCandidate(t result.Candidate) string {
	if t.Nodes == 0 {
		return cmp.Or(t.Software, "not reached")
	}
	return cmp.Or(strings.TrimSpace(t.Software+" "+t.Version), "already running") + ", " + format.Counted(t.Nodes, "node")
}

// cellsOf returns the cases that ran on one target.
func (m matrix) cellsOf(column int) (cells []cell) {
	for _, a := range m.Areas {
		for _, r := range a.Rows {
			if c := r.Cells[column]; c.Status != "" {
				cells = append(cells, c)
			}
		}
	}
	return cells
}

func (m matrix) files() []file {
	return []file{
		{"report.html", func(w io.Writer) error {
			return writePage(w, "matrix.html.tmpl", m.Outcome().Text+": "+m.Suite+" conformance", m)
		}},
		{"junit.xml", m.writeJUnit},
	}
}
