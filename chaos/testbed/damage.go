package testbed

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/brokerlab/brokerlab/broker"
	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/chaos/testbed/internal/damage"
	"github.com/brokerlab/brokerlab/internal/units"
)

// Wipe implements chaos.Wiper. The node is prepared as for its first start, in the same cluster.
func (c *Cluster) Wipe(ctx context.Context, node string) error {
	n, err := c.stoppedNode(node)
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(n.dir), n.disk.settle()); err != nil {
		return fmt.Errorf("emptying the disk of %s: %w", n.label, err)
	}
	n.disk.damage.Store(nil)
	return c.prepare(ctx, n)
}

// Damage implements chaos.Damager. A power cut or a torn write must have been among Options.Faults.
func (c *Cluster) Damage(_ context.Context, node string, d chaos.Damage) (chaos.Bite, error) {
	n, err := c.stoppedNode(node)
	if err != nil {
		return chaos.Bite{}, err
	}
	// Replicas have the same files, and one seed must not strike them all in the same place.
	name := fnv.New64a()
	_, _ = name.Write([]byte(node)) // It never fails.
	luck := rand.New(rand.NewPCG(d.Seed, name.Sum64()))
	var evidence string
	switch d.Action {
	case chaos.PowerCut:
		evidence, err = cutPower(n, nil)
	case chaos.TornWrite:
		evidence, err = cutPower(n, luck)
	case chaos.FlipBit:
		evidence, err = harm(n, damage.FlipBit, luck)
	case chaos.TruncateFile:
		evidence, err = harm(n, damage.Truncate, luck)
	default:
		err = errors.New("that is no damage to a disk")
	}
	switch {
	case errors.Is(err, damage.ErrNoData):
		return chaos.Bite{Evidence: err.Error()}, nil
	case err != nil:
		return chaos.Bite{}, fmt.Errorf("%s of %s: %w", d.Action, n.label, err)
	}
	n.disk.damage.Store(&evidence)
	return chaos.Bite{Confirmed: true, Evidence: evidence}, nil
}

func (c *Cluster) stoppedNode(name string) (*member, error) {
	n, err := c.node(name)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errors.New("the cluster is closed")
	}
	if p := c.running[n.label]; p != nil && p.alive() {
		return nil, fmt.Errorf("%s must be stopped before its disk is changed", n.label)
	}
	return n, nil
}

func cutPower(n *member, tear *rand.Rand) (evidence string, err error) {
	var bytes int64
	var entries int
	switch {
	case n.disk.fuse != nil:
		bytes, err = n.disk.fuse.CutPower(tear)
	case n.disk.journalDir != "":
		bytes, entries, err = broker.CutPower(n.dir, n.disk.journalDir, tear)
	default:
		err = fmt.Errorf("%w: the cluster was not launched for this fault", errors.ErrUnsupported)
	}
	switch {
	case entries > 0:
		evidence = fmt.Sprintf("discarded %s and %s that it had not synced", units.FormatBytes(bytes), count(int64(entries), "file name"))
	case bytes > 0:
		evidence = fmt.Sprintf("discarded %s that it had not synced", units.FormatBytes(bytes))
	default:
		evidence = "its power was cut, and no data was discarded"
	}
	return evidence, err
}

func harm(n *member, how func(string, []string, *rand.Rand) (string, error), luck *rand.Rand) (string, error) {
	evidence, err := how(n.dir, slices.Collect(maps.Keys(n.files)), luck)
	if err != nil {
		return "", err
	}
	// A later power cut must not undo the damage.
	return evidence, n.disk.settle()
}

// settle makes all that a stopped node's folder holds count as synced.
func (d *disk) settle() error {
	if d.fuse != nil {
		d.fuse.Settle()
	}
	if d.journalDir == "" {
		return nil
	}
	return errors.Join(os.RemoveAll(d.journalDir), os.Mkdir(d.journalDir, 0o777))
}

func count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return units.FormatCount(n) + " " + noun + "s"
}
