package reports

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/brokerlab/brokerlab/internal/result"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suite junitSuite `xml:"testsuite"`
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
	cases := []junitCase{verdictCase(r)}
	for _, c := range r.Checks() {
		cases = append(cases, statusCase("brokerlab."+r.Name+".checks", c.Kind, c.Status, checkDetail(c)))
	}
	for _, e := range r.Expectations() {
		s := status{e.Status.Tone, e.Status.Text + ": " + e.Comparison()}
		cases = append(cases, statusCase("brokerlab."+r.Name+".thresholds", e.Name, s, s.Text))
	}

	suite := junitSuite{
		junitTotals: junitTotals{Name: r.Name, Tests: len(cases), Time: fmt.Sprintf("%.3f", r.WarmupS+r.DurationS)},
		Properties: []junitProperty{
			{"format_version", fmt.Sprint(r.Version)},
			{"verdict", string(r.Verdict)},
			{"target", r.Target.Name},
			{"command", r.Command},
		},
		Cases: cases,
	}
	if !r.Started.IsZero() {
		// JUnit's schema has no place for a zone.
		suite.Timestamp = r.Started.UTC().Format("2006-01-02T15:04:05")
	}
	for _, c := range cases {
		switch {
		case c.Failure != nil:
			suite.Failures++
		case c.Error != nil:
			suite.Errors++
		case c.Skipped != nil:
			suite.Skipped++
		}
	}
	document, err := xml.MarshalIndent(junitSuites{junitTotals: suite.junitTotals, Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, document)
	return err
}

// verdictCase makes the suite red whenever the run did not pass. Inconclusive
// is an error, because CI systems show a suite of skipped cases as green.
func verdictCase(r run) junitCase {
	c := junitCase{Class: "brokerlab." + r.Name, Name: "verdict", Output: terminalSummary(r, false)}
	why := &junitMessage{r.Outcome().Text + ": " + r.Headline(), strings.Join(r.Reasons, "\n")}
	switch r.Verdict {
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
	for _, example := range c.Examples {
		lines = append(lines, "", example.Text)
		for _, evidence := range example.Evidence {
			lines = append(lines, "  "+evidence)
		}
	}
	return strings.Join(lines, "\n")
}
