package faultfs

import (
	"errors"
	"io"
	"os"
	"sync"
)

const pageBytes = 4096

// undoLog knows what a power cut leaves of each file that has unsynced changes.
// It models ext4 just after a commit of its journal: names and truncations are
// durable, and data is not. A page is saved at most once between two syncs, so
// the log never outgrows the files.
type undoLog struct {
	// saved holds pages, each in a slot.
	saved *os.File

	mu        sync.Mutex
	files     map[inode]*unsynced
	slots     int64
	freeSlots []int64
}

type inode = uint64

// unsynced is the durable state of a file that has changed since.
type unsynced struct {
	// The file has size bytes, which are zero from zeroFrom on.
	size, zeroFrom int64
	// slots has the old content of overwritten pages, by their number.
	slots map[int64]int64
	// dirtyEnd is where the furthest write ended.
	dirtyEnd int64
	// emptied says that it was truncated to nothing, after which ext4 flushes it at its close.
	emptied bool
}

func newUndoLog(scratchDir string) (*undoLog, error) {
	saved, err := os.CreateTemp(scratchDir, "undo-*")
	if err != nil {
		return nil, err
	}
	return &undoLog{saved: saved, files: map[inode]*unsynced{}}, os.Remove(saved.Name())
}

func (u *undoLog) close() { _ = u.saved.Close() } // Nobody will read it.

// track must be called with mu held.
func (u *undoLog) track(id inode, size int64) *unsynced {
	if u.files[id] == nil {
		u.files[id] = &unsynced{size: size, zeroFrom: size, slots: map[int64]int64{}}
	}
	return u.files[id]
}

// beforeWrite saves what a write to a file of this size is about to destroy.
func (u *undoLog) beforeWrite(id inode, file io.ReaderAt, size, from, to int64) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	f := u.track(id, size)
	f.dirtyEnd = max(f.dirtyEnd, to)
	for page := from / pageBytes; max(from, page*pageBytes) < min(to, f.zeroFrom); page++ {
		if _, saved := f.slots[page]; saved {
			continue
		}
		var old [pageBytes]byte
		if _, err := file.ReadAt(old[:], page*pageBytes); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		slot := u.slots
		if last := len(u.freeSlots) - 1; last >= 0 {
			slot, u.freeSlots = u.freeSlots[last], u.freeSlots[:last]
		} else {
			u.slots++
		}
		if _, err := u.saved.WriteAt(old[:], slot*pageBytes); err != nil {
			return err
		}
		f.slots[page] = slot
	}
	return nil
}

// resized follows a truncation, which may also extend a file.
func (u *undoLog) resized(id inode, from, to int64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	f := u.track(id, from)
	if to > from {
		f.size = to
	}
	f.size, f.zeroFrom, f.dirtyEnd = min(f.size, to), min(f.zeroFrom, to), min(f.dirtyEnd, to)
	f.emptied = f.emptied || to == 0 && from > 0
}

// closed follows the last close of an open file.
func (u *undoLog) closed(id inode) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if f := u.files[id]; f != nil && f.emptied {
		u.forget(id)
	}
}

// settle makes a file durable as it is. It also serves for one that is gone.
func (u *undoLog) settle(id inode) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.forget(id)
}

func (u *undoLog) forget(id inode) {
	if f := u.files[id]; f != nil {
		for _, slot := range f.slots {
			u.freeSlots = append(u.freeSlots, slot)
		}
		delete(u.files, id)
	}
}

func (u *undoLog) settleAll() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.files, u.slots, u.freeSlots = map[inode]*unsynced{}, 0, nil
}
