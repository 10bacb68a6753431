package host

import (
	"os"

	"golang.org/x/sys/windows"
)

// FreeBytes returns the room left, for this user, on the disk that holds dir.
func FreeBytes(dir string) (int64, error) {
	var free uint64
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	}
	if err != nil {
		return 0, &os.PathError{Op: "GetDiskFreeSpaceEx", Path: dir, Err: err}
	}
	return int64(free), nil
}
