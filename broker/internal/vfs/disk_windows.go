package vfs

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

func openFile(path string, flags int) (*os.File, error) { return os.OpenFile(path, flags, fileMode) }

func lockFile(f *os.File) error {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, new(windows.Overlapped))
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrLocked
	}
	return os.NewSyscallError("LockFileEx", err)
}

func unlockFile(f *os.File) error {
	return os.NewSyscallError("UnlockFileEx", windows.UnlockFileEx(windows.Handle(f.Fd()), 0, 1, 0, new(windows.Overlapped)))
}

// IsFull reports whether an error is for want of room on the disk.
func IsFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}

// syncDir has nothing to call: Windows offers no sync for directories.
func syncDir(string) error { return nil }

// DescriptorLimit returns how many files and sockets the process may have open.
// Windows sets no practical limit, so this is our own.
func DescriptorLimit() int { return 1 << 15 }
