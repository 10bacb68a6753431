package reports

import (
	"fmt"
	"io"
	"strings"

	"github.com/brokerlab/brokerlab/internal/result"
)

func (m matrix) writeJUnit(w io.Writer) error { return m.writeJUnitUnder(w, m.Headline()) }

// writeJUnitUnder gives each target a suite, after one that holds the verdict.
func (m matrix) writeJUnitUnder(w io.Writer, headline string) error {
	whole := junitTotals{Name: m.Suite + " conformance", Time: fmt.Sprintf("%.3f", m.DurationS)}
	suites := []junitSuite{{
		junitTotals: junitTotals{Name: whole.Name, Time: "0"},
		Properties:  []junitProperty{{"format_version", fmt.Sprint(m.Version)}, {"verdict", string(m.Verdict)}, {"command", m.Command}},
		Cases:       []junitCase{verdictCase("brokerlab.conformance", m.Verdict, headline, m.Reasons, strings.Join(m.Warnings, "\n"))},
	}}
	for column, t := range m.Targets {
		suite := junitSuite{Properties: []junitProperty{{"target", t.Name}, {"software", describeCandidate(t)}}}
		var seconds float64
		for _, c := range m.cellsOf(column) {
			suite.Cases = append(suite.Cases, c.junit())
			seconds += c.DurationS
		}
		suite.Name, suite.Time = t.Name, fmt.Sprintf("%.3f", seconds)
		suites = append(suites, suite)
	}
	return writeSuites(w, whole, m.Started, suites...)
}

func (c cell) junit() junitCase {
	out := junitCase{Class: c.Target + "." + c.Area, Name: c.Name, Time: fmt.Sprintf("%.3f", c.DurationS)}
	message := &junitMessage{Message: c.Verdict.Text}
	if c.Support != "" {
		message.Message, message.Detail = c.findingWithNote(), strings.Join(c.Steps, "\n")+"\n"
	}
	if f := c.Failure; f != nil {
		message.Message += fmt.Sprintf(": %s: Kafka: %s; this broker: %s", f.About, f.Kafka, f.Got)
	} else if c.Detail != "" {
		message.Message += ": " + c.Detail
	}
	for _, fact := range c.Evidence() {
		message.Detail += fact.Label + ": " + fact.Text + "\n"
	}
	message.Detail += "Why: " + c.Why
	switch {
	case c.failsRun:
		out.Failure = message
	case c.Status != result.CasePass:
		out.Skipped = message
	case c.Known, c.Support != "":
		out.Output = message.Detail
	}
	return out
}
