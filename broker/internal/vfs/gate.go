package vfs

import "sync"

// Gate lets changes through to disks until it is shut. Its zero value is open.
type Gate struct {
	mu   sync.RWMutex
	shut error
}

// Shut waits for the changes under way, and fails every later one with cause.
func (g *Gate) Shut(cause error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shut = cause
}

func (g *Gate) pass(change func() error) error {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.shut != nil {
		return g.shut
	}
	return change()
}

// Guard returns fs behind the gate. Files can still be read and closed once it is shut.
func (g *Gate) Guard(fs FS) FS { return gatedFS{fs, g} }

type gatedFS struct {
	FS
	gate *Gate
}

func (g gatedFS) Open(name string) (File, error)   { return g.open(g.FS.Open, name) }
func (g gatedFS) Create(name string) (File, error) { return g.open(g.FS.Create, name) }

func (g gatedFS) open(how func(string) (File, error), name string) (File, error) {
	file := gatedFile{gate: g.gate}
	err := g.gate.pass(func() (err error) {
		file.File, err = how(name)
		return err
	})
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (g gatedFS) Mkdir(name string) error {
	return g.gate.pass(func() error { return g.FS.Mkdir(name) })
}

func (g gatedFS) Rename(from, to string) error {
	return g.gate.pass(func() error { return g.FS.Rename(from, to) })
}

func (g gatedFS) Remove(name string) error {
	return g.gate.pass(func() error { return g.FS.Remove(name) })
}

func (g gatedFS) SyncDir(dir string) error {
	return g.gate.pass(func() error { return g.FS.SyncDir(dir) })
}

type gatedFile struct {
	File
	gate *Gate
}

// Unwrap lets sendfile read the real file.
func (f gatedFile) Unwrap() File {
	if decorated, ok := f.File.(interface{ Unwrap() File }); ok {
		return decorated.Unwrap()
	}
	return f.File
}

func (f gatedFile) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.gate.pass(func() error {
		n, err = f.File.WriteAt(p, offset)
		return err
	})
	return n, err
}

func (f gatedFile) Sync() error { return f.gate.pass(f.File.Sync) }

func (f gatedFile) Truncate(size int64) error {
	return f.gate.pass(func() error { return f.File.Truncate(size) })
}
