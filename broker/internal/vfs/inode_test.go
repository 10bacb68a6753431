package vfs

import (
	"errors"
	"math/rand/v2"
	"testing"
)

func syncedFile(t *testing.T, disk *Mem, content string) File {
	t.Helper()
	must(t, Replace(disk, "f", []byte(content)))
	f, err := disk.Open("f")
	must(t, err)
	return f
}

func contentOf(t *testing.T, disk *Mem) string {
	t.Helper()
	data, err := ReadFile(disk, "f")
	must(t, err)
	return string(data)
}

func TestUnsyncedTruncationMayBeUndone(t *testing.T) {
	disk, luck := NewMem(), rand.New(rand.NewPCG(1, 2))
	f := syncedFile(t, disk, "abcd")
	must(t, f.Truncate(1))
	_, err := f.WriteAt([]byte("X"), 1)
	must(t, err)
	seen := map[string]bool{}
	for range 100 {
		seen[contentOf(t, disk.PowerCut(luck))] = true
	}
	if !seen["abcd"] || !seen["a"] || !seen["aX"] || !seen["aXcd"] {
		t.Errorf("power cuts left only %v", seen)
	}
	must(t, f.Sync())
	if got := contentOf(t, disk.PowerCut(luck)); got != "aX" {
		t.Errorf("after a sync, got %q", got)
	}
}

func TestKillKeepsWritesUnsynced(t *testing.T) {
	disk := NewMem()
	f := syncedFile(t, disk, "a")
	_, lockErr := disk.Lock("lock")
	_, err := f.WriteAt([]byte("b"), 1)
	must(t, errors.Join(lockErr, err))
	killed := disk.Kill()
	_, err = f.WriteAt([]byte("XYZ"), 0)
	must(t, errors.Join(err, f.Sync(), disk.Remove("f")))
	if now, cut := contentOf(t, killed), contentOf(t, killed.PowerCut(nil)); now != "ab" || cut != "a" {
		t.Errorf("got %q, and %q after a power cut", now, cut)
	}
	_, lockErr = killed.Lock("lock")
	f, err = killed.Open("f")
	must(t, errors.Join(lockErr, err, f.Sync()))
	if got := contentOf(t, killed.PowerCut(nil)); got != "ab" {
		t.Errorf("after a sync, got %q", got)
	}
}

func TestRevocationDuringAnOpen(t *testing.T) {
	disk := NewMem()
	must(t, WriteFile(disk, "f", []byte("old")))
	h := NewPool(disk, 1).Handle("f")
	span := h.Span(0, 3)
	h.Remove(func(err error) { must(t, err) })
	disk.Intercept(func(op Op, _ string) error {
		if op == OpOpen && !h.Gone() {
			h.Revoke()
			return WriteFile(disk, "f", []byte("new"))
		}
		return nil
	})
	if got := make([]byte, 3); span.Read(got, 0) == nil {
		t.Errorf("a revoked handle read %q", got)
	}
	span.Release()
	if got := contentOf(t, disk); got != "new" {
		t.Errorf("the new file holds %q", got)
	}
}
