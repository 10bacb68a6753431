package seglog

import (
	"math"
	"path"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// worthCheckpointingBytes is the tail that takes about as long to verify at the
// next start as a checkpoint takes to write.
const worthCheckpointingBytes = 1 << 20

// Close syncs the log and gives up its files.
func (l *Log) Close() error {
	l.compactMu.Lock()
	defer l.compactMu.Unlock()
	l.upkeepMu.Lock()
	defer l.upkeepMu.Unlock()
	l.mu.Lock()
	if l.bytesToReplay >= worthCheckpointingBytes {
		l.takeSnapshot()
	}
	l.mu.Unlock()
	err := l.Sync()
	if err == nil {
		err = l.checkpoint()
	}
	for _, s := range l.shutDown() {
		s.file.Close()
	}
	return err
}

// Destroy closes the log and removes it from the disk.
func (l *Log) Destroy() {
	l.compactMu.Lock()
	defer l.compactMu.Unlock()
	l.upkeepMu.Lock()
	defer l.upkeepMu.Unlock()
	segments := l.shutDown()
	if len(segments) == 0 {
		return
	}
	disk := l.options.Files.FS()
	l.warnUnremoved(disk.Remove(path.Join(l.dir, checkpointName)))
	l.warnUnremoved(disk.Remove(path.Join(l.dir, checkpointName+vfs.TempSuffix)))
	l.DropSetAside(math.MaxInt64)
	for _, p := range l.aborted.pages {
		l.warnUnremoved(disk.Remove(l.fileName(p.lastMarker, abortedSuffix)))
	}
	for _, s := range segments {
		// Removing the directory succeeds after whichever segment goes last.
		l.removeSegment(s, func() { _ = disk.Remove(l.dir) })
	}
}

// shutDown waits for a running sync, and hands the segments to the caller.
func (l *Log) shutDown() []*segment {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	segments := l.segments
	l.segments, l.down = nil, ErrClosed
	return segments
}
