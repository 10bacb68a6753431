// Package faultfs owns a disk that can fail under any program: a FUSE mount over
// a node's folder that refuses or delays operations, and knows what is unsynced.
//
// Each life of a node gets its own mount, in a mount namespace that has no name
// and holds only that node. So the mount and its page cache end with the node,
// however the node or brokerlab ends, and everybody else sees the plain folder.
package faultfs

import (
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Disk is one node's folder, over all the lives of the node.
type Disk struct {
	dir  string
	undo *undoLog
	// doomed lasts from Doom until the next mount.
	doomed atomic.Bool

	mu     sync.Mutex
	faults []*Fault
	// failed counts the operations that were failed since the last mount.
	failed int64
}

// New returns the disk of dir, all of whose content counts as synced. What it
// needs to undo overwrites goes into a nameless file in scratchDir.
func New(dir, scratchDir string) (*Disk, error) {
	undo, err := newUndoLog(scratchDir)
	if err != nil {
		return nil, err
	}
	return &Disk{dir: dir, undo: undo}, nil
}

// Close must come after the last mount has ended.
func (d *Disk) Close() { d.undo.close() }

// Settle makes everything in the folder count as synced.
func (d *Disk) Settle() { d.undo.settleAll() }

// Doom says that the node is about to be killed. A kill closes its files, which
// a power cut would not have done, so from now on a close flushes nothing.
func (d *Disk) Doom() { d.doomed.Store(true) }

// Fault is one way in which a disk misbehaves. Reads always succeed.
type Fault struct {
	// Full fails whatever needs more room, with ENOSPC.
	Full bool
	// Broken fails every change and every sync, with EIO.
	Broken bool
	// Count, if not zero, is how many operations fail.
	Count int64
	// SyncDelay is added to every sync.
	SyncDelay time.Duration

	struck int64
	lifted chan struct{}
}

// Inject begins a fault. Lifting it returns how many operations it failed or slowed.
func (d *Disk) Inject(f Fault) (lift func() (struck int64)) {
	f.lifted = make(chan struct{})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.faults = append(d.faults, &f)
	return func() int64 {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.faults = slices.DeleteFunc(d.faults, func(other *Fault) bool { return other == &f })
		close(f.lifted)
		return f.struck
	}
}

// Status says what faults are doing to a node.
type Status struct {
	// Failing is set while a fault fails operations, and Slow while one that has slowed any lasts.
	Failing, Slow bool
	// Hurt is set if an operation failed in the node's latest life.
	Hurt bool
}

// Status may be called at any time.
func (d *Disk) Status() Status {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := Status{Hurt: d.failed > 0}
	for _, f := range d.faults {
		s.Failing = s.Failing || f.Full || f.Broken
		s.Slow = s.Slow || f.SyncDelay > 0 && f.struck > 0
	}
	return s
}

// admit returns the error that a change or a sync must fail with, if any.
func (d *Disk) admit(needsRoom bool) (errno syscall.Errno) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, f := range d.faults {
		switch {
		case f.Count > 0 && f.struck >= f.Count:
			continue
		case f.Broken:
			errno = syscall.EIO
		case f.Full && needsRoom:
			errno = syscall.ENOSPC
		default:
			continue
		}
		f.struck++
		d.failed++
	}
	return errno
}

// watchEvery is how often a slowed sync looks whether its caller was killed.
const watchEvery = 20 * time.Millisecond

// admitSync holds a sync up first. That of a killed caller never completes.
func (d *Disk) admitSync(killed func() bool) syscall.Errno {
	var slow []*Fault
	d.mu.Lock()
	for _, f := range d.faults {
		if f.SyncDelay > 0 {
			f.struck++
			slow = append(slow, f)
		}
	}
	d.mu.Unlock()
	for _, f := range slow {
		for due := time.Now().Add(f.SyncDelay); time.Now().Before(due); {
			select {
			case <-f.lifted:
				due = time.Time{}
			case <-time.After(min(watchEvery, time.Until(due))):
			}
			if killed() {
				return syscall.EINTR
			}
		}
	}
	return d.admit(false)
}
