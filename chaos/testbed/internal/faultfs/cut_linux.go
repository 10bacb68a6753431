package faultfs

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

const (
	sectorBytes = 512
	// raggedBytes is how much of a torn append has holes in it.
	raggedBytes = 64 << 10
)

// CutPower rolls the folder of a stopped node back, and returns how many bytes
// it discarded. With luck nil only what was synced survives. Otherwise luck
// picks which unsynced sectors do.
func (d *Disk) CutPower(luck *rand.Rand) (discarded int64, err error) {
	u := d.undo
	u.mu.Lock()
	defer u.mu.Unlock()
	err = filepath.WalkDir(d.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		id := info.Sys().(*syscall.Stat_t).Ino
		if u.files[id] == nil {
			return nil
		}
		file, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			return err
		}
		r := rollback{file: file, luck: luck, firstLost: -1}
		r.restore(u.files[id], u.saved, info.Size())
		u.forget(id)
		discarded += r.discarded
		return errors.Join(r.err, file.Close())
	})
	return discarded, err
}

// rollback works on one file, until its first error.
type rollback struct {
	file      *os.File
	luck      *rand.Rand
	firstLost int64
	discarded int64
	err       error
}

func (r *rollback) restore(f *unsynced, saved *os.File, written int64) {
	for _, page := range slices.Sorted(maps.Keys(f.slots)) {
		old := make([]byte, min(max(f.zeroFrom-page*pageBytes, 0), pageBytes))
		_, err := saved.ReadAt(old, f.slots[page]*pageBytes)
		r.err = errors.Join(r.err, err)
		r.put(old, page*pageBytes)
	}
	end, size := f.zeroFrom, f.size
	if r.luck != nil && f.dirtyEnd > end {
		// An append reaches the disk whole up to its first lost sector, and for a stretch after it in any order.
		whole := max(end, (end+r.luck.Int64N(f.dirtyEnd-end))/sectorBytes*sectorBytes)
		end = min(f.dirtyEnd, whole+raggedBytes, written)
		size = max(size, end)
		r.firstLost = whole / sectorBytes
		r.put(make([]byte, max(end-whole, 0)), whole)
	}
	r.discarded += max(f.dirtyEnd-end, 0)
	r.err = errors.Join(r.err, r.file.Truncate(end), r.file.Truncate(size))
}

// put writes old bytes over the sectors that did not reach the disk.
func (r *rollback) put(old []byte, offset int64) {
	var now [sectorBytes]byte
	for len(old) > 0 && r.err == nil {
		n := min(sectorBytes-offset%sectorBytes, int64(len(old)))
		_, r.err = r.file.ReadAt(now[:n], offset)
		if r.err == nil && !bytes.Equal(now[:n], old[:n]) && (r.luck == nil || offset/sectorBytes == r.firstLost || r.luck.IntN(2) == 0) {
			_, r.err = r.file.WriteAt(old[:n], offset)
			r.discarded += n
		}
		old, offset = old[n:], offset+n
	}
}
