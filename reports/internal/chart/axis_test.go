package chart

import (
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTicksAreRound(t *testing.T) {
	for want, axis := range map[string]Axis{
		"0 s|2 s|4 s|6 s|8 s|10 s|12 s": Seconds("", 12.25),
		"0|5k|10k|15k|20k|25k":          Rate("", 20000),
		"500 µs|1 ms|2 ms|5 ms":         Latency("", 700, 4000),
		"1 µs|2 µs":                     Latency("", 0, 0),
		"1 ms|10 ms|100 ms|1 s|10 s":    Latency("", 1000, 2_000_000),
		"p0|p90|p99|p99.9":              Tail("", 99.95),
	} {
		var labels []string
		for _, tick := range axis.ticks {
			labels = append(labels, tick.label)
		}
		if got := strings.Join(labels, "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEachNineTakesTheSameRoom(t *testing.T) {
	axis := Tail("", 99.99)
	for percentile, want := range map[float64]float64{0: 0, 90: 0.25, 99: 0.5, 99.9: 0.75, 100: 1} {
		if got := axis.share(percentile); math.Abs(got-want) > 1e-6 {
			t.Errorf("p%v is at %v, want %v", percentile, got, want)
		}
	}
}

func TestAnyValueLandsOnAnyAxis(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		extent, value := rapid.Float64().Draw(t, "extent"), rapid.Float64().Draw(t, "value")
		latency := Latency("", rapid.Int64().Draw(t, "lowest"), rapid.Int64().Draw(t, "highest"))
		for i, axis := range []Axis{Seconds("", extent), Rate("", extent), Tail("", extent), latency} {
			if share := axis.share(value); !(share >= 0 && share <= 1) || len(axis.ticks) < 2 || len(axis.ticks) > 21 {
				t.Fatalf("axis %d has %d ticks and puts the value at %v", i, len(axis.ticks), share)
			}
		}
	})
}
