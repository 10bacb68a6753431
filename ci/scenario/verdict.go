package scenario

import (
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
)

const (
	// minMeasured is the least traffic that a verdict can rest on.
	minMeasured = 10
	// A rate is held if throughput is within rateTolerance of it, or if the
	// shortfall is no more than may be in flight when the phase ends.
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
	r.Warnings = append(warningsAboutFigures(r), r.Warnings...)
	var unmet []string
	for _, e := range s.Expect {
		t := threshold(r, e)
		r.Thresholds = append(r.Thresholds, t)
		if !t.Met {
			unmet = append(unmet, fmt.Sprintf("Expected %s of %s, and got %s.", t.Name, t.Want, t.Got))
		}
	}
	switch {
	case r.Verdict == result.Fail:
		r.Reasons = append(r.Reasons, doubts...)
	case len(doubts) > 0:
		r.Verdict, r.Reasons = result.Inconclusive, append(doubts, r.Reasons...)
	case len(unmet) > 0:
		r.Verdict, r.Reasons = result.Fail, append(unmet, r.Reasons...)
	}
}

func doubtsAboutFigures(r *result.Run, maxLag time.Duration) (doubts []string) {
	if n := r.Latency.Publish.Count; n < minMeasured {
		doubts = append(doubts, fmt.Sprintf("There was too little traffic: %d of the measured phase's messages were acknowledged, and %d are needed.", n, minMeasured))
	}
	if m := r.Messages; m.Acked < m.Failed+m.Unknown {
		doubts = append(doubts, fmt.Sprintf("Most sends were not acknowledged: %s of %s.", units.FormatCount(m.Sent-m.Acked), units.FormatCount(m.Sent)))
	}
	if lag := microseconds(r.Latency.GeneratorLag.P99); lag > maxLag {
		doubts = append(doubts, fmt.Sprintf(
			"The generator fell behind by its own fault: its lag was %v at p99, and workload.max_lag is %v. Lower the rate, or give it a quieter machine.",
			brief(lag), maxLag))
	}
	return doubts
}

func warningsAboutFigures(r *result.Run) (warnings []string) {
	shortfall := r.Load.Rate - r.Throughput.MessagesPerS
	if shortfall > r.Load.Rate*rateTolerance && shortfall*r.DurationS > max(minMeasured, r.Load.Rate*inFlightS) {
		warnings = append(warnings, fmt.Sprintf("The rate was not held: %s of %s messages a second were acknowledged, so the latency is that of a growing queue.",
			units.FormatCount(int64(r.Throughput.MessagesPerS)), units.FormatCount(int64(r.Load.Rate))))
	}
	if n := untimed(r); n > 0 {
		warnings = append(warnings, fmt.Sprintf("Messages that were due but never sent or never acknowledged: %s. They have no publish latency, so the true tail is worse than shown.",
			units.FormatCount(n)))
	}
	if lag := r.Latency.GeneratorLag.P99; microseconds(lag) > noticeableLag && 2*lag > r.Latency.Publish.P99 {
		warnings = append(warnings, fmt.Sprintf("The generator's own lag, %v at p99, is a large part of the latency. The machine was short of CPU.", brief(microseconds(lag))))
	}
	return warnings
}

func untimed(r *result.Run) int64 { return r.Messages.Unsent + r.Messages.Failed + r.Messages.Unknown }

func threshold(r *result.Run, e spec.Expectation) result.Threshold {
	t := result.Threshold{Name: e.Name}
	if e.Metric == "throughput" {
		t.Want = fmt.Sprintf("at least %s msg/s", units.FormatNumber(e.AtLeast))
		t.Got = fmt.Sprintf("%.1f msg/s", r.Throughput.MessagesPerS)
		t.Met = r.Throughput.MessagesPerS >= e.AtLeast
		return t
	}
	l := r.Latency.Publish
	if e.Metric == "end_to_end" {
		l = r.Latency.EndToEnd
	}
	statistic := map[string]struct {
		us int64
		// beyond is the share of messages that may be slower.
		beyond float64
	}{
		"p50": {l.P50, 0.5}, "p90": {l.P90, 0.1}, "p99": {l.P99, 0.01}, "p999": {l.P999, 0.001}, "p9999": {l.P9999, 0.0001}, "max": {l.Max, 0},
	}[e.Statistic]
	t.Want = fmt.Sprintf("at most %v", e.AtMost)
	switch missing := untimed(r); {
	case l.Count == 0:
		t.Got = "no samples"
	case float64(missing) > statistic.beyond*float64(l.Count+missing):
		// The percentile falls among the messages that never got through.
		t.Got = fmt.Sprintf("%s messages that never got through", units.FormatCount(missing))
	default:
		t.Got, t.Met = microseconds(statistic.us).String(), microseconds(statistic.us) <= e.AtMost
	}
	return t
}

func microseconds(us int64) time.Duration { return time.Duration(us) * time.Microsecond }

func brief(d time.Duration) time.Duration { return d.Round(100 * time.Microsecond) }
