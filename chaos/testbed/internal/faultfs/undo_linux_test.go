package faultfs

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDisk(t *testing.T) *Disk {
	d, err := New(t.TempDir(), t.TempDir())
	must(t, err)
	t.Cleanup(d.Close)
	return d
}

func resize(data []byte, size int) []byte {
	return append(data[:min(len(data), size)], make([]byte, max(size-len(data), 0))...)
}

// The model keeps two whole copies: what was written, and what is durable.
func TestTheUndoLogLeavesWhatTheModelDoes(t *testing.T) {
	d := newDisk(t)
	file, err := os.Create(filepath.Join(d.dir, "file"))
	must(t, err)
	defer func() { must(t, file.Close()) }()
	info, err := file.Stat()
	must(t, err)
	id := info.Sys().(*syscall.Stat_t).Ino

	const limit = 6 * pageBytes
	random := rand.New(rand.NewPCG(1, 0))
	var written, durable []byte
	var kept, lost int
	for step := range 5000 {
		switch at, n := random.IntN(limit), random.IntN(12); {
		case n < 7:
			data := bytes.Repeat([]byte{byte(1 + step%255)}, 1+random.IntN(2*pageBytes))
			must(t, d.undo.beforeWrite(id, file, int64(len(written)), int64(at), int64(at+len(data))))
			_, err := file.WriteAt(data, int64(at))
			must(t, err)
			written = resize(written, max(len(written), at+len(data)))
			copy(written[at:], data)
		case n < 9:
			must(t, file.Truncate(int64(at)))
			d.undo.resized(id, int64(len(written)), int64(at))
			if at > len(written) || at < len(durable) {
				durable = resize(durable, at)
			}
			written = resize(written, at)
		case n < 10:
			d.undo.settle(id)
			durable = slices.Clone(written)
		default:
			var luck *rand.Rand
			if n == 11 {
				luck = random
			}
			discarded, err := d.CutPower(luck)
			must(t, err)
			got, err := os.ReadFile(file.Name())
			must(t, err)
			if luck == nil && !bytes.Equal(got, durable) || len(got) < len(durable) || len(got) > len(written) {
				t.Fatalf("step %d: got %d bytes, with %d durable and %d written", step, len(got), len(durable), len(written))
			}
			if discarded == 0 && !bytes.Equal(got, written) && bytes.ContainsFunc(written[len(got):], func(r rune) bool { return r != 0 }) {
				t.Fatalf("step %d: data was discarded, and none was counted", step)
			}
			for i, old := range resize(durable, len(got)) {
				switch {
				case got[i] != old && got[i] != written[i]:
					t.Fatalf("step %d: byte %d is neither the old nor the new", step, i)
				case got[i] != old:
					kept++
				case got[i] != written[i] && luck != nil:
					lost++
				}
			}
			written, durable = got, slices.Clone(got)
		}
		if d.undo.slots > limit/pageBytes+2 {
			t.Fatalf("step %d: the log has %d pages, which is more than the file", step, d.undo.slots)
		}
	}
	if kept == 0 || lost == 0 {
		t.Errorf("torn writes kept %d bytes and lost %d", kept, lost)
	}
}
