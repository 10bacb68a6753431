package seglog

import (
	"path"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// Sync makes everything appended so far survive a power cut. Appends go on meanwhile.
func (l *Log) Sync() error {
	if err := l.syncBelow(l.end.Load()); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// Now that the data is on disk a checkpoint costs little, so it comes sooner.
	if l.down == nil && l.bytesToReplay >= l.checkpointBytes()/4 {
		l.takeSnapshot()
	}
	return nil
}

func (l *Log) syncBelow(offset int64) error {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	files, dirs, reached, err := l.planSync(offset)
	if err != nil {
		return err
	}
	for _, file := range files {
		if err == nil {
			err = file.Sync()
		}
		file.Release()
	}
	for _, dir := range dirs {
		if err == nil {
			err = l.options.Files.FS().SyncDir(dir)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		return l.failLocked(err)
	}
	l.synced.Store(reached)
	return nil
}

// planSync lists what has to be synced, and the offset that doing so will secure.
func (l *Log) planSync(offset int64) (files []vfs.Span, dirs []string, reached int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	reached = l.synced.Load()
	if l.down != nil || len(l.segments) == 0 {
		return nil, nil, reached, l.down
	}
	for _, s := range l.segments[l.segmentAfter(reached):] {
		if s.base >= offset {
			break
		}
		files = append(files, s.file.Span(0, s.size))
		reached = s.next
	}
	if l.dirUnsynced {
		dirs = append(dirs, l.dir)
	}
	if l.parentUnsynced {
		dirs = append(dirs, path.Dir(l.dir))
	}
	l.dirUnsynced, l.parentUnsynced = false, false
	return files, dirs, reached, nil
}
