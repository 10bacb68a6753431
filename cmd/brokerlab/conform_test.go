package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestConformSavesAFolderWhoseKnownFailuresAreExact(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// One node leaves the cases of replication unsupported.
	args := []string{"conform", "--run", "^(connection|replication)/.* (is|are) ", "--strict"}
	_, list, _ := brokerlab(t, dir, append(args, "--list")...)
	code, stdout, stderr := brokerlab(t, dir, append(args, "--out", "first")...)
	want := []string{"junit.xml", "known-failures-reference.txt", "logs", "report.html", "result.json"}
	if got := namesIn(t, filepath.Join(dir, "first")); code != exitFail || !slices.Equal(got, want) || !strings.Contains(stderr, "reference: launching") {
		t.Fatalf("exit %d with %v\n%s\n%s", code, got, stdout, stderr)
	}

	var r struct {
		Version int
		Verdict string
		Cases   []struct{ Name, Target, Status string }
		Targets []struct {
			Version  string
			Nodes    int
			Settings []struct{ Name string }
		}
	}
	text, err := os.ReadFile(filepath.Join(dir, "first", "result.json"))
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil {
		t.Fatal(err)
	}
	if c := r.Cases[0]; r.Version != 1 || r.Verdict != "fail" || len(r.Cases) != strings.Count(list, "\n") || !strings.HasPrefix(list, c.Name+"\n") || c.Target != "reference" || c.Status != "pass" {
		t.Errorf("got %+v for\n%s", r, list)
	}
	if target := r.Targets[0]; target.Version == "" || target.Nodes != 1 || len(target.Settings) == 0 {
		t.Errorf("got %+v", target)
	}

	if code, again, _ := brokerlab(t, dir, "report", "first"); code != 0 || again != stdout {
		t.Errorf("rendering again: exit %d\n%s", code, again)
	}
	if code, stdout, _ := brokerlab(t, dir, append(args, "--known-failures", "reference=first/known-failures-reference.txt")...); code != 0 {
		t.Errorf("with the ready-made file: exit %d\n%s", code, stdout)
	}
}
