package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability"
)

const anomaliesThreshold = "anomalies"

// compare holds a decided run against what its scenario says that it will find.
//
// It never improves a verdict. An anomaly that was to show and did not is no
// fault of the broker's: the run failed to provoke it, and is inconclusive.
func compare(r *result.Run, want spec.Outcome) {
	var unexpected, absent []string
	if want.Listed() {
		unexpected, absent = compareAnomalies(r, want)
	}
	if want.Verdict == string(result.Fail) && r.Verdict == result.Pass {
		absent = append(absent, "Expected the run to fail, and it broke no promise.")
	}
	switch {
	case r.Verdict != result.Pass:
	case len(unexpected) > 0:
		r.Verdict, r.Reasons = result.Fail, slices.Concat(unexpected, absent)
	case len(absent) > 0:
		r.Verdict, r.Reasons = result.Inconclusive, absent
	}
	if want.Verdict != "" {
		r.Thresholds = append(r.Thresholds, result.Threshold{Name: "verdict", Want: want.Verdict, Got: string(r.Verdict), Met: want.Verdict == string(r.Verdict)})
	}
}

// compareAnomalies adds its threshold to the run, and returns sentences.
func compareAnomalies(r *result.Run, want spec.Outcome) (unexpected, absent []string) {
	var wanted, got []string
	shown := map[linearizability.Anomaly]bool{}
	for _, a := range r.Anomalies {
		if a.Count == 0 {
			continue
		}
		kind, count := linearizability.Anomaly(a.Kind), units.FormatCount(a.Count)
		shown[kind], got = true, append(got, count+" "+a.Kind)
		if !slices.Contains(want.Anomalies, kind) && !slices.Contains(want.Tolerated, kind) {
			unexpected = append(unexpected, fmt.Sprintf(
				"Expected no %s anomaly, and got %s. The promise allows it; list it under expect.tolerated to accept it.", kind, count))
		}
	}
	for _, kind := range want.Anomalies {
		if wanted = append(wanted, string(kind)); !shown[kind] {
			absent = append(absent, fmt.Sprintf("Expected the anomaly %s, and the run did not provoke it.", kind))
		}
	}
	t := result.Threshold{
		Name: anomaliesThreshold, Want: cmp.Or(strings.Join(wanted, ", "), "none"), Got: cmp.Or(strings.Join(got, ", "), "none"),
		Met: len(unexpected)+len(absent) == 0,
	}
	if len(want.Tolerated) > 0 {
		t.Want += ", bar the tolerated"
	}
	r.Thresholds = append(r.Thresholds, t)
	return unexpected, absent
}

func outcomeOf(dir string, r *result.Run, want spec.Outcome) Outcome {
	unmet := slices.ContainsFunc(r.Thresholds, func(t result.Threshold) bool { return t.Name == anomaliesThreshold && !t.Met })
	o := Outcome{
		Dir: dir, Verdict: linearizability.Verdict(r.Verdict), Reasons: r.Reasons, Anomalies: map[linearizability.Anomaly]int64{},
		AsExpected: string(r.Verdict) == cmp.Or(want.Verdict, string(result.Pass)) && !unmet,
	}
	for _, a := range r.Anomalies {
		if a.Count > 0 {
			o.Anomalies[linearizability.Anomaly(a.Kind)] = a.Count
		}
	}
	return o
}
