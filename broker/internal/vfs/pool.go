package vfs

import "sync"

// Pool keeps a bounded number of files open and closes the least recently used
// one to make room. Only files in the middle of an operation can exceed the bound.
type Pool struct {
	fs    FS
	limit int

	mu   sync.Mutex
	open int
	idle Handle // head of a ring of open, unused handles, newest first
}

// NewPool returns a pool that keeps up to limit files of fs open.
func NewPool(fs FS, limit int) *Pool {
	p := &Pool{fs: fs, limit: limit}
	p.idle.older, p.idle.newer = &p.idle, &p.idle
	return p
}

// FS returns the file system under the pool.
func (p *Pool) FS() FS { return p.fs }

// Handle returns a handle on an existing file, without opening it.
func (p *Pool) Handle(name string) *Handle {
	h := &Handle{pool: p, name: name}
	h.pins.Store(1)
	return h
}

// Create makes an empty file and returns a handle on it.
func (p *Pool) Create(name string) (*Handle, error) {
	f, err := p.fs.Create(name)
	if err != nil {
		return nil, err
	}
	h := p.Handle(name)
	p.adopt(h, f)
	p.release(h)
	return h, nil
}

// acquire keeps h's file open until release.
func (p *Pool) acquire(h *Handle) (File, error) {
	if h.revoked.Load() {
		return nil, errRevoked
	}
	p.mu.Lock()
	if f := h.file; f != nil {
		h.use()
		p.mu.Unlock()
		return f, nil
	}
	p.mu.Unlock()
	f, err := p.fs.Open(h.name)
	if err != nil {
		return nil, err
	}
	if h.revoked.Load() {
		// The name may have passed to another file before it was opened.
		_ = f.Close()
		return nil, errRevoked
	}
	return p.adopt(h, f), nil
}

// adopt acquires h with f as its file, unless another goroutine opened it first.
func (p *Pool) adopt(h *Handle, f File) File {
	p.mu.Lock()
	if winner := h.file; winner != nil {
		h.use()
		p.mu.Unlock()
		_ = f.Close()
		return winner
	}
	h.file, h.users = f, 1
	p.open++
	p.mu.Unlock()
	return f
}

func (p *Pool) release(h *Handle) {
	var evicted File
	p.mu.Lock()
	if h.users--; h.users == 0 {
		h.newer, h.older = &p.idle, p.idle.older
		h.newer.older, h.older.newer = h, h
		if p.open > p.limit {
			evicted = p.detach(p.idle.newer)
		}
	}
	p.mu.Unlock()
	closeEvicted(evicted)
}

// forget closes the file of a handle that nobody can use again, unless an operation is still on it.
func (p *Pool) forget(h *Handle) {
	var evicted File
	p.mu.Lock()
	if h.file != nil && h.users == 0 {
		evicted = p.detach(h)
	}
	p.mu.Unlock()
	closeEvicted(evicted)
}

func (p *Pool) detach(h *Handle) File {
	f := h.file
	h.unlink()
	h.file = nil
	p.open--
	return f
}

// closeEvicted drops the error because durability rests on Sync alone, which
// covers a file's data whichever descriptor wrote it.
func closeEvicted(f File) {
	if f != nil {
		_ = f.Close()
	}
}

func (h *Handle) use() {
	if h.users++; h.users == 1 {
		h.unlink()
	}
}

func (h *Handle) unlink() {
	h.newer.older, h.older.newer = h.older, h.newer
	h.newer, h.older = nil, nil
}
