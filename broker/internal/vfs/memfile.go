package vfs

import (
	"io"
	"io/fs"
	"slices"
)

type memFile struct {
	disk   *Mem
	name   string
	node   *inode
	closed bool
}

func (m *Mem) newFile(name string, node *inode) *memFile {
	m.openFiles++
	return &memFile{disk: m, name: name, node: node}
}

func (f *memFile) do(op Op, body func()) error {
	return f.disk.do(op, f.name, func() error {
		if f.closed {
			return fs.ErrClosed
		}
		body()
		return nil
	})
}

func (f *memFile) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.do(OpRead, func() { n = copy(p, f.node.data[min(int(offset), len(f.node.data)):]) })
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *memFile) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.do(OpWrite, func() {
		f.node.edit(edit{at: int(offset), data: slices.Clone(p)})
		n = len(p)
	})
	return n, err
}

func (f *memFile) Truncate(size int64) error {
	return f.do(OpTruncate, func() { f.node.edit(edit{at: int(size), resize: true}) })
}

// Sync covers only what was written before the call, however long a hook holds
// it up, because a real disk promises no more.
func (f *memFile) Sync() error {
	f.disk.mu.Lock()
	edits := f.node.syncedEdits + len(f.node.unsynced)
	f.disk.mu.Unlock()
	return f.do(OpSync, func() { f.node.syncFirst(edits) })
}

func (f *memFile) Size() (int64, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	return int64(len(f.node.data)), nil
}

func (f *memFile) Close() error {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	if f.closed {
		return fs.ErrClosed
	}
	f.closed = true
	f.disk.openFiles--
	return nil
}
