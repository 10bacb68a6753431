package faultfs

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// plainFile is the part of a loopback file that a handle shows. The rest,
// passthrough above all, would let writes go by unseen.
type plainFile interface {
	fs.FileReader
	fs.FileWriter
	fs.FileFsyncer
	fs.FileAllocater
	fs.FileReleaser
	fs.FileGetattrer
	fs.FileSetattrer
	fs.FileLseeker
}

// handle is an open file.
type handle struct {
	plainFile
	node *node
	fd   int
}

func (n *node) newHandle(file fs.FileHandle) *handle {
	h := &handle{plainFile: file.(plainFile), node: n}
	h.fd, _ = file.(fs.FilePassthroughFder).PassthroughFd()
	n.mount.open.Store(h, nil)
	return h
}

// stat cannot fail on an open descriptor.
func (h *handle) stat() (stat unix.Stat_t) {
	_ = unix.Fstat(h.fd, &stat)
	return stat
}

func (h *handle) ReadAt(p []byte, offset int64) (int, error) { return unix.Pread(h.fd, p, offset) }

func (h *handle) Write(ctx context.Context, data []byte, offset int64) (uint32, syscall.Errno) {
	m := h.node.mount
	h.node.changing.Lock()
	defer h.node.changing.Unlock()
	file, end := h.stat(), offset+int64(len(data))
	if errno := m.admit(end > file.Size); errno != 0 {
		return 0, errno
	}
	if err := m.undo.beforeWrite(file.Ino, h, file.Size, offset, end); err != nil {
		return 0, fs.ToErrno(err)
	}
	return h.plainFile.Write(ctx, data, offset)
}

// Allocate only reserves room. A program that cannot punch a hole writes zeroes.
func (h *handle) Allocate(ctx context.Context, offset, length uint64, mode uint32) syscall.Errno {
	if mode&^unix.FALLOC_FL_KEEP_SIZE != 0 {
		return syscall.EOPNOTSUPP
	}
	h.node.changing.Lock()
	defer h.node.changing.Unlock()
	before := h.stat()
	errno := h.node.mount.admit(true)
	if errno == 0 {
		errno = h.plainFile.Allocate(ctx, offset, length, mode)
		h.node.mount.undo.resized(before.Ino, before.Size, h.stat().Size)
	}
	return errno
}

// Fsync is also where fdatasync, msync and the writes of O_SYNC and O_DSYNC arrive.
func (h *handle) Fsync(ctx context.Context, flags uint32) syscall.Errno {
	if errno := h.node.mount.admitSync(callerKilled(ctx)); errno != 0 {
		return errno
	}
	errno := h.plainFile.Fsync(ctx, flags)
	if errno == 0 {
		h.node.changing.Lock()
		defer h.node.changing.Unlock()
		h.node.mount.undo.settle(h.stat().Ino)
	}
	return errno
}

func (h *handle) Release(context.Context) syscall.Errno {
	h.release()
	return 0
}

func (h *handle) release() {
	h.node.changing.Lock()
	defer h.node.changing.Unlock()
	if file := h.stat(); file.Nlink == 0 {
		h.node.mount.undo.settle(file.Ino)
	} else if !h.node.mount.doomed.Load() {
		h.node.mount.undo.closed(file.Ino)
	}
	h.node.mount.open.Delete(h)
	_ = h.plainFile.Release(context.Background()) // Nobody waits for the outcome of a release.
}

// callerKilled returns a test for a SIGKILL that waits for a request to end. The
// request's own cancellation will not do, since any signal causes that.
func callerKilled(ctx context.Context) func() bool {
	return func() bool {
		caller, known := fuse.FromContext(ctx)
		if !known {
			return false
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", caller.Pid))
		_, rest, _ := strings.Cut(string(status), "SigPnd:\t")
		mask, _, _ := strings.Cut(rest, "\n")
		pending, _ := strconv.ParseUint(mask, 16, 64)
		return pending&(1<<(syscall.SIGKILL-1)) != 0
	}
}
