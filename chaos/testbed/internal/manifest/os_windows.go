package manifest

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// lock lasts until the file is closed or the process ends.
func lock(file *os.File) error {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, new(windows.Overlapped))
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return errTaken
	}
	return err
}

// A user's profile is private by its access list, which modes do not show.
func owned(fs.FileInfo) bool          { return true }
func othersMayWrite(fs.FileInfo) bool { return false }
