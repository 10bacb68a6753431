package vfs

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func TestPowerCutKeepsOnlyWhatWasSynced(t *testing.T) {
	disk := NewMem()
	f, err := disk.Create("f")
	must(t, err)
	_, err = f.WriteAt([]byte("kept"), 0)
	must(t, errors.Join(err, f.Sync()))
	if _, err := disk.PowerCut(nil).Open("f"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a file survived without a sync of its directory: %v", err)
	}
	_, err = f.WriteAt([]byte("lost"), 4)
	must(t, errors.Join(err, disk.SyncDir(".")))
	if data, err := ReadFile(disk.PowerCut(nil), "f"); string(data) != "kept" {
		t.Errorf("got %q, %v", data, err)
	}
}

func TestReplaceIsAtomicAtEveryStep(t *testing.T) {
	disk, luck := NewMem(), rand.New(rand.NewPCG(1, 1))
	must(t, Replace(disk, "f", []byte("old")))
	disk.Intercept(func(op Op, _ string) error {
		for range 20 {
			if data, err := ReadFile(disk.PowerCut(luck), "f"); string(data) != "old" && string(data) != "newer" {
				t.Errorf("before %s: %q, %v", op, data, err)
			}
		}
		return nil
	})
	must(t, Replace(disk, "f", []byte("newer")))
	if data, _ := ReadFile(disk.PowerCut(nil), "f"); string(data) != "newer" {
		t.Errorf("got %q afterwards", data)
	}
}

func TestPoolBoundsOpenFiles(t *testing.T) {
	const limit, users = 3, 4
	disk := NewMem()
	pool := NewPool(disk, limit)
	handles := make([]*Handle, 20)
	for i := range handles {
		h, err := pool.Create(fmt.Sprint(i))
		must(t, errors.Join(err, h.Write([]byte{byte(i)}, 0)))
		handles[i] = h
	}
	var wg sync.WaitGroup
	for range users {
		wg.Go(func() {
			for n := range 2000 {
				i, got := n*7%len(handles), []byte{0}
				must(t, handles[i].Read(got, 0))
				if open := disk.OpenFiles(); got[0] != byte(i) || open > limit+2*users {
					t.Errorf("file %d holds %d, with %d files open", i, got[0], open)
				}
			}
		})
	}
	wg.Wait()
	for _, h := range handles {
		h.Close()
	}
	if open := disk.OpenFiles(); open != 0 {
		t.Errorf("%d files left open", open)
	}
}

func TestSpanDelaysRemoval(t *testing.T) {
	disk, err := OpenDisk(t.TempDir())
	must(t, err)
	h, err := NewPool(disk, 0).Create("f")
	must(t, errors.Join(err, h.Write([]byte("abc"), 0)))
	span := h.Span(1, 2)
	h.Remove(func(err error) { must(t, err) })
	got := make([]byte, 2)
	if err := span.Read(got, 0); string(got) != "bc" {
		t.Errorf("read %q, %v", got, err)
	}
	span.Release()
	if names, _ := disk.List("."); len(names) > 0 {
		t.Errorf("%v remain", names)
	}
}
