package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	fileMode = 0o640
	dirMode  = 0o750
)

type disk struct{ root string }

// OpenDisk returns the real folder at root, which it creates if need be.
func OpenDisk(root string) (FS, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	return disk{root}, mkdirAllDurably(root)
}

// mkdirAllDurably syncs the parent of each directory that it makes: synced
// files are of no use in a folder that a power cut takes away.
func mkdirAllDurably(dir string) error {
	_, err := os.Stat(dir)
	parent := filepath.Dir(dir)
	if !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := mkdirAllDurably(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return err
	}
	return syncDir(parent)
}

func (d disk) path(name string) string { return filepath.Join(d.root, filepath.FromSlash(name)) }

func (d disk) open(name string, flags int) (File, error) {
	f, err := openFile(d.path(name), os.O_RDWR|flags)
	if err != nil {
		return nil, err
	}
	return diskFile{f}, nil
}

func (d disk) Open(name string) (File, error)   { return d.open(name, 0) }
func (d disk) Create(name string) (File, error) { return d.open(name, os.O_CREATE|os.O_TRUNC) }
func (d disk) Rename(from, to string) error     { return os.Rename(d.path(from), d.path(to)) }
func (d disk) Remove(name string) error         { return os.Remove(d.path(name)) }
func (d disk) SyncDir(dir string) error         { return syncDir(d.path(dir)) }

func (d disk) Mkdir(name string) error {
	if err := os.Mkdir(d.path(name), dirMode); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (d disk) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(d.path(dir))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func (d disk) Lock(name string) (io.Closer, error) {
	f, err := openFile(d.path(name), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	if err := lockFile(f); err != nil {
		_ = f.Close()
		return nil, err
	}
	return lockedFile{f}, nil
}

type lockedFile struct{ *os.File }

// Close unlocks first, since a program that is being started has a copy of the descriptor.
func (f lockedFile) Close() error { return errors.Join(unlockFile(f.File), f.File.Close()) }

type diskFile struct{ *os.File }

func (f diskFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
