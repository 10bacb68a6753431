package result_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/result"
)

func folderHolding(t *testing.T, content string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "result.json"), []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestLoadNamesTheCauseAndThePlace(t *testing.T) {
	for want, dir := range map[string]string{
		"the folder does not exist":        filepath.Join(t.TempDir(), "missing"),
		"the folder has no result.json":    t.TempDir(),
		"that is a file":                   filepath.Join(folderHolding(t, "{}"), "result.json"),
		"result.json:1:1: truncated":       folderHolding(t, ""),
		"result.json:2:8: truncated":       folderHolding(t, "{\n  \"versi"),
		"result.json:2:3: malformed JSON":  folderHolding(t, "{\n  version: 1}"),
		"result.json:1:16: malformed JSON": folderHolding(t, `{"version": 1} {}`),
		"the result must be an object":     folderHolding(t, "[]"),
		"no valid format version":          folderHolding(t, "null"),
		"format version 2 is newer":        folderHolding(t, `{"version": 2, "verdict": {}}`),
		`unknown verdict "ok\n"`:           folderHolding(t, `{"version": 1, "verdict": "ok\n"}`),
		`unknown verdict ""`:               folderHolding(t, `{"version": 1}`),
		"started must be an RFC 3339 time": folderHolding(t, `{"version": 1, "started": "noon"}`),

		"2:24: malformed: messages.sent must be a whole number": folderHolding(t, "{\"version\": 1,\n\"messages\": {\"sent\": \"1\"}}"),
	} {
		_, err := result.Load(dir)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), dir) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with the path and %q", err, want)
		}
	}
}

func TestLoadIgnoresFieldsAddedLater(t *testing.T) {
	got, err := result.Load(folderHolding(t, `{"version": 1, "verdict": "pass", "later": [1]}`))
	if err != nil || got.Verdict != result.Pass {
		t.Errorf("got %+v, %v", got, err)
	}
}
