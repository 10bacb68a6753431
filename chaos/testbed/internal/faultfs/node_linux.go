package faultfs

import (
	"context"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// node is a file or a directory of a mount.
type node struct {
	*fs.LoopbackNode
	mount *mount
	// changing keeps a sync from coming between a change and its note in the undo log.
	changing sync.Mutex
}

var _ fs.NodeWrapChilder = (*node)(nil)

func (n *node) WrapChild(_ context.Context, child fs.InodeEmbedder) fs.InodeEmbedder {
	return &node{LoopbackNode: child.(*fs.LoopbackNode), mount: n.mount}
}

// backingFlags lets a handle read what it overwrites, from any buffer. The kernel
// turns O_SYNC and O_DSYNC into syncs, and O_TRUNC into a truncation.
func backingFlags(flags uint32) uint32 {
	if flags&syscall.O_ACCMODE == syscall.O_WRONLY {
		flags = flags&^syscall.O_ACCMODE | syscall.O_RDWR
	}
	return flags&^(syscall.O_DIRECT|syscall.O_SYNC) | syscall.O_CLOEXEC
}

func (n *node) Open(ctx context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	file, _, errno := n.LoopbackNode.Open(ctx, backingFlags(flags))
	if errno != 0 {
		return nil, 0, errno
	}
	return n.newHandle(file), fuse.FOPEN_KEEP_CACHE, 0
}

func (n *node) Create(ctx context.Context, name string, flags, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	if errno := n.mount.admit(true); errno != 0 {
		return nil, nil, 0, errno
	}
	child, file, _, errno := n.LoopbackNode.Create(ctx, name, backingFlags(flags), mode, out)
	if errno != 0 {
		return nil, nil, 0, errno
	}
	// The number may have been that of a file since removed.
	n.mount.undo.settle(out.Ino)
	return child, child.Operations().(*node).newHandle(file), fuse.FOPEN_KEEP_CACHE, 0
}

// Tmpfile is refused, as it is by other file systems, so that no file is written unseen.
func (n *node) Tmpfile(context.Context, uint32, uint32, *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	return nil, nil, 0, syscall.EOPNOTSUPP
}

func (n *node) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	if errno := n.mount.admit(true); errno != 0 {
		return nil, errno
	}
	return n.LoopbackNode.Mkdir(ctx, name, mode, out)
}

func (n *node) Rmdir(ctx context.Context, name string) syscall.Errno {
	if errno := n.mount.admit(false); errno != 0 {
		return errno
	}
	return n.LoopbackNode.Rmdir(ctx, name)
}

// stat returns zeroes for an entry that does not exist.
func (n *node) stat(name string) (stat syscall.Stat_t) {
	_ = syscall.Lstat(filepath.Join(n.mount.dir, n.Path(nil), name), &stat)
	return stat
}

func (n *node) Unlink(ctx context.Context, name string) syscall.Errno {
	if errno := n.mount.admit(false); errno != 0 {
		return errno
	}
	if file := n.stat(name); file.Nlink == 1 {
		n.mount.undo.settle(file.Ino)
	}
	return n.LoopbackNode.Unlink(ctx, name)
}

// Rename flushes a file that replaces another, as ext4 does for programs that forget to.
func (n *node) Rename(ctx context.Context, name string, newParent fs.InodeEmbedder, newName string, flags uint32) syscall.Errno {
	if errno := n.mount.admit(false); errno != 0 {
		return errno
	}
	moved, replaced := n.stat(name), newParent.(*node).stat(newName)
	errno := n.LoopbackNode.Rename(ctx, name, newParent, newName, flags)
	if errno == 0 && replaced.Nlink > 0 {
		n.mount.undo.settle(moved.Ino)
	}
	return errno
}

func (n *node) Setattr(ctx context.Context, file fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	size, resizes := in.GetSize()
	if !resizes {
		return n.LoopbackNode.Setattr(ctx, file, in, out)
	}
	n.changing.Lock()
	defer n.changing.Unlock()
	var before fuse.AttrOut
	errno := n.mount.admit(false)
	if errno == 0 {
		errno = n.Getattr(ctx, file, &before)
	}
	if errno == 0 {
		errno = n.LoopbackNode.Setattr(ctx, file, in, out)
	}
	if errno == 0 {
		n.mount.undo.resized(before.Ino, int64(before.Size), int64(size))
	}
	return errno
}

type plainDir interface {
	fs.FileReaddirenter
	fs.FileSeekdirer
	fs.FileReleasedirer
	fs.FileFsyncdirer
}

type dirHandle struct {
	plainDir
	mount *mount
}

func (n *node) OpendirHandle(ctx context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	dir, fuseFlags, errno := n.LoopbackNode.OpendirHandle(ctx, flags)
	if errno != 0 {
		return nil, 0, errno
	}
	h := &dirHandle{dir.(plainDir), n.mount}
	n.mount.open.Store(h, nil)
	return h, fuseFlags, 0
}

func (h *dirHandle) Fsyncdir(ctx context.Context, flags uint32) syscall.Errno {
	if errno := h.mount.admitSync(callerKilled(ctx)); errno != 0 {
		return errno
	}
	return h.plainDir.Fsyncdir(ctx, flags)
}

func (h *dirHandle) Releasedir(context.Context, uint32) { h.release() }

func (h *dirHandle) release() {
	h.mount.open.Delete(h)
	h.plainDir.Releasedir(context.Background(), 0)
}
