//go:build unix

package manifest

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// lock lasts until the file is closed or the process ends.
func lock(file *os.File) error {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return errTaken
	}
	return err
}

func owned(info fs.FileInfo) bool {
	stat, known := info.Sys().(*syscall.Stat_t)
	return known && int(stat.Uid) == os.Geteuid()
}

func othersMayWrite(info fs.FileInfo) bool { return info.Mode()&0o022 != 0 }
