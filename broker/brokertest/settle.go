package brokertest

import (
	"context"
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

// Settle waits until the cluster has dealt with everything done to it so far.
// Nodes that are down or cut off from the majority have been taken out of
// service. All others serve, and are in sync on each of their partitions, and
// each of those has a leader. Call it between faults, as in a rolling restart.
//
// A cluster cannot settle without a majority, or while a partition waits for a
// dead replica that alone has all its records, and may not while a node is only partly cut off.
func (c *Cluster) Settle(ctx context.Context) error {
	return c.await(ctx, "the cluster to settle", func(ctx context.Context) error {
		runs, err := c.upToDate(ctx)
		if err != nil {
			return err
		}
		for _, r := range c.inTouch() {
			if !slices.Contains(runs, r) {
				return fmt.Errorf("node %d has not reached the controller", r.id)
			}
		}
		for _, r := range runs {
			if r.node.View(func(state *controller.State) { err = unsettled(state, runs) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// unsettled returns the first way in which the metadata does not reflect that just these nodes are well.
func unsettled(state *controller.State, well []*run) error {
	isWell := func(id int32) bool { return find(well, id) != nil }
	for _, b := range state.Brokers() {
		switch {
		case b.Fenced && isWell(b.ID):
			return fmt.Errorf("node %d is not back in service", b.ID)
		case !b.Fenced && !isWell(b.ID):
			return fmt.Errorf("node %d has not been taken out of service", b.ID)
		}
	}
	for t := range state.AllTopics() {
		for i, p := range t.Partitions {
			for _, id := range p.Replicas {
				switch {
				case !isWell(id):
				case p.Leader == controller.NoLeader:
					return fmt.Errorf("%s/%d has no leader", t.Name, i)
				case !slices.Contains(p.InSync, id):
					return fmt.Errorf("node %d is not in sync on %s/%d", id, t.Name, i)
				}
			}
		}
	}
	return nil
}
