package reports_test

import (
	"crypto/sha256"
	"encoding/base64"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/reports"
)

// between is the text after the first start and before the next end.
func between(t *testing.T, text, start, end string) string {
	t.Helper()
	_, rest, started := strings.Cut(text, start)
	inside, _, ended := strings.Cut(rest, end)
	if !started || !ended {
		t.Fatalf("found no %s…%s", start, end)
	}
	return inside
}

func TestPageIsOfflineAndItsPolicyAdmitsItsStyle(t *testing.T) {
	page := render(t, failingRun()).html
	wantNoText(t, page, "<script", "src=", "url(", "@import", "http:", "https:", " style=")

	hash := sha256.Sum256([]byte(between(t, page, "<style>", "</style>")))
	policy := html.UnescapeString(between(t, page, `"Content-Security-Policy" content="`, `"`))
	wantText(t, policy, "default-src 'none'", "style-src 'sha256-"+base64.StdEncoding.EncodeToString(hash[:])+"'")
}

func TestPageLeadsWithTheVerdictAndTablesEveryChart(t *testing.T) {
	r := failingRun()
	page := render(t, r).html

	var parts []string
	for _, match := range regexp.MustCompile(` id="(\w+)"`).FindAllStringSubmatch(page, -1) {
		parts = append(parts, match[1])
	}
	if want := []string{"verdict", "promise", "checks", "percentiles", "latency", "throughput", "lag", "setup"}; !slices.Equal(parts, want) {
		t.Errorf("parts are %v, want %v", parts, want)
	}
	if charts, tables := strings.Count(page, `role="img"`), strings.Count(page, "The table behind this chart"); charts != 5 || tables != 5 {
		t.Errorf("got %d charts and %d tables, want 5 of each", charts, tables)
	}
	wantText(t, page, "(99.96%)", "<title>warm-up</title>", "<title>drain</title>", r.Command)
	wantText(t, page, r.Anomalies[0].Examples[0].Evidence...)
	if len(page) > 1<<19 {
		t.Errorf("the longest timeline makes a page of %d bytes", len(page))
	}
}

func TestIntervalWithoutSamplesIsAGap(t *testing.T) {
	latency := between(t, render(t, failingRun()).html, `id="latency"`, "</section>")
	if path := between(t, latency, `class="line ink solid" d="M7`, `"`); strings.Count(path, "M") != 1 {
		t.Errorf("the p50 line restarts %d times, want once after the stall", strings.Count(path, "M"))
	}
	wantText(t, latency, "60.00–60.25</th><td>–</td><td>–</td><td>–</td><td>0</td>")
}

func TestShortLastIntervalDoesNotSetTheScale(t *testing.T) {
	for _, length := range []float64{0, 0.0001} {
		r := passingRun()
		end := r.Timeline[len(r.Timeline)-1].EndS
		r.Timeline = append(r.Timeline, result.Interval{StartS: end, EndS: end + length, Acked: 100})
		wantText(t, between(t, render(t, r).html, `id="throughput"`, "</section>"), ">20k<", "<td>100</td>")
	}
}

func TestEmptyRunDrawsNoChart(t *testing.T) {
	wantNoText(t, render(t, interruptedRun()).html, "<svg", "Cores", "January 0001")
}

func TestPageNamesOnlyTheFilesThatExist(t *testing.T) {
	dir := save(t, passingRun())
	if err := os.Mkdir(filepath.Join(dir, "logs"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := reports.Render(dir, dir); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(dir, "report.html"))
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, string(page), "result.json", "logs/")
	wantNoText(t, string(page), "history.bin")
}
