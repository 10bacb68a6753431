package pulse

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestApartIsNeverTooLowAndTooHighOnlyByThePulsesTravel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		starts := rapid.SliceOfN(rapid.Int64Range(-1e12, 1e12), 1, 8).Draw(t, "starts")
		var nextLater []time.Duration
		var travel int64
		for i, start := range starts {
			took := rapid.Int64Range(0, 1e7).Draw(t, "took")
			nextLater, travel = append(nextLater, time.Duration(starts[(i+1)%len(starts)]-start+took)), travel+took
		}
		truth := slices.Max(starts) - slices.Min(starts)
		if got := int64(Apart(nextLater)); got < truth || got > truth+travel {
			t.Fatalf("got %d, want %d to %d", got, truth, truth+travel)
		}
	})
}
