package reports

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suites []junitSuite `xml:"testsuite"`
}

type junitTotals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuite struct {
	junitTotals
	Skipped    int             `xml:"skipped,attr"`
	Timestamp  string          `xml:"timestamp,attr,omitempty"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Time    string        `xml:"time,attr,omitempty"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

func writeJUnit(w io.Writer, r run) error {
	cases := []junitCase{verdictCase("brokerlab."+r.Name, r.Verdict, r.Headline(), r.Reasons, terminalSummary(r, false))}
	for _, c := range r.Checks() {
		cases = append(cases, statusCase("brokerlab."+r.Name+".checks", c.Kind, c.Status, checkDetail(c)))
	}
	for _, e := range r.Expectations() {
		s := status{e.Status.Tone, e.Status.Text + ": " + e.Comparison()}
		cases = append(cases, statusCase("brokerlab."+r.Name+".thresholds", e.Name, s, s.Text))
	}

	suite := junitSuite{
		junitTotals: junitTotals{Name: r.Name, Time: fmt.Sprintf("%.3f", r.WarmupS+r.DurationS)},
		Properties: []junitProperty{
			{"format_version", fmt.Sprint(r.Version)},
			{"verdict", string(r.Verdict)},
			{"target", r.Target.Name},
			{"command", r.Command},
		},
		Cases: cases,
	}
	return writeSuites(w, suite.junitTotals, r.Started, suite)
}

// writeSuites does the counting, for each suite and for the whole.
func writeSuites(w io.Writer, whole junitTotals, started time.Time, suites ...junitSuite) error {
	for i := range suites {
		suite := &suites[i]
		if !started.IsZero() {
			// JUnit's schema has no place for a zone.
			suite.Timestamp = started.UTC().Format("2006-01-02T15:04:05")
		}
		suite.Tests = len(suite.Cases)
		for _, c := range suite.Cases {
			switch {
			case c.Failure != nil:
				suite.Failures++
			case c.Error != nil:
				suite.Errors++
			case c.Skipped != nil:
				suite.Skipped++
			}
		}
		whole.Tests += suite.Tests
		whole.Failures += suite.Failures
		whole.Errors += suite.Errors
	}
	document, err := xml.MarshalIndent(junitSuites{junitTotals: whole, Suites: suites}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, document)
	return err
}

// verdictCase makes the suite red whenever the run did not pass. Inconclusive
// is an error, because CI systems show a suite of skipped cases as green.
func verdictCase(class string, verdict result.Verdict, headline string, reasons []string, output string) junitCase {
	c := junitCase{Class: class, Name: "verdict", Output: output}
	why := &junitMessage{statusOf(verdict).Text + ": " + headline, strings.Join(reasons, "\n")}
	switch verdict {
	case result.Pass:
	case result.Fail:
		c.Failure = why
	default:
		c.Error = why
	}
	return c
}

func statusCase(class, name string, s status, detail string) junitCase {
	c := junitCase{Class: class, Name: name}
	switch s.Tone {
	case bad:
		c.Failure = &junitMessage{s.Text, detail}
	case neutral:
		c.Skipped = &junitMessage{Message: s.Text + ", but the run was inconclusive"}
	default:
		c.Output = detail
	}
	return c
}

func checkDetail(c check) string {
	lines := []string{c.Kind + ": " + c.Status.Text, c.Meaning}
	if c.Allowed && c.Excuse != "" {
		lines = append(lines, "Allowed: "+c.Excuse)
	}
	for _, line := range []string{c.BrokenPromise(), c.NearbyFaults()} {
		if line != "" {
			lines = append(lines, line)
		}
	}
	for _, example := range c.Examples {
		lines = append(lines, "", example.Text)
		for _, evidence := range example.Evidence {
			lines = append(lines, "  "+evidence)
		}
	}
	return strings.Join(lines, "\n")
}
