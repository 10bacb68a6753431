package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// hooked is a real disk without the cost of syncing, whose process can die next to any operation.
type hooked struct {
	vfs.FS
	around func(op func() error) error
}

type hookedFile struct {
	vfs.File
	disk hooked
}

func (h hooked) open(open func(string) (vfs.File, error), name string) (vfs.File, error) {
	f, err := open(name)
	return hookedFile{f, h}, err
}

func (h hooked) Create(name string) (f vfs.File, err error) {
	err = h.around(func() (err error) { f, err = h.open(h.FS.Create, name); return err })
	return f, err
}

func (h hooked) Open(name string) (vfs.File, error) { return h.open(h.FS.Open, name) }
func (h hooked) Mkdir(name string) error            { return h.around(func() error { return h.FS.Mkdir(name) }) }
func (h hooked) Remove(name string) error           { return h.around(func() error { return h.FS.Remove(name) }) }
func (h hooked) Rename(a, b string) error           { return h.around(func() error { return h.FS.Rename(a, b) }) }
func (h hooked) SyncDir(string) error               { return h.around(func() error { return nil }) }
func (f hookedFile) Sync() error                    { return f.disk.SyncDir("") }

func (f hookedFile) Truncate(size int64) error {
	return f.disk.around(func() error { return f.File.Truncate(size) })
}

func (f hookedFile) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.disk.around(func() (err error) { n, err = f.File.WriteAt(p, offset); return err })
	return n, err
}

type rig struct {
	*FS
	t            *testing.T
	dataDir, dir string
	around       func(op func() error) error
}

func newRig(t *testing.T) *rig {
	root := t.TempDir()
	r := &rig{t: t, dataDir: filepath.Join(root, "data"), dir: filepath.Join(root, "journal")}
	must(t, errors.Join(os.Mkdir(r.dataDir, 0o777), os.Mkdir(r.dir, 0o777)))
	r.start()
	t.Cleanup(func() { r.Close() })
	return r
}

func (r *rig) start() {
	var err error
	r.FS, err = Open(r.dataDir, r.dir)
	must(r.t, err)
	r.around = func(op func() error) error { return op() }
	r.FS.FS = hooked{r.FS.FS, func(op func() error) error { return r.around(op) }}
}

func (r *rig) cut(luck *rand.Rand) Loss {
	r.Close()
	loss, err := Cut(r.dataDir, r.dir, luck)
	must(r.t, err)
	r.start()
	return loss
}

// contents has every file's bytes, and a slash for each directory, whose names begin with d.
func contents(t *testing.T, disk vfs.FS, dir string) map[string]string {
	found := map[string]string{}
	names, err := disk.List(dir)
	must(t, err)
	for _, name := range names {
		if name[0] == 'd' {
			found[path.Join(dir, name)] = "/"
			maps.Copy(found, contents(t, disk, path.Join(dir, name)))
			continue
		}
		data, err := vfs.ReadFile(disk, path.Join(dir, name))
		must(t, err)
		found[path.Join(dir, name)] = string(data)
	}
	return found
}

func onFile(name string, use func(vfs.File) error) func(vfs.FS) error {
	return func(disk vfs.FS) error {
		f, err := disk.Open(name)
		if err != nil {
			return err
		}
		defer f.Close() //nolint:errcheck // Closing changes nothing.
		return use(f)
	}
}

func write(name string, data []byte, offset int64) func(vfs.FS) error {
	return onFile(name, func(f vfs.File) error { _, err := f.WriteAt(data, offset); return err })
}

func randomOp(random *rand.Rand, existing map[string]string) (op func(vfs.FS) error, isSync bool) {
	dir := []string{".", ".", "d", "d", "d/d"}[random.IntN(5)]
	pick := func() string { return path.Join(dir, string(rune('a'+random.IntN(2)))) }
	name, other := pick(), pick()
	old, exists := existing[name]
	data := bytes.Repeat([]byte{byte(1 + random.IntN(255))}, 1+random.IntN(1500))
	at := int64(random.IntN(len(old) + 100))
	switch n := random.IntN(16); {
	case existing[dir] == "" && dir != ".":
		return func(disk vfs.FS) error { return disk.Mkdir(dir) }, false
	case n < 3:
		return func(disk vfs.FS) error { return disk.SyncDir(dir) }, true
	case n == 3 && dir != ".":
		return func(disk vfs.FS) error { return disk.Remove(dir) }, false
	case !exists || n == 4:
		return func(disk vfs.FS) error {
			// Mem makes a new file where a real disk empties the old one.
			if _, isModel := disk.(*vfs.Mem); isModel && exists {
				return onFile(name, func(f vfs.File) error { return f.Truncate(0) })(disk)
			}
			f, err := disk.Create(name)
			if err != nil {
				return err
			}
			return f.Close()
		}, false
	case n < 7:
		return write(name, data, int64(len(old))), false
	case n < 9:
		return write(name, data, at), false
	case n < 10:
		return onFile(name, func(f vfs.File) error { return f.Truncate(at) }), false
	case n < 13:
		return onFile(name, vfs.File.Sync), true
	case n < 15 && name != other:
		return func(disk vfs.FS) error { return disk.Rename(name, other) }, false
	default:
		return func(disk vfs.FS) error { return disk.Remove(name) }, false
	}
}

// dieDuring ends the process just before or after the disk's part of an operation.
func (r *rig) dieDuring(op func(vfs.FS) error, after bool) (made bool) {
	r.around = func(change func() error) error {
		made = after && change() == nil
		panic(r)
	}
	defer func() {
		if cause := recover(); cause != nil && cause != any(r) {
			panic(cause)
		}
	}()
	return op(r) == nil
}

