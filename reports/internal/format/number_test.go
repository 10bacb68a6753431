package format_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/brokerlab/brokerlab/reports/internal/format"
)

func TestFigures(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{format.Count(999), "999"},
		{format.Count(1234567), "1,234,567"},
		{format.Count(-123456), "-123,456"},
		{format.Counted(1, "node"), "1 node"},
		{format.Counted(0, "node"), "0 nodes"},
		{format.Number(0.00421), "0.00421"},
		{format.Number(49998.7), "49,999"},
		{format.Micros(0), "<1 µs"},
		{format.Micros(999), "999 µs"},
		{format.Micros(1200), "1.20 ms"},
		{format.Micros(9996), "10.0 ms"},
		{format.Micros(999_600), "1.00 s"},
		{format.Seconds(0.25), "0.25 s"},
		{format.Seconds(0.0002), "<1 ms"},
		{format.Seconds(3600), "3,600 s"},
		{format.Bytes(1536), "1.5 KiB"},
		{format.ExactBytes(1025), "1,025 B"},
		{format.ExactBytes(1 << 20), "1 MiB"},
		{format.Percent(1, 3), "33.3%"},
		{format.Percent(9996, 10000), "99.96%"},
		{format.Percent(10002, 10000), "100.02%"},
		{format.Percentile(0), "p0"},
		{format.Percentile(50), "p50"},
		{format.Percentile(99.9999), "p99.9999"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestOnlyAllIs100PercentAndOnlyNoneIsZero(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := rapid.Int64Range(1, 1e12).Draw(t, "whole")
		few := rapid.Int64Range(0, whole).Draw(t, "few")
		for _, part := range []int64{few, whole - few} {
			got := format.Percent(float64(part), float64(whole))
			if (got == "100%") != (part == whole) || (got == "0%") != (part == 0) {
				t.Fatalf("%d of %d reads as %s", part, whole, got)
			}
		}
	})
}
