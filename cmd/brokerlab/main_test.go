package main

import (
	"bytes"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// quick is a short run that a busy test machine cannot make inconclusive.
var quick = []string{"run", "--rate", "1000", "--warmup", "0s", "--duration", "1s", "--set", "workload.max_lag=1m"}

func brokerlab(t *testing.T, dir string, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), args...)
	var out, errOut bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), out.String(), errOut.String()
}

func namesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

var runFolder = []string{"history.bin", "junit.xml", "latency.hlog", "logs", "report.html", "result.json", "scenario.yaml", "summary.md"}

// saved is the part of result.json that scripts may rely on.
type saved struct {
	Version  int
	Verdict  string
	Reasons  []string
	Messages struct{ Sent, Acked, Failed, Unknown, Received int }
	Latency  map[string]struct{ P50, P99, P999, Max int } `json:"latency_us"`
}

func resultIn(t *testing.T, dir string) (r saved) {
	t.Helper()
	if got := namesIn(t, dir); !slices.Equal(got, runFolder) {
		t.Errorf("the run folder holds %v, want %v", got, runFolder)
	}
	text, err := os.ReadFile(filepath.Join(dir, "result.json"))
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestARunPassesAndSaysWhereItsReportIs(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	code, stdout, stderr := brokerlab(t, dir, quick...)
	_, report, found := strings.Cut(strings.TrimSpace(stdout), "Report: ")
	if code != 0 || !found || !strings.Contains(stderr, "measuring") {
		t.Fatalf("exit %d\n%s\n%s", code, stdout, stderr)
	}
	run := filepath.Join(dir, filepath.Dir(report))
	r := resultIn(t, run)
	if m := r.Messages; r.Version != 1 || r.Verdict != "pass" || m.Sent != 1000 || m.Acked != 1000 || m.Received != 1000 || r.Latency["end_to_end"].P50 <= 0 {
		t.Errorf("got %+v", r)
	}

	if code, _, stderr := brokerlab(t, dir, "report", run, "--out", "again"); code != 0 || !slices.Contains(namesIn(t, filepath.Join(dir, "again")), "report.html") {
		t.Errorf("rendering again: exit %d: %s", code, stderr)
	}
	resolved, err := os.ReadFile(filepath.Join(run, "scenario.yaml"))
	if _, stdout, _ := brokerlab(t, dir, "run", filepath.Join(run, "scenario.yaml"), "--dry-run"); err != nil || stdout != string(resolved) {
		t.Errorf("the saved scenario resolves to something else (%v):\n%s", err, stdout)
	}
	if code, _, stderr := brokerlab(t, dir, append(quick, "--out", run)...); code != exitBadInput || !strings.Contains(stderr, "overwrite") {
		t.Errorf("running into the same folder: exit %d: %s", code, stderr)
	}
}

func TestAMissedThresholdExitsWithOne(t *testing.T) {
	t.Parallel()
	if code, stdout, _ := brokerlab(t, t.TempDir(), append(quick, "--set", "expect.throughput=1000000")...); code != exitFail {
		t.Errorf("exit %d\n%s", code, stdout)
	}
}

func TestBadInputGetsOneLineAndLeavesNothing(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	busy := listener.Addr().String()
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_ = conn.Close()
		}
	}()
	typo := filepath.Join(t.TempDir(), "typo.yaml")
	if err := os.WriteFile(typo, []byte("workload:\n  rate: 5\n  partitons: 3\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args []string
		code int
		says string
	}{
		{[]string{"rnu"}, exitBadInput, "run"},
		{[]string{"run", "--rat", "5"}, exitBadInput, "did you mean --rate?"},
		{[]string{"run", "--size", "1XB"}, exitBadInput, "--size"},
		{[]string{"run", "--replicas", "3"}, exitBadInput, "--replicas"},
		{[]string{"run", "--runtime", "vm"}, exitBadInput, "--runtime"},
		{[]string{"run", "--set", "target.settings.fetch.pth=portable"}, exitBadInput, "fetch.path"},
		{[]string{"run", typo}, exitBadInput, "typo.yaml:3"},
		{[]string{"run", "\x1b[2Jx"}, exitBadInput, "no such file"},
		{[]string{"run", "--target", "kafka://" + busy}, exitCouldNotRun, busy},
		{[]string{"conform", "--run", "no such case"}, exitBadInput, "--list"},
		{[]string{"conform", "--nodes", "0"}, exitBadInput, "--nodes"},
		{[]string{"conform", "--target", typo}, exitBadInput, "typo.yaml:1"},
		{[]string{"conform", "--target", "kafka://" + busy}, exitCouldNotRun, busy},
		{[]string{"scenarios", "stedy"}, exitBadInput, "steady"},
		{[]string{"report", "nowhere"}, exitBadInput, "nowhere"},
		{[]string{"serve", "--set", "fetch.path"}, exitBadInput, "key=value"},
		{[]string{"serve", "--listen", "127.0.0.1:0", "--set", "fetch.path=fast"}, exitBadInput, "fetch.path"},
		{[]string{"serve", "--listen", busy, "--data-dir", t.TempDir()}, exitCouldNotRun, busy},
	} {
		dir := t.TempDir()
		code, stdout, stderr := brokerlab(t, dir, c.args...)
		line := strings.TrimPrefix(strings.TrimPrefix(stderr, "kafka://"+busy+": "), "connecting\n")
		if code != c.code || stdout != "" || strings.Count(line, "\n") != 1 || !strings.Contains(line, c.says) || strings.Contains(line, "\x1b") {
			t.Errorf("%q: exit %d with %q, want exit %d and one line with %q", c.args, code, stderr, c.code, c.says)
		}
		if left := namesIn(t, dir); len(left) > 0 {
			t.Errorf("%q left %v", c.args, left)
		}
	}
}

func TestTheRepeatCommandIsQuotedAndLeavesOutTheFolder(t *testing.T) {
	got := repeatCommand([]string{"run", "it's $x.yaml", "--out", "a", "--rate=5", "--out=b", ""})
	if want := `brokerlab run 'it'"'"'s $x.yaml' --rate=5 ''`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
