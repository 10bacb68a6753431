package scenario

import (
	"fmt"
	"math"
	"time"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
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
	doubts = append(doubts, doubtsAboutFigures(r, s.Workload.MaxLag)...)
	r.Warnings = append(warningsAboutFigures(r, s.Workload.Linger), r.Warnings...)
	var unmet []string
	for _, e := range s.Expect {
		t := threshold(r, e)
		r.Thresholds = append(r.Thresholds, t)
		switch lag := statisticOf(r.Latency.GeneratorLag, e.Statistic); {
		case t.Met:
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
	rate, got := r.Load.Rate, r.Throughput.MessagesPerS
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
	if each := r.Throughput.ReceivedPerS / float64(r.Load.Subscriptions); each < got && apart(got, each) {
		warnings = append(warnings, fmt.Sprintf("Deliveries did not keep up: a subscription got %s of %s messages a second, so this throughput cannot be sustained end to end.",
			units.FormatCount(int64(each)), units.FormatCount(int64(got))))
	}
	if n := untimed(r); n > 0 {
		warnings = append(warnings, fmt.Sprintf("Messages that were due but never sent or never acknowledged: %s. They have no publish latency, so the true tail is worse than shown.",
			units.FormatCount(n)))
	}
	if lag := r.Latency.GeneratorLag.P99; r.Latency.Publish.Count > 0 && microseconds(lag) > noticeableLag && 2*lag > r.Latency.Publish.P99 {
		warnings = append(warnings, fmt.Sprintf("The generator's own lag, %v at p99, is a large part of the latency. The machine was short of CPU.", brief(microseconds(lag))))
	}
	return warnings
}

func untimed(r *result.Run) int64 {
	if r.Transactions != nil {
		return r.Messages.Unsent + r.Messages.Uncommitted
	}
	return r.Messages.Unsent + r.Messages.Failed + r.Messages.Unknown
}

// untimedInPhase leaves out, where the schedule tells, the messages of the warm-up.
func untimedInPhase(r *result.Run) int64 {
	if r.Load.Rate == 0 {
		return untimed(r)
	}
	const roundingError = 1e-3
	due := int64(math.Ceil(r.Load.Rate*r.DurationS - roundingError))
	return min(untimed(r), max(0, due-r.Latency.Publish.Count))
}

// beyond is the share of messages that may be slower than each statistic.
var beyond = map[string]float64{"p50": 0.5, "p90": 0.1, "p99": 0.01, "p999": 0.001, "p9999": 0.0001, "max": 0}

func statisticOf(l result.Latency, name string) time.Duration {
	return microseconds(map[string]int64{"p50": l.P50, "p90": l.P90, "p99": l.P99, "p999": l.P999, "p9999": l.P9999, "max": l.Max}[name])
}

// threshold ranks a message that never got through behind all that did.
func threshold(r *result.Run, e spec.Expectation) result.Threshold {
	t := result.Threshold{Name: e.Name}
	if e.Metric == "throughput" {
		t.Want = fmt.Sprintf("at least %s msg/s", units.FormatNumber(e.AtLeast))
		t.Got = fmt.Sprintf("%.1f msg/s", r.Throughput.MessagesPerS)
		t.Met = r.Throughput.MessagesPerS >= e.AtLeast
		return t
	}
	l, missing, what := r.Latency.Publish, untimedInPhase(r), "messages"
	if e.Metric == "end_to_end" {
		owed := (l.Count + missing) * int64(r.Load.Subscriptions)
		l, missing, what = r.Latency.EndToEnd, max(0, owed-r.Latency.EndToEnd.Count), "deliveries"
	}
	t.Want = fmt.Sprintf("at most %v", e.AtMost)
	// This many of the timed messages may still be slower.
	switch slower := beyond[e.Statistic]*float64(l.Count+missing) - float64(missing); {
	case l.Count == 0:
		t.Got = "no samples"
	case slower < 0:
		t.Got = fmt.Sprintf("%s %s that never got through", units.FormatCount(missing), what)
	default:
		got := statisticOf(l, e.Statistic)
		for _, p := range l.Curve {
			if missing > 0 && p.Percentile <= 100*(1-slower/float64(l.Count)) {
				got = max(got, microseconds(p.US))
			}
		}
		t.Got, t.Met = got.String(), got <= e.AtMost
	}
	return t
}

func metBarring(lag time.Duration, r *result.Run, e spec.Expectation) bool {
	e.AtMost += lag
	return threshold(r, e).Met
}

func microseconds(us int64) time.Duration { return time.Duration(us) * time.Microsecond }

func brief(d time.Duration) time.Duration { return d.Round(100 * time.Microsecond) }
