package viewers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

func startBrowser(t *testing.T, program string) context.Context {
	t.Helper()
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.ExecPath(program), chromedp.UserDataDir(t.TempDir()), chromedp.DisableGPU)
	for _, flag := range []string{"disable-background-networking", "disable-component-update", "disable-sync", "disable-quic", "no-proxy-server"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	options = append(options,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// In a process of its own, a sandboxed frame's requests and errors would go unheard.
		chromedp.Flag("disable-site-isolation-trials", true), chromedp.Flag("disable-features", "IsolateSandboxedIframes,Translate"))
	allocator, release := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(release)
	browser, _ := chromedp.NewContext(allocator)
	t.Cleanup(func() { _ = chromedp.Cancel(browser) })
	if err := chromedp.Do(browser); err != nil {
		t.Fatal(err)
	}
	return browser
}

// visit is what a page showed, and what it should not have done.
type visit struct {
	Text           string
	Charts, Frames int
	// Overflows means that the page is wider than the window.
	Overflows bool

	mu         sync.Mutex
	complaints []string
}

func (v *visit) hear(page string, event any) {
	var complaint string
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if url := e.Request.URL; url != page && !strings.HasPrefix(url, "data:") {
			complaint = "request for " + url
		}
	case *runtime.EventExceptionThrown:
		if complaint = e.ExceptionDetails.Text; e.ExceptionDetails.Exception != nil {
			complaint += " " + e.ExceptionDetails.Exception.Description
		}
	case *runtime.EventConsoleAPICalled:
		complaint = fmt.Sprintf("console.%s", e.Type)
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" || e.Entry.Level == "warning" {
			complaint = "log: " + e.Entry.Text
		}
	}
	if complaint != "" {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.complaints = append(v.complaints, complaint)
	}
}

// unfold opens every table, and brings every frame into view, where it is drawn.
const unfold = `(async () => {
	const painted = () => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
	document.querySelectorAll("details").forEach(d => d.open = true);
	const frames = document.querySelectorAll("iframe");
	for (const frame of frames) { frame.scrollIntoView(); await painted(); }
	await painted();
	const page = document.documentElement;
	return {
		Text: document.body.innerText, Frames: frames.length, Overflows: page.scrollWidth > page.clientWidth,
		Charts: [...document.querySelectorAll("svg[role=img]")].filter(svg => svg.getBoundingClientRect().height > 0).length,
	};
})()`

func open(browser context.Context, t *testing.T, dir string) (seen *visit, complaints []string) {
	t.Helper()
	tab, closeTab := chromedp.NewContext(browser)
	defer closeTab()
	tab, cancel := context.WithTimeout(tab, 3*time.Minute)
	defer cancel()
	page, heard := "file://"+filepath.ToSlash(filepath.Join(dir, "report.html")), new(visit)
	err := chromedp.Listen(tab, func(event any) { heard.hear(page, event) })
	if err == nil {
		err = chromedp.Do(tab, chromedp.EmulateViewport(1000, 800), chromedp.Navigate(page))
	}
	if err == nil {
		seen, err = chromedp.Run(tab, chromedp.Evaluate[*visit](unfold, chromedp.EvalAwaitPromise))
	}
	if err != nil {
		t.Fatalf("opening %s: %v", page, err)
	}
	heard.mu.Lock()
	defer heard.mu.Unlock()
	return seen, slices.Clone(heard.complaints)
}

// withPicture gives a run the picture of a small history, since no scenario is sure to break a model.
func withPicture(t *testing.T, dir string) string {
	t.Helper()
	found := folderOf(t, 1, "check", filepath.Join("testdata", "delivered-again.jsonl"), "--require", "no-duplicates")
	picture, pictureErr := os.ReadFile(filepath.Join(found, "duplicate.html"))
	r, err := result.Load(dir)
	if err := errors.Join(err, pictureErr); err != nil {
		t.Fatal(err)
	}
	r.Anomalies[slices.IndexFunc(r.Anomalies, func(a result.Anomaly) bool { return a.Count > 0 })].Visualization = string(picture)
	edited := t.TempDir()
	if err := result.Save(edited, r); err != nil {
		t.Fatal(err)
	}
	return folderOf(t, 0, "report", edited)
}

func TestReportsOpenWithNoRequestAndNoError(t *testing.T) {
	t.Parallel()
	program := testenv.Chromium(t)
	single := folderOf(t, 0, quick...)
	failing := folderOf(t, 1, "run", "acks-1-loss", "--require", "no-loss", "--set", "workload.max_lag=1m")
	pages := []struct {
		name, dir      string
		says           []string
		charts, frames int
	}{
		{"a run", single, []string{"Pass", "Latency heatmap", "Skew between partitions", "Download latency.hlog"}, 10, 0},
		{"a comparison", folderOf(t, 0, "report", single, folderOf(t, 0, append(slices.Clone(quick), "--acks", "1")...)),
			[]string{"promise different durability", "Settings that differ"}, 6, 0},
		{"a failing chaos run", failing, []string{"Fail", "lost"}, 10, 0},
		{"a run with porcupine's picture", withPicture(t, failing), []string{"porcupine"}, 10, 1},
		{"a conformance matrix", folderOf(t, 0, "conform", "--run", "ApiVersions"), []string{"ApiVersions"}, 0, 0},
	}
	browser := startBrowser(t, program)
	for _, p := range pages {
		seen, complaints := open(browser, t, p.dir)
		if len(complaints) > 0 || seen.Charts < p.charts || seen.Frames < p.frames || seen.Overflows {
			t.Errorf("%s has %d charts and %d frames, overflows: %v, and gave %q", p.name, seen.Charts, seen.Frames, seen.Overflows, complaints)
		}
		for _, words := range p.says {
			if !strings.Contains(strings.ToLower(seen.Text), strings.ToLower(words)) {
				t.Errorf("%s does not show %q", p.name, words)
			}
		}
	}
}

func TestARequestOrAnErrorWouldBeHeard(t *testing.T) {
	t.Parallel()
	program := testenv.Chromium(t)
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	dir := t.TempDir()
	page := `<img src="` + server.URL + `/pixel"><script>console.error("no")</script>` +
		`<iframe sandbox="allow-scripts" srcdoc="<script>throw new Error('framed')</script>"></iframe>`
	if err := os.WriteFile(filepath.Join(dir, "report.html"), []byte(page), 0o666); err != nil {
		t.Fatal(err)
	}
	_, complaints := open(startBrowser(t, program), t, dir)
	for _, want := range []string{"request for " + server.URL, "console.error", "framed"} {
		if !strings.Contains(strings.Join(complaints, "\n"), want) {
			t.Errorf("%q is not among %q", want, complaints)
		}
	}
}
