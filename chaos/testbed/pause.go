package testbed

import (
	"context"
	"errors"
	"fmt"

	"github.com/brokerlab/brokerlab/chaos"
)

func checkPause(o Options) error {
	if fault := o.firstOf(chaos.Pause, chaos.MoveController); fault != "" && !canFreeze {
		return fmt.Errorf("%w: the fault %s needs Linux or macOS", errors.ErrUnsupported, fault)
	}
	return nil
}

// Pause freezes a running node, with whatever it started.
func (c *Cluster) Pause(_ context.Context, node string) error {
	n, err := c.node(node)
	if err != nil {
		return err
	}
	p := c.processOf(n)
	if p == nil || !p.alive() {
		return fmt.Errorf("pausing %s: it is not running", n.label)
	}
	if err := p.freeze(); err != nil {
		return fmt.Errorf("pausing %s: %w", n.label, err)
	}
	return nil
}

// Resume lets a paused node go on, and leaves any other alone.
func (c *Cluster) Resume(_ context.Context, node string) error {
	n, err := c.node(node)
	if err != nil {
		return err
	}
	if p := c.processOf(n); p != nil && p.alive() {
		if err := p.thaw(); err != nil && !p.asked.Load() {
			return fmt.Errorf("resuming %s: %w", n.label, err)
		}
	}
	return nil
}
