// Package journal owns simulated power cuts on a real disk. It notes how to
// undo each change to a data folder until a sync covers it, so that the folder
// of a killed node can be rolled back to what the node had made durable.
//
// A note is written before its change, and a sync is noted before it returns.
// So at whatever instant the process dies, every unsynced change can be undone,
// and none that the broker knew to be synced will be.
package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

const lockName = "journal.lock"

// FS is a data folder whose unsynced changes are noted.
type FS struct {
	vfs.FS
	lock io.Closer

	// mu is held across a change of names, but never across a sync. It comes after a writer's lock.
	mu    sync.Mutex
	store *store
}

// Open returns the folder dataDir with a journal in dir, which must be outside
// it and on the same file system. It goes on with the journal of an earlier process.
func Open(dataDir, dir string) (*FS, error) {
	disk, err := vfs.OpenDisk(dataDir)
	if err != nil {
		return nil, err
	}
	j := &FS{FS: disk}
	if j.lock, err = lock(dir); err != nil {
		return nil, err
	}
	if j.store, err = load(dataDir, dir); err == nil {
		err = j.store.compact()
	}
	if err != nil {
		j.Close()
		return nil, fmt.Errorf("opening the journal in %s: %w", dir, err)
	}
	return j, nil
}

func lock(dir string) (held io.Closer, err error) {
	folder, err := vfs.OpenDisk(dir)
	if err == nil {
		held, err = folder.Lock(lockName)
	}
	if errors.Is(err, vfs.ErrLocked) {
		return nil, fmt.Errorf("the journal in %s belongs to a running broker", dir)
	}
	return held, err
}

// Close leaves the journal as a kill would. Later changes fail.
func (j *FS) Close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.store != nil {
		j.store.close()
		j.store.broken = fs.ErrClosed
	}
	_ = j.lock.Close()
}

// Open implements vfs.FS.
func (j *FS) Open(name string) (vfs.File, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	f, err := j.FS.Open(name)
	n := j.store.find(name)
	if err != nil || n == nil {
		// A file that somebody else put there is never rolled back.
		return f, err
	}
	return &file{File: f, journal: j, node: n}, nil
}

// Create implements vfs.FS. As on a real disk, emptying a file changes no directory.
func (j *FS) Create(name string) (vfs.File, error) {
	if f, err := j.createNew(name); !errors.Is(err, fs.ErrExist) {
		return f, err
	}
	f, err := j.Open(name)
	if err != nil {
		return nil, err
	}
	if err := f.Truncate(0); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (j *FS) createNew(name string) (vfs.File, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	f := &file{journal: j}
	err := j.add(name, false, func() (err error) {
		f.File, err = j.FS.Create(name)
		return err
	})
	if err != nil {
		return nil, err
	}
	f.node = j.store.find(name)
	return f, nil
}

// Mkdir implements vfs.FS.
func (j *FS) Mkdir(name string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.add(name, true, func() error { return j.FS.Mkdir(name) }); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (j *FS) add(name string, isDir bool, change func() error) error {
	if _, err := os.Lstat(j.store.dataPath(name)); err == nil {
		return fs.ErrExist
	}
	if dir := j.store.parent(name); dir == nil || !dir.isDir {
		return &fs.PathError{Op: "create", Path: j.store.dataPath(name), Err: fs.ErrNotExist}
	}
	return j.store.commit(record{Kind: created, Name: name, Node: j.store.lastID + 1, IsDir: isDir}, nil, change)
}

// Remove implements vfs.FS.
func (j *FS) Remove(name string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	n := j.store.find(name)
	if n == nil {
		return j.FS.Remove(name)
	}
	if err := j.store.keep(n, name); err != nil {
		return err
	}
	return j.store.commit(record{Kind: removed, Name: name}, nil, func() error { return j.FS.Remove(name) })
}

// Rename implements vfs.FS.
func (j *FS) Rename(from, to string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if dir := j.store.parent(to); j.store.find(from) == nil || dir == nil || !dir.isDir {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: fs.ErrNotExist}
	}
	if err := j.store.keep(j.store.find(to), to); err != nil {
		return err
	}
	return j.store.commit(record{Kind: renamed, Name: from, To: to}, nil, func() error { return j.FS.Rename(from, to) })
}

// SyncDir implements vfs.FS. It also covers changes made while it ran, as a disk may.
func (j *FS) SyncDir(name string) error {
	if err := j.FS.SyncDir(name); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	dir := j.store.find(name)
	if dir == nil || !dir.isDir {
		return nil
	}
	return j.store.commit(record{Kind: dirSynced, Node: dir.id}, nil, nil)
}
