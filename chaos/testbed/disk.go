package testbed

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"sync/atomic"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/chaos/testbed/internal/faultfs"
)

var (
	powerFaults   = []chaos.Action{chaos.PowerCut, chaos.TornWrite}
	failureFaults = []chaos.Action{chaos.DiskFull, chaos.IOError, chaos.SlowSync}
)

// disk is what stands between a node and its folder. The zero disk is nothing.
type disk struct {
	// journalDir is where a node of the reference broker notes what it has not synced.
	journalDir string
	// fuse does that for any process, and can also fail.
	fuse *faultfs.Disk
	// damage says what was done to its files, until it has served again.
	damage atomic.Pointer[string]
}

// firstOf returns the first of the faults that is among the actions, or nothing.
func (o Options) firstOf(actions ...chaos.Action) chaos.Action {
	if i := slices.IndexFunc(o.Faults, func(a chaos.Action) bool { return slices.Contains(actions, a) }); i >= 0 {
		return o.Faults[i]
	}
	return ""
}

// journalled says that the reference broker can do without a mount, but must keep a journal.
func (o Options) journalled() bool {
	return o.firstOf(powerFaults...) != "" && o.firstOf(failureFaults...) == ""
}

// mountedFor returns a fault for which the system needs mounts, or nothing.
func mountedFor(s system, o Options) chaos.Action {
	if _, keepsJournal := s.(*reference); keepsJournal {
		return o.firstOf(failureFaults...)
	}
	return o.firstOf(slices.Concat(powerFaults, failureFaults)...)
}

func checkDisk(s system, o Options) error {
	fault := mountedFor(s, o)
	if fault == "" {
		return nil
	}
	if err := faultfs.Check(); err != nil {
		where := ""
		if slices.Contains(powerFaults, fault) {
			where = "on any system but the reference broker, "
		}
		return fmt.Errorf("%w: %sthe fault %s needs Linux, root and /dev/fuse (%w)", errors.ErrUnsupported, where, fault, err)
	}
	return nil
}

// fitDisks has every node run on a mount, if a fault needs that.
func (c *Cluster) fitDisks(s system, o Options) (err error) {
	if mountedFor(s, o) == "" {
		return nil
	}
	for _, n := range c.plan.nodes {
		if n.disk.fuse, err = faultfs.New(n.dir, c.dataDir); err != nil {
			return fmt.Errorf("preparing the disk of %s: %w", n.label, err)
		}
	}
	return nil
}

// closeDisks has nothing to unmount, since a mount ends with its process.
func (c *Cluster) closeDisks() {
	if c.plan != nil {
		for _, n := range c.plan.nodes {
			if n.disk.fuse != nil {
				n.disk.fuse.Close()
			}
		}
	}
}

// run calls life, which must start cmd on the same goroutine and wait for it.
func (d *disk) run(cmd *exec.Cmd, life func()) error {
	if d.fuse == nil {
		life()
		return nil
	}
	return d.fuse.Run(cmd, life)
}

// excusesExit says that a node which has just ended was driven to it by a fault.
func (d *disk) excusesExit() bool {
	status := d.status()
	return d.damage.Load() != nil || status.Hurt || status.Slow
}

func (d *disk) status() faultfs.Status {
	if d.fuse == nil {
		return faultfs.Status{}
	}
	return d.fuse.Status()
}

// explainStart takes the outcome of a start, and blames a failure on the disk if a fault is at work there.
func (d *disk) explainStart(err error) error {
	switch damage := d.damage.Load(); {
	case err == nil:
		d.damage.Store(nil)
	case damage != nil:
		return fmt.Errorf("it does not start on its damaged disk (%s): %w", *damage, err)
	case d.status().Hurt:
		return fmt.Errorf("it does not start while its disk fails: %w", err)
	}
	return err
}
