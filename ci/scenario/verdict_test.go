package scenario

import (
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/internal/result"
)

func TestDecide(t *testing.T) {
	s := spec.Scenario{
		Workload: spec.Workload{MaxLag: 50 * time.Millisecond},
		Expect: []spec.Expectation{
			{Name: "end_to_end_p99", Metric: "end_to_end", Statistic: "p99", AtMost: time.Second},
			{Name: "throughput", Metric: "throughput", AtLeast: 50},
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
		{"the tail never got through", func(r *result.Run) { r.Messages.Unsent = 20 }, nil, result.Fail, "never got through"},
		{"a few never got through", func(r *result.Run) { r.Messages.Unknown = 2 }, nil, result.Pass, "never acknowledged: 2"},
		{"the rate is not held", func(r *result.Run) { r.Throughput.MessagesPerS = 90 }, nil, result.Pass, "rate was not held"},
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
			latency := result.Latency{Count: 1000, P99: 1000}
			r := &result.Run{
				Verdict: result.Pass, DurationS: 10, Load: result.Workload{Rate: 100}, Throughput: result.Throughput{MessagesPerS: 100},
				Messages: result.Messages{Sent: 1000, Acked: 1000}, Latency: result.Latencies{Publish: latency, EndToEnd: latency},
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
