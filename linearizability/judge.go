package linearizability

import (
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// judge holds what was found against what was promised.
func (c *checker) judge() *Report {
	r := &Report{Verdict: Pass, Counts: c.ledger.counts(), Faults: inOrder(c.faults.spans)}
	r.Counts.Modelled, r.Counts.Processed = c.log.model.sampler.Checked, c.effects.processed
	c.txns.count(&r.Counts)
	for _, d := range definitions {
		t := c.found.tallies[d.anomaly]
		if !t.checked && t.count == 0 {
			continue
		}
		f := Finding{Anomaly: d.anomaly, Count: t.count, Excuse: c.excuse(d.anomaly), Faults: c.faults.near(t.examples), Visualization: t.picture}
		for i := range t.examples {
			f.Examples = append(f.Examples, c.found.example(&t.examples[i]))
		}
		r.Findings = append(r.Findings, f)
		if f.Count > 0 && f.Excuse == "" {
			r.Verdict = Fail
			r.Reasons = append(r.Reasons, c.breach(&f))
		}
	}
	doubts := c.doubts()
	for _, s := range []*sampler{&c.log.model.sampler, &c.offsets.sampler, &c.queues.sampler} {
		if s.Total > 0 {
			r.Coverage = append(r.Coverage, s.Coverage)
		}
		if s.timedOut {
			doubts = append(doubts, fmt.Sprintf("Porcupine did not decide a window of a %s within %v.", s.Model, s.timeout))
		}
	}
	if r.Verdict == Pass && len(doubts) > 0 {
		r.Verdict = Inconclusive
	}
	r.Reasons = append(r.Reasons, doubts...)
	return r
}

func (c *checker) breach(f *Finding) string {
	// What forbids it may be the settings' promise or the user's requirement.
	text := fmt.Sprintf("Found, and not allowed: %s %s.", units.FormatCount(f.Count), f.Anomaly)
	if cause, had := c.excusingCause(f.Anomaly); had {
		text += fmt.Sprintf(" These settings allow that after a %v, but no such fault can have caused %s of them.",
			cause, units.FormatCount(c.found.tallies[f.Anomaly].unexplained))
	}
	return text
}

func guaranteeAgainst(a Anomaly, p history.Promise) history.Guarantee {
	switch a {
	case Lost:
		return p.NoLoss
	case InconsistentOffset, Skipped:
		// A log that drops its tail hands the same offsets out again, behind
		// the backs of readers. Only a fault does that: fire and forget does not.
		return unwaived(p.NoLoss)
	case Rewound:
		return history.Guarantee{Waived: p.NoDuplicates.Waived}.Or(unwaived(p.NoLoss))
	case EndRegression:
		return unwaived(p.NoLoss).Or(p.FreshReads)
	case TornTransaction:
		return unwaived(p.NoLoss.Or(p.DurableOffsets)).Or(p.Atomicity)
	case PrecommittedRead, CircularRead, HangingTransaction:
		return p.Atomicity
	case Duplicate:
		return p.NoDuplicates
	case Reordered:
		return p.Order
	case OffsetRegression:
		return p.DurableOffsets.Or(p.FreshReads)
	case TwoOwners, ZombieCommit:
		// A coordinator that forgets its state counts generations and epochs over again.
		return unwaived(p.DurableOffsets)
	case LostProcessing:
		return p.NoLostProcessing
	case RepeatedProcessing:
		return p.NoRepeatedProcessing
	default:
		return history.Guarantee{}
	}
}

// unwaived is excused by the same faults as g, and by nothing else.
func unwaived(g history.Guarantee) history.Guarantee {
	g.Waived = false
	return g
}

func (c *checker) excuse(a Anomaly) string {
	if a == BrokenInvariant {
		for _, cause := range []Anomaly{LostProcessing, RepeatedProcessing, Lost, Duplicate} {
			if c.found.tallies[cause].count > 0 && c.excuse(cause) != "" {
				return fmt.Sprintf("It can follow from the %s anomalies, which these settings allow.", cause)
			}
		}
	}
	if c.guarantee(a).Waived {
		return "These settings never promised otherwise."
	}
	if cause, had := c.excusingCause(a); had && c.found.tallies[a].unexplained == 0 {
		return fmt.Sprintf("These settings allow it after a %v, and the run had one.", cause)
	}
	return ""
}

func (c *checker) guarantee(a Anomaly) history.Guarantee {
	g := guaranteeAgainst(a, c.history.Header.Promise)
	// Weak transactions excuse these only if transactions account for all of them.
	if t := c.found.tallies[a]; t.count > 0 && t.inTransactions == t.count {
		g = g.Or(c.history.Header.Promise.Atomicity)
	}
	return g
}

// excusingCause returns a cause that the run had, and after which the promise allows an anomaly.
func (c *checker) excusingCause(a Anomaly) (cause history.Cause, had bool) {
	g := c.guarantee(a)
	for _, cause := range g.Unless {
		if c.faults.excuses(cause, g.Copies) {
			return cause, true
		}
	}
	return 0, false
}

// doubts lists what keeps a history without anomalies from passing.
func (c *checker) doubts() []string {
	var doubts []string
	l := c.ledger
	switch {
	case l.acked.size == 0:
		doubts = append(doubts, "No message was acknowledged, so there was nothing to check.")
	case l.noneCommitted():
		doubts = append(doubts, "No transaction committed, so there was nothing to check.")
	}
	readers := l.readers()
	if len(readers) == 0 {
		doubts = append(doubts, "Nothing read the messages, so nothing is known of them.")
	} else if l.acked.size > 0 && c.effects.processed == 0 && !slices.ContainsFunc(readers, func(v view) bool { return v.reads > 0 }) {
		doubts = append(doubts, "No message arrived anywhere, so nothing is known of their delivery.")
	}
	for i := range readers {
		switch v := &readers[i]; {
		case v.caughtUp:
		case v.Sharing == history.Service:
			doubts = append(doubts, c.found.say("The end of its work was not reached by %v.", v.id))
		default:
			doubts = append(doubts, c.found.say("The end of the log was not reached by %v; acknowledged messages that it did not see: %s.",
				v.id, units.FormatCount(l.countAbsent(v))))
		}
	}
	return doubts
}

func (l *ledger) noneCommitted() bool {
	for range l.acked.without(&l.uncommitted) {
		return false
	}
	return true
}
