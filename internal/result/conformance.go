package result

import (
	"fmt"
	"slices"
	"time"
)

// Conformance is the content of result.json after a conformance run.
type Conformance struct {
	Version int     `json:"version"`
	Suite   string  `json:"suite"`
	Verdict Verdict `json:"verdict"`
	// Reasons are whole sentences that say why the verdict is not pass.
	Reasons []string `json:"reasons,omitempty"`
	// Warnings are sentences that need attention whatever the verdict.
	Warnings []string `json:"warnings,omitempty"`
	// Strict is explained at Case.FailsRun.
	Strict    bool      `json:"strict"`
	Started   time.Time `json:"started"`
	DurationS float64   `json:"duration_s"`
	// Selected counts the cases that each target was to run, of InSuite in all.
	Selected int `json:"selected"`
	InSuite  int `json:"in_suite"`

	Targets []Candidate `json:"targets"`
	// Cases are in the suite's order, and then the targets'. One that did not finish is left out.
	Cases []Case `json:"cases"`

	Versions []Version `json:"versions"`
	Machine  Machine   `json:"machine"`
	// Command repeats the run, quoted for a POSIX shell.
	Command string `json:"command"`
}

// Candidate is one target of a conformance run.
type Candidate struct {
	Target
	// Software and Version are empty where brokerlab was not told.
	Software string `json:"software,omitempty"`
	Version  string `json:"version,omitempty"`
	// Settings are those it was launched with, the shortened timers among them.
	Settings []Setting `json:"settings,omitempty"`
	// KnownFailures is the file that was read, and NewKnownFailures the one in
	// the run folder that lists what did not pass.
	KnownFailures    string `json:"known_failures,omitempty"`
	NewKnownFailures string `json:"new_known_failures,omitempty"`
}

func (c *Conformance) validate() error {
	for _, one := range c.Cases {
		if !slices.Contains([]Status{CasePass, CaseFail, CaseUnsupported}, one.Status) {
			return fmt.Errorf("the case %q has the status %q; want pass, fail or unsupported", one.Name, one.Status)
		}
		if !slices.ContainsFunc(c.Targets, func(t Candidate) bool { return t.Name == one.Target }) {
			return fmt.Errorf("the case %q ran on %q, which is not among the targets", one.Name, one.Target)
		}
	}
	return nil
}

// Status is how a conformance case ended on one target.
type Status string

// The statuses.
const (
	CasePass Status = "pass"
	CaseFail Status = "fail"
	// CaseUnsupported means that the target could not be asked: it does not
	// advertise a request, or lacks the nodes or the setting that the case needs.
	CaseUnsupported Status = "unsupported"
)

// Case is one conformance case on one target.
type Case struct {
	// Name is "area/sentence".
	Name   string `json:"name"`
	Target string `json:"target"`
	Status Status `json:"status"`
	Area   string `json:"area"`
	// Why says why a client cares.
	Why string `json:"why"`
	// Detail says why a case is unsupported, or what became of the broker in a failure.
	Detail    string   `json:"detail,omitempty"`
	Failure   *Failure `json:"failure,omitempty"`
	DurationS float64  `json:"duration_s"`
	// Support, Note and Steps are the semantics suite's: the finding, a few words
	// that qualify it, and sentences on what was done and seen.
	Support Support  `json:"support,omitempty"`
	Note    string   `json:"note,omitempty"`
	Steps   []string `json:"steps,omitempty"`
	// Known means that the target's known-failures file lists the case.
	Known bool `json:"known,omitempty"`
}

// FailsRun reports whether the case fails the run. An unlisted failure always
// does. A strict run also needs the known-failures file to be exact.
func (c Case) FailsRun(strict bool) bool {
	if c.Known {
		return strict && c.Status == CasePass
	}
	return c.Status == CaseFail || strict && c.Status == CaseUnsupported
}

// Fact is one labelled line of a case's evidence.
type Fact struct {
	Label, Text string
	// Wire marks a whole request or reply, which may be long.
	Wire bool
}

// Evidence is what every output says of a case that did not pass.
func (c Case) Evidence() []Fact {
	var facts []Fact
	if f := c.Failure; f != nil {
		facts = []Fact{
			{"Request", f.Request, true}, {"Looked at", f.About, false},
			{"Kafka", f.Kafka, false}, {"This broker", f.Got, false}, {"Whole reply", f.Response, true},
		}
	}
	facts = append(facts, Fact{"Note", c.Detail, false})
	return slices.DeleteFunc(facts, func(f Fact) bool { return f.Text == "" })
}

// Failure is where a broker first differed from Apache Kafka.
type Failure struct {
	// About is what was looked at, such as "the error code".
	About string `json:"about"`
	// Kafka is what Kafka answers there, and Got is what this broker did.
	Kafka string `json:"kafka"`
	Got   string `json:"got"`
	// Request is the last one sent, and Response its whole reply, if one came.
	Request  string `json:"request,omitempty"`
	Response string `json:"response,omitempty"`
}
