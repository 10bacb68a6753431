//go:build unix

package vfs

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestALockEndsThoughAStartingProgramHasItsFile(t *testing.T) {
	disk, err := OpenDisk(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		lock, err := disk.Lock("lock")
		if err != nil {
			t.Fatal(err)
		}
		inherited, err := unix.Dup(int(lock.(lockedFile).Fd()))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = unix.Close(inherited) })
		if err := lock.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
