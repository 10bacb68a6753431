package result_test

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/internal/result"
)

func TestSavedRunLoadsUnchanged(t *testing.T) {
	want := &result.Run{
		Version: result.FormatVersion, Name: "a <b> \x1b", Verdict: result.Fail,
		Started:   time.Date(2026, 3, 14, 9, 26, 53, 5, time.UTC),
		Promise:   []string{"Nothing is lost."},
		Messages:  result.Messages{Sent: math.MaxInt64},
		Anomalies: []result.Anomaly{{Kind: "lost", Count: 1}},
		Timeline:  []result.Interval{{EndS: 0.25}},
		Settings:  []result.Setting{{Name: "acks"}},
		Versions:  []result.Version{{Name: "Go"}},
	}
	dir := filepath.Join(t.TempDir(), "new", "run")
	if err := result.Save(dir, want); err != nil {
		t.Fatal(err)
	}
	if got, err := result.Load(dir); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestSaveWritesTheVersionAndNoNull(t *testing.T) {
	dir, r := t.TempDir(), &result.Run{}
	if err := result.Save(dir, r); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(filepath.Join(dir, "result.json"))
	if text := string(data); err != nil || !strings.HasPrefix(text, "{\n  \"version\": 1,\n") || strings.Contains(text, "null") {
		t.Errorf("got %s, %v", data, err)
	}
	if !reflect.DeepEqual(r, &result.Run{}) {
		t.Errorf("Save changed its argument to %+v", r)
	}
}

func TestFailedSaveKeepsTheOldResult(t *testing.T) {
	dir := t.TempDir()
	if err := result.Save(dir, &result.Run{Verdict: result.Pass}); err != nil {
		t.Fatal(err)
	}
	if err := result.Save(dir, &result.Run{Verdict: result.Fail, DurationS: math.NaN()}); err == nil {
		t.Error("saved a NaN")
	}
	if got, err := result.Load(dir); err != nil || got.Verdict != result.Pass {
		t.Errorf("got %+v, %v; want the old result", got, err)
	}
}

func TestFailedSaveLeavesNoTemporaryFile(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "result.json"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := result.Save(dir, &result.Run{}); err == nil {
		t.Error("saved over a folder")
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Errorf("the folder holds %v, %v", entries, err)
	}
}
