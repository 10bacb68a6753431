package main

import (
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
)

func TestASeedFailsOnAnyAnomalyButThoseOfItsMode(t *testing.T) {
	const atMostOnce, atLeastOnce, exactlyOnce = 3, 4, 5
	for _, c := range []struct {
		seed    uint64
		verdict result.Verdict
		anomaly string
		want    seedTally
	}{
		{atMostOnce, result.Pass, "lost-processing", seedTally{passed: 1}},
		{atMostOnce, result.Pass, "repeated-processing", seedTally{failed: 1}},
		{atLeastOnce, result.Pass, "repeated-processing", seedTally{passed: 1}},
		{atLeastOnce, result.Pass, "lost", seedTally{failed: 1}},
		{atLeastOnce, result.Inconclusive, "lost", seedTally{failed: 1}},
		{atLeastOnce, result.Inconclusive, "end-regression", seedTally{inconclusive: 1}},
		{atLeastOnce, result.Fail, "end-regression", seedTally{failed: 1}},
		{exactlyOnce, result.Pass, "repeated-processing", seedTally{failed: 1}},
	} {
		r := &result.Run{Verdict: c.verdict, Anomalies: []result.Anomaly{{Kind: c.anomaly, Count: 1, Allowed: true}, {Kind: "corrupt"}}}
		if got := tallyOf(r, modeOf(c.seed)); got != c.want {
			t.Errorf("%s, %s with %s: got %v, want %v", modeOf(c.seed).name, c.verdict, c.anomaly, got, c.want)
		}
	}
}

func TestASoakAllowsNoFailureAndFewInconclusiveRuns(t *testing.T) {
	for tally, passes := range map[seedTally]bool{
		{passed: 19, inconclusive: 1}: true,
		{passed: 18, inconclusive: 1}: false,
		{passed: 999, failed: 1}:      false,
	} {
		if err := tally.judge(); (err == nil) != passes {
			t.Errorf("%v: %v", tally, err)
		}
	}
}
