package speed

import (
	"strings"
	"testing"
)

func TestARatioIsTakenWithinEachRoundAndJudgedByItsMedian(t *testing.T) {
	measured := samples{"reference/cpu": {1, 9, 4}, "kafka/cpu": {4, 10, 40}, "reference/rate": {1200, 1400, 1300}, "kafka/rate": {1000, 1000, 1000}}
	got, missed := render([]section{{"Title", "Ours", "Theirs", []row{
		againstKafka("CPU", "µs", "cpu", atMost("1/3", 1.0/3)),
		againstKafka("Rate", "msg/s", "rate", atLeast("1.5", 1.5)),
		againstKafka("Unmeasured", "ms", "start", atMost("1", 1)),
	}}}, measured)
	for _, want := range []string{
		"| CPU | 4 µs (1–9) | 10 µs (4–40) | 0.25 (0.1–0.9) | at most 1/3 | yes |",
		"| Rate | 1,300 msg/s (1,200–1,400) | 1,000 msg/s (1,000–1,000) | 1.3 (1.2–1.4) | at least 1.5 | **no** |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no line %q in%s", want, got)
		}
	}
	if missed != 1 || strings.Contains(got, "Unmeasured") {
		t.Errorf("%d missed in%s", missed, got)
	}
}

func TestOnlyWhatStandsBetweenTheMarksIsReplaced(t *testing.T) {
	page := func(tables string) string { return "before\n" + beginMark + tables + endMark + "\nafter" }
	if got, err := replaceTables(page("old"), "new"); err != nil || got != page("new") {
		t.Errorf("got %q (%v)", got, err)
	}
	if _, err := replaceTables("before\n"+beginMark+"old", "new"); err == nil {
		t.Error("a page without the closing mark was taken")
	}
}
