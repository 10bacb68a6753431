package journal

import (
	"bufio"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	logName    = "journal"
	keptPrefix = "kept-"
	// slackBytes is how far a journal may outgrow twice its useful part.
	slackBytes = 4 << 20
)

// store is a journal's folder: its records, and links to removed files that a
// power cut would bring back. It is never synced, since it only has to outlive a kill.
type store struct {
	*tree
	dataDir, dir string
	log          *os.File
	logBytes     int64
	// spareBytes is how much more it may take before it is compacted.
	spareBytes int64
	// broken is set once the log no longer matches the tree.
	broken error
}

func (s *store) dataPath(name string) string {
	return filepath.Join(s.dataDir, filepath.FromSlash(name))
}

func (s *store) logPath() string { return filepath.Join(s.dir, logName) }

func (s *store) keptPath(n *node) string {
	return filepath.Join(s.dir, keptPrefix+strconv.FormatUint(n.id, 10))
}

// load reads the journal. Without one, whatever the data folder holds counts as synced.
func load(dataDir, dir string) (s *store, err error) {
	s = &store{tree: newTree(), dataDir: dataDir, dir: dir}
	if s.log, err = os.Open(s.logPath()); errors.Is(err, fs.ErrNotExist) {
		return s, s.adopt(s.root(), ".")
	} else if err != nil {
		return nil, err
	}
	s.tree, err = replay(s.log, func(name string) bool {
		_, err := os.Lstat(s.dataPath(name))
		return err == nil
	})
	if err != nil {
		s.close()
	}
	return s, err
}

func (s *store) adopt(dir *node, name string) error {
	entries, err := os.ReadDir(s.dataPath(name))
	for _, entry := range entries {
		child := s.node(s.lastID+1, entry.IsDir())
		dir.live[entry.Name()], dir.synced[entry.Name()] = child, child
		if child.isDir {
			err = errors.Join(err, s.adopt(child, path.Join(name, entry.Name())))
		}
	}
	return err
}

func (s *store) close() {
	if s.log != nil {
		_ = s.log.Close() // Every write to it was checked.
	}
}

// commit writes a record, makes the change that it describes if there is one,
// and applies it. After an error the record is gone again.
func (s *store) commit(r record, saved []byte, change func() error) error {
	if s.broken == nil && s.spareBytes < 0 {
		s.broken = s.compact()
	}
	if s.broken != nil {
		return s.broken
	}
	r.Length = int64(len(saved))
	n, err := s.log.WriteAt(r.encode(saved), s.logBytes)
	if err == nil && change != nil {
		err = change()
	}
	if err != nil {
		s.broken = s.log.Truncate(s.logBytes)
		return err
	}
	s.logBytes += int64(n)
	s.spareBytes -= int64(n)
	s.apply(r, s.logBytes-r.Length)
	return nil
}

// keep holds on to the content of a file that is about to lose its name.
func (s *store) keep(n *node, name string) error {
	if n == nil || n.isDir {
		return nil
	}
	info, err := os.Stat(s.dataPath(name))
	if err == nil {
		n.keptBytes = info.Size()
		s.spareBytes -= n.keptBytes
		err = os.Link(s.dataPath(name), s.keptPath(n))
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// compact replaces the log, in one rename, by one that holds only what still matters.
func (s *store) compact() (err error) {
	s.nodes = s.reachable()
	fresh := s.logPath() + ".tmp"
	if err := s.writeSnapshot(fresh); err != nil {
		return err
	}
	// Windows replaces no open file.
	s.close()
	if err := os.Rename(fresh, s.logPath()); err != nil {
		return err
	}
	if s.log, err = os.OpenFile(s.logPath(), os.O_RDWR, 0); err != nil {
		return err
	}
	s.spareBytes = s.logBytes + slackBytes
	for _, n := range s.nodes {
		s.spareBytes += n.keptBytes
	}
	return s.dropKept(s.nodes)
}

func (s *store) writeSnapshot(name string) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	s.logBytes = 0
	write := func(r record, saved []byte) {
		n, _ := out.Write(r.encode(saved)) // Flush has the error.
		s.logBytes += int64(n)
	}
	for _, n := range s.nodes {
		for name, child := range n.live {
			write(record{Kind: liveEntry, Dir: n.id, Name: name, Node: child.id, IsDir: child.isDir}, nil)
		}
		for name, child := range n.synced {
			write(record{Kind: syncedEntry, Dir: n.id, Name: name, Node: child.id, IsDir: child.isDir}, nil)
		}
		for i, step := range n.steps {
			saved, readErr := s.saved(step)
			err = errors.Join(err, readErr)
			write(record{Kind: changed, Node: n.id, Size: step.size, Offset: step.offset, Length: step.length}, saved)
			n.steps[i].savedAt = s.logBytes - step.length
		}
	}
	return errors.Join(err, out.Flush(), file.Close())
}

func (s *store) saved(step step) ([]byte, error) {
	saved := make([]byte, step.length)
	_, err := s.log.ReadAt(saved, step.savedAt)
	return saved, err
}

// dropKept lets go of every kept file but the needed ones.
func (s *store) dropKept(needed map[nodeID]*node) error {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		digits, isKept := strings.CutPrefix(entry.Name(), keptPrefix)
		if id, bad := strconv.ParseUint(digits, 10, 64); isKept && bad == nil && needed[id] == nil {
			err = errors.Join(err, os.Remove(filepath.Join(s.dir, entry.Name())))
		}
	}
	return err
}
