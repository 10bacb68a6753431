// Package vfs owns the broker's access to storage: a narrow file system
// interface, a real disk and a crashable one in memory behind it, and a pool
// that bounds how many files are open.
package vfs

import (
	"errors"
	"io"
	"path"
)

// ErrLocked reports that somebody else holds a lock.
var ErrLocked = errors.New("the lock is held")

// FS is one data folder. Names are relative to it and separated by slashes.
// A change to a directory's entries survives a power cut only after SyncDir.
type FS interface {
	// Open opens an existing file for reading and writing.
	Open(name string) (File, error)
	// Create makes an empty file, or empties an existing one.
	Create(name string) (File, error)
	// Mkdir makes a directory, unless it exists.
	Mkdir(name string) error
	// List returns the sorted names of a directory's entries.
	List(dir string) ([]string, error)
	Rename(from, to string) error
	// Remove removes a file or an empty directory.
	Remove(name string) error
	SyncDir(dir string) error
	// Lock takes an exclusive lock that ends with the process at the latest.
	Lock(name string) (io.Closer, error)
}

// File has no position, so concurrent readers need no coordination.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Sync() error
	Truncate(size int64) error
	Size() (int64, error)
}

// TempSuffix marks the file that Replace writes before it renames it.
const TempSuffix = ".tmp"

// ReadFile returns the content of a file.
func ReadFile(fs FS, name string) (data []byte, err error) {
	f, err := fs.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	size, err := f.Size()
	if err != nil || size == 0 {
		return nil, err
	}
	data = make([]byte, size)
	_, err = f.ReadAt(data, 0)
	return data, err
}

// WriteFile writes a file with no promise about what a crash leaves of it.
func WriteFile(fs FS, name string, data []byte) error {
	f, err := fs.Create(name)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(data, 0)
	return errors.Join(err, f.Close())
}

// Replace sets a file's content durably. A crash leaves the old content or the new.
func Replace(fs FS, name string, data []byte) error {
	f, err := fs.Create(name + TempSuffix)
	if err != nil {
		return err
	}
	if _, err = f.WriteAt(data, 0); err == nil {
		err = f.Sync()
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if err := fs.Rename(name+TempSuffix, name); err != nil {
		return err
	}
	return fs.SyncDir(path.Dir(name))
}

// RemoveDir removes a directory that holds only files.
func RemoveDir(fs FS, dir string) error {
	names, err := fs.List(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := fs.Remove(path.Join(dir, name)); err != nil {
			return err
		}
	}
	return fs.Remove(dir)
}
