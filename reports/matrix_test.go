package reports_test

import (
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports"
)

func conformanceSaying(got string) result.Conformance {
	failure := &result.Failure{About: "the base offset", Kafka: "seven", Got: got, Request: "Produce v9 " + got, Response: got}
	c := func(name, target string, status result.Status, known bool) result.Case {
		c := result.Case{Name: "produce/" + name, Area: "produce", Why: "Clients count on it.", Target: target, Status: status, Known: known}
		if status == result.CaseFail {
			c.Failure = failure
		}
		return c
	}
	return result.Conformance{
		Suite: "kafka", Verdict: result.Fail, Selected: 4, InSuite: 4,
		Targets: []result.Candidate{{Target: result.Target{Name: "kafka", Nodes: 3}}, {Target: result.Target{Name: "mine", Nodes: 1}, Software: got}},
		Cases: []result.Case{
			c("differs", "kafka", result.CasePass, false), c("differs", "mine", result.CaseFail, false),
			c("is listed", "mine", result.CaseFail, true), c("is absent", "mine", result.CaseUnsupported, false),
			c("was fixed", "mine", result.CasePass, true),
		},
	}
}

func renderMatrix(t *testing.T, c result.Conformance) rendered {
	t.Helper()
	dir := t.ArtifactDir()
	if err := errors.Join(result.SaveConformance(dir, c), reports.Render(dir, dir)); err != nil {
		t.Fatal(err)
	}
	html, htmlErr := os.ReadFile(filepath.Join(dir, "report.html"))
	junit, junitErr := os.ReadFile(filepath.Join(dir, "junit.xml"))
	if err := errors.Join(htmlErr, junitErr); err != nil {
		t.Fatal(err)
	}
	return rendered{html: string(html), junit: string(junit), terminal: summary(t, dir, false)}
}

func TestEveryFormatOfAMatrixShowsAFailuresEvidence(t *testing.T) {
	r := renderMatrix(t, conformanceSaying("eight"))
	for _, text := range []string{r.html, r.junit, r.terminal} {
		wantText(t, text, "differs", "Produce v9", "the base offset", "seven", "eight", "Clients count on it.")
	}
	wantText(t, r.html, "1 of 4", "2 failed, 1 unsupported (1 known)", "Known failure", "Now passes", "Not run")
	wantNoText(t, r.terminal, "is listed")
}

func TestAMatrixsJUnitFailsWhatFailsTheRun(t *testing.T) {
	// The verdict is one more failure.
	for strict, want := range map[bool]int{false: 2, true: 4} {
		c := conformanceSaying("eight")
		c.Strict = strict
		var got struct {
			Tests    int `xml:"tests,attr"`
			Failures int `xml:"failures,attr"`
		}
		if err := xml.Unmarshal([]byte(renderMatrix(t, c).junit), &got); err != nil || got.Tests != 6 || got.Failures != want {
			t.Errorf("strict %v: got %+v, %v", strict, got, err)
		}
	}
}

func TestABrokersTextStaysTextInAMatrix(t *testing.T) {
	r := renderMatrix(t, conformanceSaying("<i>\x1b[2J"))
	for _, text := range []string{r.html, r.junit, r.terminal} {
		wantText(t, text, `\x1b[2J`)
		wantNoText(t, text, "\x1b")
	}
	wantNoText(t, r.html+r.junit, "<i>")
}

func TestACaseOnAnUnknownTargetIsABadResult(t *testing.T) {
	c, dir := conformanceSaying(""), t.TempDir()
	c.Targets = c.Targets[:1]
	if err := errors.Join(result.SaveConformance(dir, c), reports.Render(dir, dir)); !errors.Is(err, reports.ErrBadResult) || !strings.Contains(err.Error(), "mine") {
		t.Errorf("got %v", err)
	}
}
