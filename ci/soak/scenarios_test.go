package main

import (
	"slices"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
)

func TestOnlyARunThatGivesWhatItStatesCounts(t *testing.T) {
	stated := func(met bool) []result.Threshold {
		return []result.Threshold{{Name: "anomalies", Met: met}, {Name: "verdict", Met: true}}
	}
	lost := []result.Anomaly{{Kind: "lost", Count: 1, Allowed: true}}
	for name, c := range map[string]struct {
		run    result.Run
		exit   int
		counts bool
	}{
		"as stated":              {result.Run{Verdict: result.Pass, Anomalies: lost, Thresholds: stated(true)}, 0, true},
		"a stated failure":       {result.Run{Verdict: result.Fail, Thresholds: stated(true)}, 1, true},
		"a plain pass":           {result.Run{Verdict: result.Pass}, 0, true},
		"other anomalies":        {result.Run{Verdict: result.Fail, Thresholds: stated(false)}, 1, false},
		"an anomaly, not stated": {result.Run{Verdict: result.Pass, Anomalies: lost}, 0, false},
		"inconclusive":           {result.Run{Verdict: result.Inconclusive}, 4, false},
		"the wrong exit code":    {result.Run{Verdict: result.Pass}, 3, false},
	} {
		if _, err := judgeTrial(&c.run, c.exit); (err == nil) != c.counts {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEveryExperimentIsSoakedByDefault(t *testing.T) {
	names, err := trials{}.names()
	if err != nil || !slices.Contains(names, "random-faults") || !slices.Contains(names, "bank") || slices.Contains(names, "flat-out") {
		t.Errorf("got %q and %v", names, err)
	}
}
