package vfs

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Op names a kind of operation on a Mem.
type Op string

// The operations that Mem.Intercept reports.
const (
	OpOpen     Op = "open"
	OpCreate   Op = "create"
	OpMkdir    Op = "mkdir"
	OpList     Op = "list"
	OpRename   Op = "rename"
	OpRemove   Op = "remove"
	OpSyncDir  Op = "syncdir"
	OpRead     Op = "read"
	OpWrite    Op = "write"
	OpSync     Op = "sync"
	OpTruncate Op = "truncate"
)

// Mem is a disk in memory that knows which of its contents have been synced.
type Mem struct {
	hook atomic.Pointer[func(Op, string) error]

	mu        sync.Mutex
	root      *inode
	locks     map[string]bool
	openFiles int
}

// NewMem returns an empty disk.
func NewMem() *Mem { return &Mem{root: newDir(), locks: map[string]bool{}} }

// Intercept has hook called before each operation, with no lock held, so that
// it can count the operation, hold it up, or fail it by returning an error.
func (m *Mem) Intercept(hook func(op Op, name string) error) { m.hook.Store(&hook) }

// OpenFiles returns how many files are open.
func (m *Mem) OpenFiles() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.openFiles
}

// PowerCut returns the disk as it would be found after a power cut at this
// moment. Everything synced survives. With luck nil nothing else does;
// otherwise luck picks unsynced directory changes, truncations and parts of writes.
func (m *Mem) PowerCut(luck *rand.Rand) *Mem {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &Mem{root: m.root.survivor(luck), locks: map[string]bool{}}
}

// Kill returns the disk as a process killed at this moment leaves it: every
// write is kept, what was unsynced still is, and no lock is held. The two disks
// are independent from then on, and the new one has no hook.
func (m *Mem) Kill() *Mem {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &Mem{root: m.root.clone(map[*inode]*inode{}), locks: map[string]bool{}}
}

// do runs one operation under the lock, unless the hook fails it.
func (m *Mem) do(op Op, name string, body func() error) error {
	var err error
	if hook := m.hook.Load(); hook != nil {
		err = (*hook)(op, name)
	}
	if err == nil {
		m.mu.Lock()
		err = body()
		m.mu.Unlock()
	}
	if err != nil {
		return &fs.PathError{Op: string(op), Path: name, Err: err}
	}
	return nil
}

// inDir runs an operation on an existing directory.
func (m *Mem) inDir(op Op, name, dirName string, body func(dir *inode) error) error {
	return m.do(op, name, func() error {
		dir := m.find(dirName)
		if dir == nil || dir.entries == nil {
			return fs.ErrNotExist
		}
		return body(dir)
	})
}

func (m *Mem) find(name string) *inode {
	n := m.root
	for part := range strings.SplitSeq(path.Clean(name), "/") {
		if n != nil && part != "." {
			n = n.entries[part]
		}
	}
	return n
}

// Open implements FS.
func (m *Mem) Open(name string) (f File, err error) {
	err = m.do(OpOpen, name, func() error {
		n := m.find(name)
		if n == nil {
			return fs.ErrNotExist
		}
		f = m.newFile(name, n)
		return nil
	})
	return f, err
}

// Create implements FS.
func (m *Mem) Create(name string) (f File, err error) {
	err = m.inDir(OpCreate, name, path.Dir(name), func(dir *inode) error {
		n := new(inode)
		dir.entries[path.Base(name)] = n
		f = m.newFile(name, n)
		return nil
	})
	return f, err
}

// Mkdir implements FS.
func (m *Mem) Mkdir(name string) error {
	return m.inDir(OpMkdir, name, path.Dir(name), func(dir *inode) error {
		if m.find(name) == nil {
			dir.entries[path.Base(name)] = newDir()
		}
		return nil
	})
}

// List implements FS.
func (m *Mem) List(name string) (names []string, err error) {
	err = m.inDir(OpList, name, name, func(dir *inode) error {
		names = slices.Sorted(maps.Keys(dir.entries))
		return nil
	})
	return names, err
}

// Rename implements FS.
func (m *Mem) Rename(from, to string) error {
	return m.inDir(OpRename, from, path.Dir(to), func(dir *inode) error {
		n := m.find(from)
		if n == nil {
			return fs.ErrNotExist
		}
		delete(m.find(path.Dir(from)).entries, path.Base(from))
		dir.entries[path.Base(to)] = n
		return nil
	})
}

// Remove implements FS.
func (m *Mem) Remove(name string) error {
	return m.inDir(OpRemove, name, path.Dir(name), func(dir *inode) error {
		switch n := m.find(name); {
		case n == nil:
			return fs.ErrNotExist
		case len(n.entries) > 0:
			return errors.New("directory not empty")
		}
		delete(dir.entries, path.Base(name))
		return nil
	})
}

// SyncDir implements FS.
func (m *Mem) SyncDir(name string) error {
	return m.inDir(OpSyncDir, name, name, func(dir *inode) error {
		dir.syncedEntries = maps.Clone(dir.entries)
		return nil
	})
}

// Lock implements FS.
func (m *Mem) Lock(name string) (io.Closer, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.locks[name] {
		return nil, ErrLocked
	}
	m.locks[name] = true
	return memLock{m, name}, nil
}

type memLock struct {
	disk *Mem
	name string
}

func (l memLock) Close() error {
	l.disk.mu.Lock()
	defer l.disk.mu.Unlock()
	delete(l.disk.locks, l.name)
	return nil
}
