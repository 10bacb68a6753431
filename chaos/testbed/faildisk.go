package testbed

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/chaos/testbed/internal/faultfs"
)

// FailDisk implements chaos.DiskFailer, if Options.Faults had such a fault. A
// node that the fault drives to exit has not crashed, and the Heal starts it again.
func (c *Cluster) FailDisk(_ context.Context, node string, f chaos.DiskFailure) (chaos.Heal, error) {
	n, err := c.node(node)
	switch {
	case err != nil:
		return nil, err
	case !slices.Contains(failureFaults, f.Action):
		return nil, fmt.Errorf("%q is no failure of a disk", f.Action)
	case n.disk.fuse == nil:
		return nil, fmt.Errorf("%w: the cluster was not launched for the fault %s", errors.ErrUnsupported, f.Action)
	}
	fault := faultfs.Fault{Full: f.Action == chaos.DiskFull, Broken: f.Action == chaos.IOError, Count: int64(f.Count)}
	if f.Action == chaos.SlowSync {
		fault.SyncDelay = f.Delay
	}
	lift := n.disk.fuse.Inject(fault)
	return func(ctx context.Context) (chaos.Bite, error) {
		struck := lift()
		recovery, err := c.revive(ctx, n)
		return chaos.Bite{Confirmed: struck > 0, Evidence: describeFailure(f, struck) + recovery}, err
	}, nil
}

func describeFailure(f chaos.DiskFailure, struck int64) string {
	switch {
	case f.Action == chaos.SlowSync && struck == 0:
		return "it synced nothing"
	case f.Action == chaos.SlowSync:
		return fmt.Sprintf("slowed %s by %v", count(struck, "sync"), f.Delay)
	case struck == 0:
		return "it wrote nothing"
	case f.Action == chaos.DiskFull:
		return fmt.Sprintf("failed %s with ENOSPC", count(struck, "operation"))
	default:
		return fmt.Sprintf("failed %s with EIO", count(struck, "operation"))
	}
}

// revive restarts a node that has met a failed operation, as an operator would:
// one that still runs may have taken logs offline for good, and nothing outside it can tell.
func (c *Cluster) revive(ctx context.Context, n *member) (evidence string, err error) {
	p, status := c.processOf(n), n.disk.status()
	switch {
	case p == nil || p.asked.Load() || status.Failing:
		// Another fault has it, and will bring it back.
		return "", nil
	case !p.alive() && p.excused:
		evidence = "; it exited, and was started again"
	case status.Hurt:
		evidence = "; it was restarted, to bring back what it had taken offline"
	default:
		return "", nil
	}
	if err := c.Kill(ctx, n.name); err != nil {
		return "", err
	}
	if err := c.Start(ctx, n.name); err != nil {
		return "; it did not come back", err
	}
	return evidence, nil
}
