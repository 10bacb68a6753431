package units

import (
	"flag"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// A fixed seed keeps CI repeatable; -rapid.seed still overrides it.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func checkParser[T comparable](t *testing.T, parse func(string) (T, error), accepted map[string]T, refused map[string]string) {
	t.Helper()
	for text, want := range accepted {
		if got, err := parse(text); err != nil || got != want {
			t.Errorf("%q gave %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range refused {
		if got, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, %v; want an error with %q", text, got, err, want)
		}
	}
}

func TestParseCount(t *testing.T) {
	checkParser(t, ParseCount, map[string]uint64{
		"0": 0, "010": 10, " +6 ": 6, "6.0": 6, "１２": 12, "1.1k": 1100, "10K": 10_000, "2M": 2_000_000, "1e6": 1_000_000,
		"10_000": 10_000, "10,000": 10_000, "10 000": 10_000, "10\u202f000": 10_000, "18446744073709551615": math.MaxUint64,
	}, map[string]string{
		"": "has no value", "six": "not a whole number", "1.5": "not a whole number", "-1": "negative", "0x10": "not a whole number",
		"1,5": "unclear separators", "1.000.000": "unclear separators", "20.000": "write 20000 or 20",
		"18446744073709551616": "too large", "1e999": "not a whole number",
	})
}

func TestParseRate(t *testing.T) {
	checkParser(t, ParseRate,
		map[string]float64{"0.5": 0.5, ".5": 0.5, "1.125": 1.125, "20k/s": 20_000, "50,000 msg/s": 50_000, "5 msgs/sec": 5},
		map[string]string{"10MB/s": "messages a second", "5/min": "not a rate", "NaN": "not a rate", "1.500": "ambiguous", "1e99": "too large"})
}

func TestParseShare(t *testing.T) {
	checkParser(t, ParseShare,
		map[string]float64{"0": 0, "1": 1, "0.250": 0.25, "50 %": 0.5},
		map[string]string{"50": "from 0 to 1", "0,5": "separators"})
}

func TestParseBytes(t *testing.T) {
	checkParser(t, ParseBytes,
		map[string]int64{"100": 100, "100b": 100, "1 KiB": 1024, "1\u00a0kib": 1024, "1KB": 1000, "1.5GiB": 3 << 29, "2Mi": 2 << 20, "1,024 bytes": 1024},
		map[string]string{"1k": "1KiB (powers of 1024) or 1KB", "0.1KiB": "whole number of bytes", "1 KIBB": "not a size", "9999999999TiB": "too large"})
}

func TestParseDuration(t *testing.T) {
	checkParser(t, ParseDuration, map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "1m30s": 90 * time.Second, "1 min 30 sec": 90 * time.Second, "1.5M": 90 * time.Second,
		"250µs": 250 * time.Microsecond, "1.500s": 1500 * time.Millisecond, "7d": 168 * time.Hour,
	}, map[string]string{
		"10": "write 10s", "1m30": "not a duration", "1:30": "not a duration", "s": "not a duration", "-1s": "negative", "999999d": "too large", "": "no value",
	})
}

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{FormatBytes(0), "0 B"}, {FormatBytes(1023), "1023 B"}, {FormatBytes(MiB - 1), "1 MiB"}, {FormatBytes(3 << 29), "1.5 GiB"},
		{FormatBytes(math.MaxInt64), "8 EiB"}, {ExactBytes(64 * MiB), "64MiB"}, {ExactBytes(1025), "1025B"},
		{FormatCount(999), "999"}, {FormatCount(50_000), "50,000"}, {FormatCount(-123_456), "-123,456"},
		{FormatDuration(time.Hour), "1h"}, {FormatDuration(10 * time.Minute), "10m"}, {FormatDuration(90 * time.Second), "1m30s"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func checkRoundTrip[T comparable](t *rapid.T, value T, format func(T) string, parse func(string) (T, error)) {
	if got, err := parse(format(value)); err != nil || got != value {
		t.Fatalf("%v, written %q, was read as %v, %v", value, format(value), got, err)
	}
}

func TestExactFormatsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkRoundTrip(t, rapid.Int64Range(0, 1023).Draw(t, "size")<<rapid.IntRange(0, 53).Draw(t, "shift"), ExactBytes, ParseBytes)
		checkRoundTrip(t, time.Duration(rapid.Int64Min(0).Draw(t, "duration")), FormatDuration, ParseDuration)
		checkRoundTrip(t, rapid.Float64Range(0, 1e9).Draw(t, "rate"), FormatNumber, ParseRate)
	})
}
