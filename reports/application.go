package reports

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

// applicationHeadline is empty where the broker is to blame, or there is no application.
func (r run) applicationHeadline() string {
	a := r.Application
	if a == nil {
		return ""
	}
	broken := func(kind string) bool {
		return slices.ContainsFunc(r.Checks(), func(c check) bool { return c.Kind == kind && c.Broken() })
	}
	switch {
	case r.Verdict == result.Inconclusive:
		return "This run cannot say whether the application kept its claim."
	case r.Verdict == result.Pass:
		return "The application kept its claim of " + a.Claims + " delivery."
	case slices.ContainsFunc(r.Checks(), func(c check) bool { return c.Broken() && !c.ofProcessing() && c.Kind != "reordered" }):
		return ""
	case broken("lost-processing"):
		return "The application lost messages: " + format.Counted(a.Unanswered, "input") + " gave no output."
	case broken("repeated-processing"):
		return "The application repeated itself: " + format.Counted(a.Repeated, "input") + " gave several outputs."
	case broken("reordered"):
		return "Messages of one key came out of order."
	case len(a.Exits) > 0 && !slices.ContainsFunc(r.Thresholds, func(t result.Threshold) bool { return !t.Met }):
		return "The application exited."
	}
	return ""
}

// ApplicationSentences answer what its user came to ask.
func (r run) ApplicationSentences() []string {
	a := r.Application
	sentences := []string{
		fmt.Sprintf("%s, as %s, from %s to %s.", a.Command, format.Counted(a.Instances, "instance"), a.Input, a.Output),
		fmt.Sprintf("Of %s, %s gave no output and %s gave several.", format.Counted(r.Messages.Acked, "acknowledged input"), format.Count(a.Unanswered), format.Count(a.Repeated)),
	}
	if a.Unanswered+a.Repeated > 0 {
		sentences[1] += " Their ids are in inputs.csv."
	}
	i := slices.IndexFunc(r.Anomalies, func(found result.Anomaly) bool { return found.Kind == "reordered" })
	switch {
	case a.Keys == 0 || i < 0:
		return append(sentences, "Order per key was not checked.")
	case r.Anomalies[i].Count > 0:
		return append(sentences, "Order per key did not hold: "+format.Counted(r.Anomalies[i].Count, "message")+" came late.")
	case a.ScatteredKeys > 0:
		return append(sentences, "Order per key held within each partition of the output.")
	default:
		return append(sentences, "Order per key held.")
	}
}

// logRow is a line of an instance's, or something that befell the run.
type logRow struct {
	at        float64
	Who, Text string
	Stands    bool
}

func (row logRow) Time() string { return fmt.Sprintf("%.3f s", row.at) }

// LogRows puts the faults among the application's lines.
func (r run) LogRows() (rows []logRow) {
	for _, f := range r.Faults {
		if !timed(f) {
			continue
		}
		if rows = append(rows, logRow{f.StartS, "fault", f.Text, true}); f.Scheduled != nil {
			rows = append(rows, logRow{f.EndS, "healed", f.Text + ": " + f.Scheduled.Evidence, true})
		}
	}
	for _, exit := range r.Application.Exits {
		rows = append(rows, logRow{exit.AtS, "exit", exit.Text, true})
	}
	for _, line := range r.Application.Log {
		rows = append(rows, logRow{line.AtS, fmt.Sprintf("instance %d", line.Instance), line.Text, false})
	}
	slices.SortStableFunc(rows, func(a, b logRow) int { return cmp.Compare(a.at, b.at) })
	return rows
}

// LogNote says how much of the logs the rows hold.
func (r run) LogNote() string {
	if a := r.Application; int64(len(a.Log)) < a.LogLines {
		return fmt.Sprintf("%s of %s: those after each fault, and at both ends of the run. The rest are in logs/.", format.Count(int64(len(a.Log))), format.Counted(a.LogLines, "line"))
	}
	return "The instances wrote " + format.Counted(r.Application.LogLines, "line") + ". Times count from the start of the load."
}
