package scenario

import (
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/internal/result"
)

func TestDecide(t *testing.T) {
	s := spec.Scenario{
		Workload: spec.Workload{MaxLag: 50 * time.Millisecond, Linger: 500 * time.Millisecond},
		Expect: []spec.Expectation{
			{Name: "end_to_end_p99", AtMost: time.Second},
			{Name: "publish_p999", AtMost: time.Second},
			{Name: "throughput", AtLeast: 50},
		},
	}
	for _, c := range []struct {
		name   string
		edit   func(*result.Run)
		doubts []string
		want   result.Verdict
		// said must be among the reasons or warnings.
		said string
	}{
		{"all is well", func(*result.Run) {}, nil, result.Pass, ""},
		{"too slow", func(r *result.Run) { r.Latency.EndToEnd.P99 = 1_000_001 }, nil, result.Fail, "end_to_end_p99 of at most 1s"},
		{"too few", func(r *result.Run) { r.Throughput.MessagesPerS = 49 }, nil, result.Fail, "throughput of at least 50"},
		{"the tail never got through", func(r *result.Run) { r.Messages.Unsent, r.Latency.Publish.Count = 20, 980 }, nil, result.Fail, "20 messages that never"},
		{"a few never got through", func(r *result.Run) { r.Messages.Unknown, r.Latency.Publish.Count = 1, 999 }, nil, result.Pass, "never acknowledged: 1"},
		{"only the warm-up had errors", func(r *result.Run) { r.Messages.Unknown = 100 }, nil, result.Pass, "never acknowledged: 100"},
		{"the tail was never delivered", func(r *result.Run) { r.Latency.EndToEnd.Count = 1950 }, nil, result.Fail, "50 deliveries that never"},
		{"the undelivered push the slow into p99", func(r *result.Run) {
			r.Latency.EndToEnd.Count, r.Latency.EndToEnd.Curve = 1985, []result.Point{{Percentile: 99.5, US: 2e6}, {Percentile: 99.9, US: 3e6}}
		}, nil, result.Fail, "and got 2s"},
		{"the rate is not held", func(r *result.Run) { r.Throughput.MessagesPerS = 90 }, nil, result.Pass, "rate was not held"},
		{"deliveries fall behind", func(r *result.Run) { r.Throughput.ReceivedPerS = 100 }, nil, result.Pass, "got 50 of 100"},
		{"the last messages linger", func(r *result.Run) { r.Throughput.MessagesPerS = 95 }, nil, result.Pass, ""},
		{"the warm-up spills over", func(r *result.Run) { r.Throughput.MessagesPerS = 125 }, nil, result.Pass, "warm-up left a backlog"},
		{"the checker has doubts and a threshold is missed", func(r *result.Run) {
			r.Verdict, r.Reasons, r.Throughput.MessagesPerS = result.Inconclusive, []string{"Not reached."}, 49
		}, nil, result.Inconclusive, "Not reached"},
		{"allowed loss takes most messages", func(r *result.Run) { r.Messages.ReadBack = 499 }, nil, result.Inconclusive, "never reached the log"},
		{"a pause of the generator misses a far threshold", func(r *result.Run) {
			r.Latency.GeneratorLag.P999, r.Latency.Publish.P999 = 15e5, 16e5
		}, nil, result.Inconclusive, "own lag there was 1.5s"},
		{"a pause of the generator explains too little", func(r *result.Run) {
			r.Latency.GeneratorLag.P999, r.Latency.Publish.P999 = 5e5, 16e5
		}, nil, result.Fail, "publish_p999"},
		{"the generator lags", func(r *result.Run) { r.Latency.GeneratorLag.P99 = 60_000 }, nil, result.Inconclusive, "fell behind"},
		{"a lagging generator misses a threshold", func(r *result.Run) {
			r.Latency.GeneratorLag.P99, r.Latency.EndToEnd.P99 = 2e6, 2e6
		}, nil, result.Inconclusive, "fell behind"},
		{"too little traffic", func(r *result.Run) { r.Latency.Publish.Count = 9 }, nil, result.Inconclusive, "too little traffic"},
		{"most sends fail", func(r *result.Run) { r.Messages.Failed = 1001 }, nil, result.Inconclusive, "Most sends"},
		{"cut short", func(*result.Run) {}, []string{"Cut short."}, result.Inconclusive, "Cut short"},
		{"cut short after a loss", func(r *result.Run) { r.Verdict = result.Fail }, []string{"Cut short."}, result.Fail, "Cut short"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := &result.Run{
				Verdict: result.Pass, DurationS: 10, Load: result.Workload{Rate: 100, Subscriptions: 2}, Throughput: result.Throughput{MessagesPerS: 100, ReceivedPerS: 200},
				Messages: result.Messages{Sent: 1000, Acked: 1000, ReadBack: 1000},
				Latency:  result.Latencies{Publish: result.Latency{Count: 1000, P99: 1000}, EndToEnd: result.Latency{Count: 2000, P99: 1000}},
			}
			c.edit(r)
			decide(r, s, c.doubts)
			said := append(r.Reasons, r.Warnings...) //nolint:gocritic // The run is not used again.
			if r.Verdict != c.want || (c.said == "" && len(said) > 0) || (c.said != "" && !hasSentence(said, c.said)) {
				t.Errorf("got %s with %q, want %s with %q", r.Verdict, said, c.want, c.said)
			}
		})
	}
}
