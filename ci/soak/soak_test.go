package main

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestAScheduleHasItsKillsAndEndsRecovered(t *testing.T) {
	kinds := map[string]bool{}
	for seed := range uint64(100) {
		want, got := 1+int(seed), 0
		rounds := schedule(want, seed)
		for _, r := range rounds {
			got += len(slices.Compact(slices.Sorted(slices.Values(r.victims))))
			kinds[fmt.Sprint(len(r.victims), r.haste > 0)] = true
		}
		if got != want || rounds[len(rounds)-1].haste > 0 || !reflect.DeepEqual(rounds, schedule(want, seed)) {
			t.Errorf("seed %d gives %d of %d kills: %v", seed, got, want, rounds)
		}
	}
	if len(kinds) != 2*nodes {
		t.Errorf("of every number of victims, with haste and without, there are only %v", kinds)
	}
}

func TestReplicasAreComparedAcrossSegments(t *testing.T) {
	whole := folderWith(t, map[string]string{"logs/t-0/00.log": "abcdef", "logs/t-0/00.index": "own"})
	for _, c := range []struct {
		files map[string]string
		want  string
	}{
		{map[string]string{"logs/t-0/00.log": "ab", "logs/t-0/02.log": "cdef"}, "<nil>"},
		{map[string]string{"logs/t-0/00.log": "abcdeF"}, "partition 0 differs"},
		{map[string]string{"logs/t-0/00.log": "abcde"}, "partition 0 differs"},
		{map[string]string{"logs/t-10/00.log": "abcdef"}, "partition 0 is empty on node 3"},
	} {
		bytes, err := compareReplicas([]string{whole, whole, folderWith(t, c.files)}, 1)
		if bytes != 6 || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%v: got %d bytes and %v, want %s", c.files, bytes, err, c.want)
		}
	}
}

func TestOnlyTroubleDuringTheLoadCounts(t *testing.T) {
	line := func(second int, text string) string {
		return fmt.Sprintf("time=2026-01-01T00:00:%02d.000Z level=INFO %s\n", second, text)
	}
	first := line(1, electedMark+" leader=1 term=2")
	for later, calm := range map[string]bool{
		"kafka://127.0.0.1:1\n":                       true,
		line(11, electedMark+" leader=2 term=3"):      true,
		line(9, electedMark+" leader=1 term=3"):       false,
		line(9, fencedMark+` that is dead" broker=3`): false,
	} {
		dir := folderWith(t, map[string]string{"logs/node-1.log": first, "logs/node-2.log": first + later})
		if err := checkCalm(dir, time.Date(2026, 1, 1, 0, 0, 10, 0, time.UTC)); (err == nil) != calm {
			t.Errorf("%q gives %v", later, err)
		}
	}
	if checkCalm(t.TempDir(), time.Now()) == nil {
		t.Error("missing logs pass for calm ones")
	}
}
