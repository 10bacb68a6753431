//go:build unix

package host

import (
	"os"

	"golang.org/x/sys/unix"
)

// FreeBytes returns the room left, for an ordinary user, on the disk that holds dir.
func FreeBytes(dir string) (int64, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(dir, &fs); err != nil {
		return 0, &os.PathError{Op: "statfs", Path: dir, Err: err}
	}
	return int64(fs.Bavail) * int64(fs.Bsize), nil //nolint:unconvert // The types differ between systems.
}
