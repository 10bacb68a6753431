package main

import (
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
)

func TestAFootprintIsJudgedByGrowthSizeAndVerdict(t *testing.T) {
	short := footprint{verdict: result.Pass, messages: 10, peakBytes: 100, historyBytes: 160}
	for want, long := range map[string]footprint{
		"":                {verdict: result.Pass, messages: 100, peakBytes: 125, historyBytes: 1600},
		"grew 1.26 times": {verdict: result.Pass, messages: 100, peakBytes: 126, historyBytes: 1600},
		"16.1 bytes":      {verdict: result.Pass, messages: 100, peakBytes: 100, historyBytes: 1610},
		"is inconclusive": {verdict: result.Inconclusive, messages: 100, peakBytes: 100, historyBytes: 1600},
	} {
		if err := judgeFootprints(short, long); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
