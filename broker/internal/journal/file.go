package journal

import (
	"math"
	"sync"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// maxStepBytes bounds the memory that saving a long truncation takes.
const maxStepBytes = 1 << 20

// writer is what all the descriptors of one file share.
type writer struct {
	// changing is held from the note of a change until the change is made.
	changing sync.Mutex
	// noted says that there is a step since the latest sync began. The steps
	// then undo whatever happens from undoneFrom on, so appends need no more of them.
	noted      bool
	undoneFrom int64
}

type file struct {
	vfs.File
	journal *FS
	node    *node
}

// Unwrap lets sendfile read the real file.
func (f *file) Unwrap() vfs.File { return f.File }

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	f.node.changing.Lock()
	defer f.node.changing.Unlock()
	if err := f.save(offset, offset+int64(len(p))); err != nil {
		return 0, err
	}
	return f.File.WriteAt(p, offset)
}

func (f *file) Truncate(size int64) error {
	f.node.changing.Lock()
	defer f.node.changing.Unlock()
	if err := f.save(size, math.MaxInt64); err != nil {
		return err
	}
	f.node.undoneFrom = min(f.node.undoneFrom, size)
	return f.File.Truncate(size)
}

// save notes how to undo a change to a range.
func (f *file) save(from, to int64) (err error) {
	n := f.node
	if !n.noted {
		if n.undoneFrom, err = f.Size(); err != nil {
			return err
		}
	}
	for to = min(to, n.undoneFrom); from < to || !n.noted; from += maxStepBytes {
		saved := make([]byte, min(max(to-from, 0), maxStepBytes))
		if _, err := f.ReadAt(saved, from); err != nil {
			return err
		}
		f.journal.mu.Lock()
		err := f.journal.store.commit(record{Kind: changed, Node: n.id, Size: n.undoneFrom, Offset: from}, saved, nil)
		f.journal.mu.Unlock()
		if err != nil {
			return err
		}
		n.noted = true
	}
	return nil
}

// Sync covers only what was written before the call, because a real disk promises no more.
func (f *file) Sync() error {
	j, n := f.journal, f.node
	n.changing.Lock()
	j.mu.Lock()
	covered := n.settled + int64(len(n.steps))
	j.mu.Unlock()
	n.noted = false
	n.changing.Unlock()

	if err := f.File.Sync(); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if covered <= n.settled {
		return nil
	}
	return j.store.commit(record{Kind: fileSynced, Node: n.id, Steps: covered - n.settled}, nil, nil)
}
