package vfs

import (
	"io"
	"io/fs"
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
		f.resize(max(int(offset)+len(p), len(f.node.data)))
		n = copy(f.node.data[offset:], p)
	})
	return n, err
}

func (f *memFile) Truncate(size int64) error {
	return f.do(OpTruncate, func() { f.resize(int(size)) })
}

func (f *memFile) resize(size int) {
	kept := min(size, len(f.node.data))
	f.node.data = append(f.node.data[:kept], make([]byte, size-kept)...)
}

// Sync covers only what was written before the call, however long a hook holds
// it up, because a real disk promises no more.
func (f *memFile) Sync() error {
	f.disk.mu.Lock()
	written := append([]byte(nil), f.node.data...)
	f.disk.mu.Unlock()
	return f.do(OpSync, func() { f.node.syncedData = written })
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
