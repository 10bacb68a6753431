package shape

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

const draws = 200_000

func checkShare(t *testing.T, what string, count int, want float64) {
	t.Helper()
	if got := float64(count) / draws; math.Abs(got-want) > 4*math.Sqrt(want*(1-want)/draws) {
		t.Errorf("%s has a share of %.4f, want %.4f", what, got, want)
	}
}

func TestSizesAreDrawnInTheirShares(t *testing.T) {
	sizes, err := ParseSizes("70% 100 + 29.9% 200..201+0.1 % 1 MiB", 24, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	random, counts := rand.New(rand.NewPCG(1, 1)), map[int]int{}
	for range draws {
		counts[sizes.Draw(random)]++
	}
	want := map[int]float64{100: 0.7, 200: 0.1495, 201: 0.1495, 1 << 20: 0.001}
	for size, count := range counts {
		checkShare(t, Sizes{{1, size, size}}.String(), count, want[size])
	}
	if span := sizes.Span(); len(counts) != len(want) || span != (Span{100, 1179, 1 << 20}) {
		t.Errorf("drew %v, with the span %+v", counts, span)
	}
	if again, err := ParseSizes(sizes.String(), 24, 1<<20); err != nil || !slices.Equal(again, sizes) {
		t.Errorf("%v reads back as %v, with error %v", sizes, again, err)
	}
}

func TestBadSizesAreExplained(t *testing.T) {
	for text, want := range map[string]string{
		"10..100": "below the limit", "100..2MiB": "above the limit", "200..100": "backwards", "100-200": "100B..4KiB",
		"50% 100 + 40% 200": "90%", "50% 100 + 200": "not a share and a size", "50% 100, 50% 200": "a mix is written", "100B 100%": "a mix is written",
	} {
		if _, err := ParseSizes(text, 24, 1<<20); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestZipfKeysFollowTheirRanks(t *testing.T) {
	for skew, weights := range map[float64][]float64{1: {12, 6, 4, 3}, 2: {144, 36, 16, 9}} {
		z, random, counts := NewZipf(4, skew), rand.New(rand.NewPCG(1, 1)), make([]int, 4)
		for range draws {
			counts[z.Draw(random)-1]++
		}
		for i, count := range counts {
			checkShare(t, "a key", count, weights[i]/(weights[0]+weights[1]+weights[2]+weights[3]))
		}
	}
}

func TestAReplayGoesRoundItsLines(t *testing.T) {
	const text = "one\r\n\n\x00\xff\nthe last"
	r, err := ReadReplay(strings.NewReader(text), 0)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"one", "\x00\xff", "the last", "one"} {
		if got := string(r.Line(uint64(i))); got != want {
			t.Errorf("line %d is %q, want %q", i, got, want)
		}
	}
	if span, err := SurveyReplay(strings.NewReader(text)); err != nil || span != r.Span || span != (Span{2, 4, 8}) {
		t.Errorf("the spans are %+v and %+v, with error %v", span, r.Span, err)
	}
	if _, err := SurveyReplay(strings.NewReader("\n\r\n")); err == nil {
		t.Error("a file of empty lines was accepted")
	}
}
