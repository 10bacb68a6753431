package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability"
)

// sighting is what a trial saw from outside the broker.
type sighting struct {
	verdict result.Verdict
	// broken has the anomalies that nothing excused. A case that failed is the empty one.
	broken []linearizability.Anomaly
	// cutShort means that a node died unbidden or the run was stopped, which voids the rest.
	cutShort bool
	// findings and reasons are for people.
	findings, reasons []string
}

func sightingOfRun(r *result.Run) sighting {
	s := sighting{verdict: r.Verdict, reasons: r.Reasons}
	s.cutShort = slices.ContainsFunc(r.Reasons, func(why string) bool { return strings.HasPrefix(why, "The run was cut short") })
	for _, a := range r.Anomalies {
		switch {
		case a.Count == 0:
		case a.Allowed:
			s.findings = append(s.findings, fmt.Sprintf("%d %s (allowed)", a.Count, a.Kind))
		default:
			s.findings = append(s.findings, fmt.Sprintf("%d %s", a.Count, a.Kind))
			s.broken = append(s.broken, linearizability.Anomaly(a.Kind))
		}
	}
	return s
}

func sightingOfCases(c *result.Conformance) sighting {
	s := sighting{verdict: c.Verdict, reasons: c.Reasons}
	for _, one := range c.Cases {
		switch {
		case one.Status == result.CasePass:
		case one.Status == result.CaseFail && one.Failure != nil && one.Detail == "":
			s.findings = append(s.findings, fmt.Sprintf("%s is %s, and not %s", one.Failure.About, one.Failure.Got, one.Failure.Kafka))
			s.broken = append(s.broken, "")
		default:
			// The case was not tried, or the broker did not outlive it.
			s.verdict, s.reasons = result.Inconclusive, append(s.reasons, one.Detail)
		}
	}
	return s
}

func (s sighting) passed() bool { return s.verdict == result.Pass }

// shows reports whether the trial failed with this anomaly.
func (s sighting) shows(anomaly linearizability.Anomaly) bool {
	return s.showsAny() && slices.Contains(s.broken, anomaly)
}

func (s sighting) showsAny() bool {
	return s.verdict == result.Fail && !s.cutShort && len(s.broken) > 0
}

func (s sighting) String() string {
	text := strings.Join(append([]string{string(s.verdict)}, s.findings...), ", ")
	if !s.showsAny() && len(s.reasons) > 0 {
		text += ". " + strings.Join(s.reasons, " ")
	}
	return text
}
