package capacity

import (
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
)

func backlog(r *result.Run, sizes ...int64) {
	r.Timeline = nil
	for i, size := range sizes {
		r.Timeline = append(r.Timeline, result.Interval{EndS: 0.25*float64(i+1) + 0.001, Waiting: size / 2, LargestBacklog: size / 2})
	}
}

func tooSlow(r *result.Run) {
	r.Verdict, r.Latency.EndToEnd.P99, r.Thresholds = result.Fail, 300_000, []result.Threshold{{Name: "end_to_end_p99", Got: "300ms"}}
}

func TestJudge(t *testing.T) {
	for _, c := range []struct {
		name  string
		edit  func(*result.Run)
		limit result.Limit
		why   string
	}{
		{"all is well", func(*result.Run) {}, "", ""},
		{"a standing backlog", func(r *result.Run) { backlog(r, 900, 900, 950, 900, 920, 900, 940, 910) }, "", ""},
		{"a stall at the end", func(r *result.Run) { backlog(r, 10, 10, 10, 10, 10, 10, 10, 5000) }, "", ""},
		{"a backlog that grows by 4%", func(r *result.Run) { backlog(r, 100, 200, 300, 400, 500, 600, 700, 800, 0) }, result.TargetLimit, "backlog grew by 400"},
		{"too slow", tooSlow, result.TargetLimit, "end_to_end_p99 was 300ms"},
		{"too slow through the generator's lag", func(r *result.Run) { tooSlow(r); r.Latency.GeneratorLag.P99 = 200_000 }, result.GeneratorLimit, "300ms"},
		{"too slow on a full machine", func(r *result.Run) { tooSlow(r); r.Usage = &result.Usage{Busy: new(0.8), Steal: new(0.15)} }, result.MachineLimit, "300ms"},
		{"the generator fell behind", func(r *result.Run) {
			r.Verdict, r.Reasons = result.Inconclusive, []string{"The generator fell behind by its own fault."}
		}, result.GeneratorLimit, "fell behind"},
		{"the disk filled", func(r *result.Run) { r.Verdict, r.Reasons = result.Inconclusive, []string{"The disk was full."} }, result.UnknownLimit, "disk"},
	} {
		r := &result.Run{
			Verdict: result.Pass, WarmupS: 0.5, DurationS: 1.5, Load: result.Workload{Rate: 10_000, Subscriptions: 1},
			Throughput: result.Throughput{MessagesPerS: 10_000, ReceivedPerS: 10_000},
			Latency:    result.Latencies{Publish: result.Latency{Count: 15_000}, EndToEnd: result.Latency{Count: 15_000, P99: 5000}},
		}
		c.edit(r)
		if a, limit, why := judge(r); a.held != (c.limit == "") || limit != c.limit || !strings.Contains(why, c.why) || brokePromise(r) {
			t.Errorf("%s: got %+v, %q, %q", c.name, a, limit, why)
		}
	}
}

func TestALossIsNotJustARateThatMissed(t *testing.T) {
	r := &result.Run{Anomalies: []result.Anomaly{{Kind: "lost", Count: 1}}}
	if tooSlow(r); !brokePromise(r) {
		t.Error("a run that was slow and lost a message was taken for slow")
	}
}

func TestOnlyTheTargetsOwnLimitFails(t *testing.T) {
	for _, c := range []struct {
		rate, missed, wanted float64
		limit                result.Limit
		want                 result.Verdict
		warning              string
	}{
		{1000, 1040, 0, result.TargetLimit, result.Pass, ""},
		{1000, 1040, 0, result.GeneratorLimit, result.Pass, "generator was the limit"},
		{1000, 0, 0, "", result.Pass, "highest rate allowed"},
		{1000, 1040, 2000, result.TargetLimit, result.Fail, ""},
		{1000, 1040, 1020, result.TargetLimit, result.Inconclusive, ""},
		{1000, 1040, 2000, result.MachineLimit, result.Inconclusive, "no CPU to spare"},
		{0, 25, 0, result.TargetLimit, result.Fail, ""},
		{0, 25, 0, result.GeneratorLimit, result.Inconclusive, "generator was the limit"},
	} {
		s := &result.Study{Capacity: &result.Capacity{Rate: c.rate, MissedRate: c.missed, Trials: []result.Trial{{Rate: c.missed, Limit: c.limit}}}}
		conclude(s, c.wanted)
		if warnings := strings.Join(s.Warnings, " "); s.Verdict != c.want || !strings.Contains(warnings, c.warning) || (warnings == "") != (c.warning == "") {
			t.Errorf("%+v: got %s with %q", c, s.Verdict, warnings)
		}
	}
}
