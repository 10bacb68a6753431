package linearizability

import (
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// judge holds what was found against what was promised.
func judge(promise history.Promise, ledger *ledger, log *logCheck, found *findings) *Report {
	r := &Report{Verdict: Pass, Counts: ledger.counts()}
	r.Counts.Modelled = log.model.modelled
	for _, a := range anomalies {
		if a == NotLinearizable && log.model.swept == 0 {
			continue
		}
		f := Finding{Anomaly: a, Count: found.tallies[a].count, Examples: found.examples(a)}
		f.Excuse = excuse(guaranteeAgainst(a, promise), ledger.faults)
		r.Findings = append(r.Findings, f)
		if f.Count > 0 && f.Excuse == "" {
			r.Verdict = Fail
			r.Reasons = append(r.Reasons, fmt.Sprintf("The promise was broken: %s %s.", units.FormatCount(f.Count), a))
		}
	}
	doubts := doubts(ledger, log)
	if r.Verdict == Pass && len(doubts) > 0 {
		r.Verdict = Inconclusive
	}
	r.Reasons = append(r.Reasons, doubts...)
	return r
}

func guaranteeAgainst(a Anomaly, p history.Promise) history.Guarantee {
	switch a {
	case Lost:
		return p.NoLoss
	case InconsistentOffset, Skipped:
		// A log that drops its tail hands the same offsets out again, behind
		// the backs of readers. Only a fault does that: fire and forget does not.
		return history.Guarantee{Unless: p.NoLoss.Unless}
	case Duplicate:
		return p.NoDuplicates
	case Reordered:
		return p.Order
	default:
		return history.Guarantee{}
	}
}

func excuse(g history.Guarantee, faults []history.Cause) string {
	if g.Waived {
		return "These settings never promised otherwise."
	}
	for _, cause := range g.Unless {
		if slices.Contains(faults, cause) {
			return fmt.Sprintf("These settings allow it after a %v, and the run had one.", cause)
		}
	}
	return ""
}

// doubts lists what keeps a history without anomalies from passing.
func doubts(ledger *ledger, log *logCheck) []string {
	var doubts []string
	if ledger.acked.size == 0 {
		doubts = append(doubts, "No message was acknowledged, so there was nothing to check.")
	}
	for i := range ledger.views {
		if v := &ledger.views[i]; !v.caughtUp {
			doubts = append(doubts, fmt.Sprintf("The end of the log was not reached by %v; acknowledged messages that it did not see: %s.",
				history.View(i), units.FormatCount(ledger.unseen(v))))
		}
	}
	if log.model.timedOut {
		doubts = append(doubts, fmt.Sprintf("Porcupine did not decide a window of the log within %v.", log.options.porcupineTimeout))
	}
	return doubts
}
