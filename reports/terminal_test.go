package reports_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports/internal/format"
)

func TestSummaryLeadsWithTheVerdictAndFitsTheTerminal(t *testing.T) {
	runs := []*result.Run{runSaying(strings.Repeat("x", 300)), runSaying(strings.Repeat("消息 ", 90))}
	for _, fixture := range fixtures {
		runs = append(runs, fixture())
	}
	for _, r := range runs {
		text := summary(t, save(t, r), false)
		if !strings.HasPrefix(text, strings.ToUpper(string(r.Verdict))) {
			t.Errorf("the summary does not start with %s:\n%s", r.Verdict, text)
		}
		for line := range strings.SplitSeq(text, "\n") {
			if format.Width(line) > 100 {
				t.Errorf("%d columns: %s", format.Width(line), line)
			}
		}
	}
}

func TestSummaryGivesOneExampleOfEachAnomaly(t *testing.T) {
	text := summary(t, save(t, failingRun()), false)
	wantText(t, text, "Message 81,233", "Message 7 is at")
	wantNoText(t, text, "Message 81,234")
}

func TestColorChangesNothingElse(t *testing.T) {
	dir := save(t, failingRun())
	plain, colored := summary(t, dir, false), summary(t, dir, true)
	if stripped := regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(colored, ""); colored == plain || stripped != plain {
		t.Errorf("with color:\n%q\nwithout:\n%q", colored, plain)
	}
}
