package scenario

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/internal/figure"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
)

const (
	// minMeasured is the least traffic that a verdict can rest on.
	minMeasured = 10
	// A rate is held if throughput is within rateTolerance of it, or if the gap
	// is no more than may be lingering or in flight at an end of the phase.
	rateTolerance = 0.01
	inFlightS     = 0.25
	// noticeableLag is where the generator's lag, if it is also half of the latency, gets a warning.
	noticeableLag = 2 * time.Millisecond
)

// decide completes the verdict of a run that so far holds the checker's. Doubts
// about a run cannot undo a broken promise, but they do void its figures, so a
// threshold fails only a run that has none.
func decide(r *result.Run, s spec.Scenario, doubts []string) {
	doubts = slices.Concat(doubts, doubtsAboutFigures(r, s.Workload.MaxLag), doubtsAsGuest(r, s))
	r.Warnings = slices.Concat(warningsAsGuest(r), warningsAboutFigures(r, s.Workload.Linger), r.Warnings)
	var unmet []string
	for _, e := range s.Expect {
		t := threshold(r, e)
		r.Thresholds = append(r.Thresholds, t)
		switch lag := microseconds(figure.Lag(r, e.Name)); {
		case t.Met:
		case t.Unknown:
			doubts = append(doubts, fmt.Sprintf("Expected %s of %s, but the run cannot tell: it got %s.", t.Name, t.Want, t.Got))
		case r.Throttling != nil || heldByCeiling(r):
			doubts = append(doubts, fmt.Sprintf("Expected %s of %s, and got %s, but a quota or a ceiling held the load back.", t.Name, t.Want, t.Got))
		case lag > s.Workload.MaxLag && metBarring(lag, r, e):
			// A short pause of the generator hides from its p99, but not from a threshold further out.
			doubts = append(doubts, fmt.Sprintf("Expected %s of %s, and got %s, but the generator's own lag there was %v. Give it a quieter machine.",
				t.Name, t.Want, t.Got, brief(lag)))
		default:
			unmet = append(unmet, fmt.Sprintf("Expected %s of %s, and got %s.", t.Name, t.Want, t.Got))
		}
	}
	switch {
	case r.Verdict == result.Fail:
		r.Reasons = append(r.Reasons, doubts...)
	case len(doubts) > 0 || r.Verdict == result.Inconclusive:
		r.Verdict, r.Reasons = result.Inconclusive, append(doubts, r.Reasons...)
	case len(unmet) > 0:
		r.Verdict, r.Reasons = result.Fail, append(unmet, r.Reasons...)
	}
	compare(r, s.Outcome)
	if len(s.RandomFaults) > 0 && r.Verdict != result.Pass {
		r.Reasons = append(r.Reasons, fmt.Sprintf("The faults were dealt from seed %d. To replay them, run the %s in this run's folder, or pass --seed %[1]d.", s.Seed, scenarioFile))
	}
}

func doubtsAboutFigures(r *result.Run, maxLag time.Duration) (doubts []string) {
	if n := r.Latency.Publish.Count; n < minMeasured {
		doubts = append(doubts, fmt.Sprintf("There was too little traffic: %d of the measured phase's messages were acknowledged, and %d are needed.", n, minMeasured))
	}
	if m := r.Messages; m.Acked < m.Failed+m.Unknown {
		doubts = append(doubts, fmt.Sprintf("Most sends were not acknowledged: %s of %s.", units.FormatCount(m.Sent-m.Acked), units.FormatCount(m.Sent)))
	}
	// Where loss is allowed, a broker that kept nothing would pass, and be the fastest.
	owed := r.Messages.Acked
	if r.Transactions != nil {
		// The messages of an aborted transaction were acknowledged too.
		owed = r.Latency.Publish.Count
	}
	if m := r.Messages; r.Load.NoReadBack {
		doubts = append(doubts, doubtsAboutDeliveries(r)...)
	} else if r.Verdict == result.Pass && 2*m.ReadBack < owed {
		doubts = append(doubts, fmt.Sprintf("Most messages never reached the log, so there was too little to verify: %s of %s were read back.",
			units.FormatCount(m.ReadBack), units.FormatCount(owed)))
	}
	if lag := microseconds(r.Latency.GeneratorLag.P99); lag > maxLag {
		doubts = append(doubts, fmt.Sprintf(
			"The generator fell behind by its own fault: its lag was %v at p99, and workload.max_lag is %v. Lower the rate, or give it a quieter machine.",
			brief(lag), maxLag))
	}
	return doubts
}

func warningsAboutFigures(r *result.Run, linger time.Duration) (warnings []string) {
	rate, got := r.OfferedRate(), r.Throughput.MessagesPerS
	apart := func(want, got float64) bool {
		gap := math.Abs(want - got)
		return gap > want*rateTolerance && gap*r.DurationS > max(minMeasured, want*(inFlightS+linger.Seconds()))
	}
	switch {
	case rate == 0 || !apart(rate, got):
	case got < rate:
		warnings = append(warnings, fmt.Sprintf("The rate was not held: %s of %s messages a second were acknowledged, so the latency is that of a growing queue.",
			units.FormatCount(int64(got)), units.FormatCount(int64(rate))))
	default:
		warnings = append(warnings, "The warm-up left a backlog, which raised both the throughput and the latency of the measured phase. Lengthen the warm-up.")
	}
	if each := r.Throughput.ReceivedPerS / float64(r.Load.Subscriptions); r.Load.Subscriptions > 0 && each < got && apart(got, each) {
		warnings = append(warnings, fmt.Sprintf("Deliveries did not keep up: a subscription got %s of %s messages a second, so this throughput cannot be sustained end to end.",
			units.FormatCount(int64(each)), units.FormatCount(int64(got))))
	}
	if n := figure.Untimed(r); n > 0 {
		warnings = append(warnings, fmt.Sprintf("Messages that were due but never sent or never acknowledged: %s. They have no publish latency, so the true tail is worse than shown.",
			units.FormatCount(n)))
	}
	if lag := r.Latency.GeneratorLag.P99; r.Latency.Publish.Count > 0 && microseconds(lag) > noticeableLag && 2*lag > r.Latency.Publish.P99 {
		warnings = append(warnings, fmt.Sprintf("The generator's own lag, %v at p99, is a large part of the latency. The machine was short of CPU.", brief(microseconds(lag))))
	}
	return warnings
}

func microseconds(us int64) time.Duration { return time.Duration(us) * time.Microsecond }

func brief(d time.Duration) time.Duration { return d.Round(100 * time.Microsecond) }