func TestAPowerCutLeavesWhatTheModelDoes(t *testing.T) {
	for seed := range uint64(25) {
		random, r, model := rand.New(rand.NewPCG(seed, 0)), newRig(t), vfs.NewMem()
		for i := range 200 {
			op, isSync := randomOp(random, contents(t, model, "."))
			if random.IntN(20) == 0 {
				r.store.spareBytes = -1
			}
			if random.IntN(12) > 0 {
				if got, want := op(r), op(model); (got == nil) != (want == nil) {
					t.Fatalf("seed %d, step %d: got %v, want %v", seed, i, got, want)
				}
				continue
			}
			if r.dieDuring(op, random.IntN(2) == 0) && !isSync {
				must(t, op(model))
			}
			if random.IntN(3) == 0 {
				r.cut(nil)
				model = model.PowerCut(nil)
			} else {
				r.Close()
				r.start()
			}
			if got, want := contents(t, r, "."), contents(t, model, "."); !maps.Equal(got, want) {
				t.Fatalf("seed %d, step %d: got %s, want %s", seed, i, sizes(got), sizes(want))
			}
		}
	}
}

func sizes(files map[string]string) (text string) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text += fmt.Sprintf("%s:%d ", name, len(files[name]))
	}
	return text
}

func TestARecordCutShortIsLeftOut(t *testing.T) {
	r := newRig(t)
	must(t, vfs.Replace(r, "a", []byte("synced")))
	before := r.store.logBytes
	r.dieDuring(write("a", []byte("lost"), 0), false)
	whole, err := os.ReadFile(r.store.logPath())
	must(t, err)
	for end := int(before); end <= len(whole); end++ {
		r.Close()
		must(t, os.WriteFile(r.store.logPath(), whole[:end], 0o666))
		if r.cut(nil); contents(t, r, ".")["a"] != "synced" {
			t.Fatalf("with %d bytes of journal: %q", end, contents(t, r, "."))
		}
	}
}

func TestASyncCoversNothingWrittenWhileItRan(t *testing.T) {
	r := newRig(t)
	must(t, vfs.Replace(r, "a", nil))
	must(t, write("a", []byte("before"), 0)(r))
	plain := r.around
	r.around = func(func() error) error {
		r.around = plain
		return write("a", []byte("DURING"), 3)(r)
	}
	must(t, onFile("a", vfs.File.Sync)(r))
	if loss := r.cut(nil); contents(t, r, ".")["a"] != "before" || loss != (Loss{Bytes: 6}) {
		t.Errorf("got %q after losing %+v", contents(t, r, "."), loss)
	}
}

func TestAMoveBetweenDirectoriesLosesNoFile(t *testing.T) {
	r := newRig(t)
	must(t, errors.Join(vfs.Replace(r, "a", []byte("synced")), r.Mkdir("d"), r.Rename("a", "d/a"), r.SyncDir(".")))
	if r.cut(nil); !maps.Equal(contents(t, r, "."), map[string]string{"d": "/", "d/a": "synced"}) {
		t.Errorf("got %q", contents(t, r, "."))
	}
}

func TestATornWriteKeepsSomeSectorsByItsSeed(t *testing.T) {
	const synced, overwritten = 20*sectorBytes + 100, 4 * sectorBytes
	tear := func(seed uint64) string {
		r := newRig(t)
		must(t, vfs.Replace(r, "a", bytes.Repeat([]byte("o"), synced)))
		must(t, write("a", bytes.Repeat([]byte("n"), 200*sectorBytes), overwritten)(r))
		r.cut(rand.New(rand.NewPCG(seed, 0)))
		return contents(t, r, ".")["a"]
	}
	holes := 0
	for seed := range uint64(5) {
		got := tear(seed)
		if got != tear(seed) || got == tear(seed+100) {
			t.Errorf("seed %d does not decide the tear", seed)
		}
		old, tail := got[overwritten:synced], got[synced:]
		if strings.Trim(got[:overwritten], "o") != "" || strings.Contains(old, "\x00") || !strings.Contains(old, "on") {
			t.Errorf("seed %d: want untouched bytes, and then old and new ones", seed)
		}
		holes += strings.Count(tail, "\x00n")
		for i := 1; i < len(got); i++ {
			if got[i] != got[i-1] && i%sectorBytes != 0 && i != synced {
				t.Fatalf("seed %d: torn inside a sector, at %d", seed, i)
			}
		}
	}
	if holes == 0 {
		t.Error("no append has data after a hole")
	}
}

func TestTheJournalLetsGoOfWhatIsSynced(t *testing.T) {
	r := newRig(t)
	for range 20 {
		must(t, vfs.Replace(r, "a", make([]byte, 1<<20)))
	}
	if kept, _ := filepath.Glob(filepath.Join(r.dir, keptPrefix+"*")); len(kept) > 8 {
		t.Errorf("it holds %d replaced files", len(kept))
	}
}

func TestThePowerOfARunningOrUnjournalledNodeIsNotCut(t *testing.T) {
	r := newRig(t)
	if _, err := Cut(r.dataDir, r.dir, nil); err == nil || !strings.Contains(err.Error(), "running broker") {
		t.Errorf("running: %v", err)
	}
	if _, err := Cut(r.dataDir, r.dir+"-missing", nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("without a journal: %v", err)
	}
}
