// Package manifest owns the record of what each run has made, so that a later
// run can clear up after one that was killed.
//
// A manifest is a file of JSON lines, named after its run's random id and locked
// while the run lives. It only says where to look: nothing is touched unless it
// also bears that id, so a damaged or forged manifest cannot harm anything else.
package manifest

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
)

const (
	formatVersion = 1
	extension     = ".jsonl"
	idBytes       = 8
)

// entry is one line, with the version and one other field.
type entry struct {
	Version int    `json:"version"`
	Folder  string `json:"folder,omitempty"`
	Engine  string `json:"engine,omitempty"`
	Group   int    `json:"process_group,omitempty"`
}

// Manifest is that of a live run. Its methods may be called from any goroutine.
type Manifest struct {
	id   string
	mu   sync.Mutex
	file *os.File
}

// Dir returns the user's folder of manifests, which it makes if need be.
func Dir() (string, error) {
	state := os.Getenv("XDG_STATE_HOME")
	if home, err := os.UserHomeDir(); !filepath.IsAbs(state) && err == nil {
		state = filepath.Join(home, ".local", "state")
	}
	candidates := []string{filepath.Join(os.TempDir(), "brokerlab-state-"+strconv.Itoa(os.Getuid()))}
	if filepath.IsAbs(state) {
		candidates = []string{filepath.Join(state, "brokerlab", "runs"), candidates[0]}
	}
	var errs []error
	for _, dir := range candidates {
		err := makePrivate(dir)
		if err == nil {
			return dir, nil
		}
		errs = append(errs, err)
	}
	return "", fmt.Errorf("finding a folder for the run's manifest: %w; set XDG_STATE_HOME to one of your own", errors.Join(errs...))
}

func makePrivate(dir string) error {
	// Under sudo the home may be another user's, who could not use what root made there.
	for parent := dir; parent != filepath.Dir(parent); parent = filepath.Dir(parent) {
		if info, err := os.Stat(parent); err == nil {
			if !owned(info) && info.Mode()&os.ModeSticky == 0 {
				return fmt.Errorf("%s belongs to another user", parent)
			}
			break
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Lstat(dir)
	if err == nil && (!info.IsDir() || !owned(info) || othersMayWrite(info)) {
		err = fmt.Errorf("others may write to %s", dir)
	}
	return err
}

// Create begins the manifest of a new run in dir.
func Create(dir string) (*Manifest, error) {
	// A sweep may take the file for a dead run's, in the moment before it is locked.
	const tries = 10
	for range tries {
		var random [idBytes]byte
		_, _ = rand.Read(random[:]) // It never fails.
		id := hex.EncodeToString(random[:])
		file, err := openLocked(filepath.Join(dir, id+extension), os.O_WRONLY|os.O_CREATE|os.O_EXCL)
		if err == nil {
			return &Manifest{id: id, file: file}, nil
		} else if !errors.Is(err, errTaken) {
			return nil, fmt.Errorf("writing the run's manifest: %w", err)
		}
	}
	return nil, fmt.Errorf("writing the run's manifest in %s: %w", dir, errTaken)
}

var errTaken = errors.New("another run holds it")

func openLocked(path string, flags int) (*os.File, error) {
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err = lock(file); err == nil {
		if _, gone := os.Lstat(path); gone != nil {
			err = errTaken
		}
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// ID is what the run's containers and image must bear.
func (m *Manifest) ID() string { return m.id }

// Mark is the NAME=value that the run's processes must have in their environment.
func (m *Manifest) Mark() string { return markOf(m.id) }

func markOf(id string) string   { return "BROKERLAB_RUN=" + id }
func folderOf(id string) string { return "data-" + id }

// MakeFolder lists the run's data folder, makes it in parent, and returns its absolute path.
func (m *Manifest) MakeFolder(parent string) (string, error) {
	if parent == "" {
		parent = os.TempDir()
	}
	dir, err := filepath.Abs(filepath.Join(parent, folderOf(m.id)))
	if err == nil {
		err = m.add(entry{Folder: dir})
	}
	if err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("making the folder for data: %w", err)
	}
	return dir, nil
}

// AddEngine must come before anything is made on a container engine.
func (m *Manifest) AddEngine(address string) error { return m.add(entry{Engine: address}) }

// AddGroup lists a process group, whose id is known only once it exists.
func (m *Manifest) AddGroup(id int) error { return m.add(entry{Group: id}) }

// add does not sync, since what it guards against is the end of a process.
func (m *Manifest) add(e entry) error {
	e.Version = formatVersion
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := json.NewEncoder(m.file).Encode(e); err != nil {
		return fmt.Errorf("writing the run's manifest: %w", err)
	}
	return nil
}

// Close ends the run. Unless all was cleared, the manifest stays for the next run to act on.
func (m *Manifest) Close(cleared bool) {
	// Windows cannot remove an open file. A sweep that comes in between finds nothing to do.
	_ = m.file.Close()
	if cleared {
		_ = os.Remove(m.file.Name())
	}
}
