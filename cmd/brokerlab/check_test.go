package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	repeatedOrder = `{"brokerlab_history": 1, "delivery": "at-least-once"}
{"type": "send", "time": 1, "process": "web", "msg": "order\u001b1"}
{"type": "complete", "time": 2, "msg": "order\u001b1"}
{"type": "read", "time": 3, "process": "worker", "msg": "order\u001b1"}
{"type": "ack", "time": 4, "process": "worker", "msg": "order\u001b1"}
{"type": "read", "time": 5, "process": "worker", "msg": "order\u001b1"}
`
	caughtUpLine = `{"type": "caught-up", "time": 9}` + "\n"
	endLine      = `{"type": "end"}` + "\n"
)

func TestCheckGivesEachExitCode(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"whole.jsonl": repeatedOrder + caughtUpLine + endLine, "early.jsonl": repeatedOrder + endLine, "cut.jsonl": repeatedOrder,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir(filepath.Join(dir, "run"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args string
		code int
		want string
	}{
		{"whole.jsonl", 0, "duplicate: 1. Allowed."},
		{"whole.jsonl --require no-duplicates --out found", exitFail, `Message order\x1b1 was delivered`},
		{"early.jsonl", exitInconclusive, "was not reached"},
		{"cut.jsonl", exitBadInput, "cut.jsonl: line 6: the history is truncated"},
		{"absent.jsonl", exitBadInput, "absent.jsonl"},
		{"whole.jsonl --require speed", exitBadInput, `unknown guarantee "speed"`},
		{"whole.jsonl --out cut.jsonl", exitCouldNotRun, "saving the findings"},
		{"whole.jsonl --convert early.jsonl", exitBadInput, "exists"},
		{"whole.jsonl --convert run/history.bin", 0, ""},
		{"run --convert again.jsonl", 0, ""},
		{"again.jsonl --require no-duplicates", exitFail, `Message order\x1b1 was delivered`},
	} {
		code, stdout, stderr := brokerlab(t, dir, append([]string{"check"}, strings.Fields(c.args)...)...)
		if code != c.code || !strings.Contains(stdout+stderr, c.want) {
			t.Errorf("check %s: exit %d, want %d with %q:\n%s%s", c.args, code, c.code, c.want, stdout, stderr)
		}
	}
	if got := namesIn(t, filepath.Join(dir, "found")); !slices.Equal(got, []string{"duplicate.html", "findings.json"}) {
		t.Errorf("--out wrote %v", got)
	}
}
