package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// tone is how an outcome is colored. Its values are CSS classes.
type tone string

const (
	good    tone = "good"
	bad     tone = "bad"
	doubt   tone = "doubt"
	neutral tone = "neutral"
)

// status is an outcome in a few words.
type status struct {
	Tone tone
	Text string
}

// check is an anomaly kind with what it means for the verdict.
type check struct {
	result.Anomaly
	Status status
}

// Broken means that the check found what the promise forbids.
func (c check) Broken() bool { return c.Count > 0 && !c.Allowed }

// ofProcessing means that the check judges what consumers did with the messages.
func (c check) ofProcessing() bool {
	return c.Kind == "lost-processing" || c.Kind == "repeated-processing" || c.Kind == "broken-invariant"
}

// BrokenPromise names the guarantee, for a check that is Broken.
func (c check) BrokenPromise() string {
	if !c.Broken() || c.Promise == "" {
		return ""
	}
	return "Guarantee broken: " + strings.TrimSuffix(c.Promise, ".") + "."
}

// NearbyFaults is empty if there were none.
func (c check) NearbyFaults() string {
	if len(c.Faults) == 0 {
		return ""
	}
	return "Faults near it in time: " + strings.TrimSuffix(strings.Join(c.Faults, "; "), ".") + "."
}

// threshold is an expectation with its outcome in words.
type threshold struct {
	result.Threshold
	Status status
}

// Comparison sets what was measured against what was wanted.
func (t threshold) Comparison() string { return "got " + t.Got + ", want " + t.Want }

// Outcome is the verdict as a status.
func (r run) Outcome() status { return statusOf(r.Verdict) }

func statusOf(verdict result.Verdict) status {
	switch verdict {
	case result.Pass:
		return status{good, "Pass"}
	case result.Fail:
		return status{bad, "Fail"}
	default:
		return status{doubt, "Inconclusive"}
	}
}

// Headline says what the verdict means. A pass that excused something says so.
func (r run) Headline() string {
	switch {
	case r.applicationHeadline() != "":
		return r.applicationHeadline()
	case r.Verdict == result.Inconclusive:
		return "This run cannot say whether the broker kept its promise."
	case slices.ContainsFunc(r.Checks(), func(c check) bool { return c.Broken() && !c.ofProcessing() }):
		// Not "broke its promise": a run may require more than was promised.
		return "The broker failed verification."
	case slices.ContainsFunc(r.Checks(), check.Broken):
		return "Processing failed verification, though no check of the broker itself did."
	case r.Verdict == result.Pass:
		return r.passHeadline()
	case slices.ContainsFunc(r.Thresholds, func(t result.Threshold) bool { return !t.Met }):
		return "The run missed a threshold."
	default:
		return "The run failed."
	}
}

func (r run) passHeadline() string {
	var ofBroker, ofProcessing []string
	for _, c := range r.Found() {
		if found := format.Count(c.Count) + " " + c.Kind; c.ofProcessing() {
			ofProcessing = append(ofProcessing, found)
		} else {
			ofBroker = append(ofBroker, found)
		}
	}
	headline := "The broker kept its promise."
	if ofBroker != nil {
		headline = "The broker kept its promise, which allows what was found: " + strings.Join(ofBroker, ", ") + "."
	}
	if ofProcessing != nil {
		headline += " Processing had flaws that this configuration allows: " + strings.Join(ofProcessing, ", ") + "."
	}
	return headline
}

// Checks lists every check that ran.
func (r run) Checks() []check {
	var checks []check
	for _, a := range r.Anomalies {
		s := status{r.clearTone(), "none found"}
		if a.Count > 0 && a.Allowed {
			s = status{doubt, format.Count(a.Count) + " found, allowed"}
		} else if a.Count > 0 {
			s = status{bad, format.Count(a.Count) + " found"}
		}
		checks = append(checks, check{a, s})
	}
	return checks
}

// Found lists the checks that found something, broken promises first.
func (r run) Found() []check {
	var broken, allowed []check
	for _, c := range r.Checks() {
		if c.Broken() {
			broken = append(broken, c)
		} else if c.Count > 0 {
			allowed = append(allowed, c)
		}
	}
	return append(broken, allowed...)
}

// FoundFirst lists every check, beginning with Found.
func (r run) FoundFirst() []check {
	return append(r.Found(), slices.DeleteFunc(r.Checks(), func(c check) bool { return c.Count > 0 })...)
}

// ClearChecks accounts for the checks that Found leaves out.
func (r run) ClearChecks() string {
	found := len(r.Found())
	switch rest := len(r.Anomalies) - found; {
	case len(r.Anomalies) == 0:
		return "No check ran."
	case rest == 0:
		return "Every check found something."
	case found > 0:
		return format.Counted(rest, "other check") + " found nothing."
	case r.Verdict == result.Inconclusive:
		return format.Counted(rest, "check") + " found nothing, but that proves little in an inconclusive run."
	default:
		return format.Counted(rest, "check") + " found nothing."
	}
}

// Expectations lists the thresholds.
func (r run) Expectations() []threshold {
	var thresholds []threshold
	for _, t := range r.Thresholds {
		s := status{bad, "missed"}
		if t.Met {
			s = status{r.clearTone(), "met"}
		} else if t.Unknown {
			s = status{neutral, "not known"}
		}
		thresholds = append(thresholds, threshold{t, s})
	}
	return thresholds
}

// clearTone keeps green out of a run that proves nothing.
func (r run) clearTone() tone {
	if r.Verdict == result.Inconclusive {
		return neutral
	}
	return good
}

// PorcupineCoverage says how much was checked for linearizability.
func (r run) PorcupineCoverage() string {
	var models []string
	for _, m := range r.Coverage.Models {
		if m.Total > 0 {
			models = append(models, fmt.Sprintf("%s, %s of %s (%s)", m.Name, format.Count(m.Checked), format.Count(m.Total), format.Percent(float64(m.Checked), float64(m.Total))))
		}
	}
	if len(models) > 1 || len(models) == 1 && r.Coverage.LogMessages <= 0 {
		return "Operations that porcupine checked for linearizability, by model: " + strings.Join(models, "; ") + ". The other checks saw all of them."
	}
	seen, all := r.Coverage.PorcupineMessages, r.Coverage.LogMessages
	switch {
	case all <= 0:
		return "Porcupine had no log to check for linearizability."
	case seen == all:
		return "Porcupine checked the whole log for linearizability: " + format.Counted(all, "message") + "."
	default:
		return fmt.Sprintf("Porcupine checked %s of the log's %s (%s) for linearizability; the other checks saw all of them.",
			format.Count(seen), format.Counted(all, "message"), format.Percent(float64(seen), float64(all)))
	}
}
