package reports_test

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
)

// runSaying has text in every place that a user or a broker can fill.
func runSaying(text string) *result.Run {
	r := failingRun()
	r.Timeline = r.Timeline[:4]
	r.Name, r.Command, r.Target.Name, r.Load.Acks, r.Load.Compression = text, text, text, text, text
	r.Reasons, r.Warnings, r.Promise = []string{text}, []string{text}, []string{text}
	for i := range r.Anomalies {
		a := &r.Anomalies[i]
		a.Kind, a.Meaning, a.Excuse, a.Promise, a.Faults = text, text, text, text, []string{text}
		a.Examples = []result.Example{{Text: text, Evidence: []string{text}}}
	}
	r.Load.Pattern, r.Load.Delivery, r.Load.Guard, r.EndToEndUntil = text, text, text, text
	r.Faults = []result.Fault{{Cause: text, Text: text, StartS: 0.1, EndS: 0.2, Cost: failoverRun().Faults[0].Cost, Scheduled: &result.Scheduled{Evidence: text}}}
	r.Ownership = failoverRun().Ownership
	r.Coverage.Models = []result.Model{{Name: text, Total: 1}, {Name: text, Total: 1}}
	r.Bank = &result.Bank{Source: text, Invariants: []result.Invariant{{Rule: text, Found: text}}}
	r.Thresholds = []result.Threshold{{Name: text, Want: text, Got: text}}
	r.Settings = []result.Setting{{Group: text, Name: text, Value: text}}
	r.Versions = []result.Version{{Name: text, Version: text}}
	r.Machine = result.Machine{OS: text, Arch: text, Kernel: text, CPU: text}
	return r
}

func TestControlCharactersAreShownAndNotObeyed(t *testing.T) {
	out := render(t, runSaying("a\x1b[2J\x00\r\u009b\u202e\uffff\nz"))
	for _, text := range out.byFormat() {
		wantNoText(t, text, "\x1b", "\x00", "\r", "\u009b", "\u202e", "\uffff", "\nz")
		wantText(t, text, `a\x1b[2J\x00\r\u009b\u202e\uffff\nz`)
	}
}

func TestMarkupStaysTextInHTMLAndXML(t *testing.T) {
	const text = `</title></pre>]]><marquee a="b">&amp;'`
	out := render(t, runSaying(text))
	wantNoText(t, out.html, "<marquee", `a="b"`)
	wantText(t, html.UnescapeString(between(t, out.html, "<h1>", "</h1>")), text)
	if got := parseJUnit(t, out.junit).Cases[1].Name; got != text {
		t.Errorf("JUnit names the check %q, want %q", got, text)
	}
}

func TestMarkupStaysTextInMarkdown(t *testing.T) {
	markdown := render(t, runSaying("``` a|b <img> [c](d) @team")).markdown
	fenced := regexp.MustCompile("(?s)\n````[a-z]+\n.*?\n````\n")
	if blocks := fenced.FindAllString(markdown, -1); len(blocks) != 2 {
		t.Fatalf("got %d blocks with a longer fence, want the examples and the command:\n%s", len(blocks), markdown)
	}
	prose := fenced.ReplaceAllString(markdown, "")
	wantNoText(t, prose, "``", "a|b", "<img>", "[c]", "@team")
	if !strings.Contains(prose, `a\|b \<img\>`) {
		t.Errorf("the text is gone:\n%s", prose)
	}
}
