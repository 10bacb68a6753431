package vfs

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
)

// ErrNotOpened marks an operation that never began, because its file could not be opened.
var ErrNotOpened = errors.New("cannot open the file")

var errRevoked = errors.New("its content was discarded")

// Handle is a file of a Pool, opened whenever it is needed. Its owner holds one
// pin, and every Span of it another; the file stays on disk until all are gone.
type Handle struct {
	pool    *Pool
	name    string
	pins    atomic.Int32
	removed func(error) // set by Remove

	// nameMu keeps a removal from outlasting the handle's right to its name.
	nameMu  sync.Mutex
	revoked atomic.Bool

	// Guarded by pool.mu.
	file         File
	users        int
	newer, older *Handle
}

// Name returns the file's name within its FS.
func (h *Handle) Name() string { return h.name }

// Use calls op with the open file, which op must neither keep nor close.
func (h *Handle) Use(op func(File) error) error {
	f, err := h.pool.acquire(h)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotOpened, err)
	}
	defer h.pool.release(h)
	return op(f)
}

// Read fills p from the given offset.
func (h *Handle) Read(p []byte, offset int64) error {
	return h.Use(func(f File) error {
		_, err := f.ReadAt(p, offset)
		return err
	})
}

// Write writes p at the given offset.
func (h *Handle) Write(p []byte, offset int64) error {
	return h.Use(func(f File) error {
		_, err := f.WriteAt(p, offset)
		return err
	})
}

// Close gives up the owner's pin.
func (h *Handle) Close() { h.unpin() }

// Remove gives up the owner's pin and has the file removed with the last pin,
// at which point done is called.
func (h *Handle) Remove(done func(error)) {
	h.removed = done
	h.unpin()
}

// Revoke parts the handle from its name, which is then free for another file:
// operations that begin later fail, and a pending Remove removes nothing. It
// changes no pin, and may follow Close or Remove.
func (h *Handle) Revoke() {
	h.nameMu.Lock()
	h.revoked.Store(true)
	h.nameMu.Unlock()
	h.pool.forget(h)
}

// Gone reports whether the handle can no longer touch a file of its name.
func (h *Handle) Gone() bool { return h.revoked.Load() }

func (h *Handle) unpin() {
	if h.pins.Add(-1) > 0 {
		return
	}
	h.pool.forget(h)
	if h.removed != nil {
		h.removed(h.removeFile())
	}
}

func (h *Handle) removeFile() error {
	h.nameMu.Lock()
	defer h.nameMu.Unlock()
	if h.revoked.Load() {
		return nil
	}
	defer h.revoked.Store(true)
	return h.pool.fs.Remove(h.name)
}

// Span is a range of a file that stays readable until Release. The zero Span is empty.
type Span struct {
	handle *Handle
	offset int64
	length int64
}

// Span pins a range of the file. Only the owner may call it, before Close or Remove.
func (h *Handle) Span(offset, length int64) Span {
	h.pins.Add(1)
	return Span{h, offset, length}
}

// Len returns the span's size in bytes.
func (s Span) Len() int64 { return s.length }

// Read fills p with the span's bytes, skipping the first skip of them.
func (s Span) Read(p []byte, skip int64) error { return s.handle.Read(p, s.offset+skip) }

// Sync makes the whole of the span's file durable.
func (s Span) Sync() error { return s.handle.Use(File.Sync) }

// SendTo has the kernel send length of the span's bytes, skipping the first skip
// of them. It returns errors.ErrUnsupported if the caller has to copy instead.
func (s Span) SendTo(socket syscall.RawConn, skip, length int64) (sent int64, err error) {
	err = s.handle.Use(func(f File) error {
		sent, err = sendfile(socket, f, s.offset+skip, length)
		return err
	})
	return sent, err
}

// Release unpins the file. It must be called exactly once for a span that is not zero.
func (s Span) Release() {
	if s.handle != nil {
		s.handle.unpin()
	}
}
