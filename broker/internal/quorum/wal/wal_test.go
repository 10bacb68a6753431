package wal

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// write makes a log of records, and syncs after each of the first few.
func write(t *testing.T, records [][]byte, synced int) *vfs.Mem {
	t.Helper()
	disk := vfs.NewMem()
	w, err := Replace(disk, "log", records[0])
	for i := 1; i < len(records) && err == nil; i++ {
		if err = w.Append(records[i]); err == nil && i < synced {
			err = w.Sync()
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return disk
}

func TestATornTailIsDropped(t *testing.T) {
	records := bytes.Fields([]byte("first second third fourth fifth sixth seventh"))
	lengths := map[int]bool{}
	for seed := range uint64(2000) {
		got, err := Read(write(t, records, 3).PowerCut(rand.New(rand.NewPCG(seed, 0))), "log")
		if err != nil || len(got) < 3 || !slices.EqualFunc(got, records[:len(got)], bytes.Equal) {
			t.Fatalf("seed %d: read %q, %v", seed, got, err)
		}
		lengths[len(got)] = true
	}
	if len(lengths) != 5 {
		t.Errorf("the cuts left only %v records", lengths)
	}
}

func TestDamageToAnySyncedByteIsRefused(t *testing.T) {
	for _, test := range []struct {
		records   string
		tailBytes int
	}{{"only", 0}, {"first second third tail", headerBytes + len("tail")}} {
		disk := write(t, bytes.Fields([]byte(test.records)), 3)
		data, err := vfs.ReadFile(disk, "log")
		if err != nil {
			t.Fatal(err)
		}
		for at := range len(data) - test.tailBytes {
			damaged := slices.Clone(data)
			damaged[at] ^= 0x10
			if err := vfs.WriteFile(disk, "log", damaged); err != nil {
				t.Fatal(err)
			}
			if got, err := Read(disk, "log"); !errors.Is(err, ErrDamaged) {
				t.Errorf("byte %d: read %q, %v", at, got, err)
			}
		}
	}
}
