package brokertest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// catchUpTimeout bounds the wait for a node that has links to a majority, but not to the controller.
const catchUpTimeout = 2 * time.Second

func (c *Cluster) isMajority(nodes int) bool { return 2*nodes > len(c.members) }

func (c *Cluster) running() (runs []*run) {
	for _, m := range c.members {
		if r := m.run.Load(); r != nil {
			runs = append(runs, r)
		}
	}
	return runs
}

// neighbours returns the running nodes that r can talk with, itself included.
func (c *Cluster) neighbours(r *run) []*run {
	return slices.DeleteFunc(c.running(), func(other *run) bool { return !c.network.linked(r.id, other.id) })
}

// inTouch returns the running nodes that can talk with a majority.
func (c *Cluster) inTouch() []*run {
	return slices.DeleteFunc(c.running(), func(r *run) bool { return !c.isMajority(len(c.neighbours(r))) })
}

// canStart reports whether a run is sure to find a controller. Where its
// neighbours have other neighbours, the controller may be out of its reach.
func (c *Cluster) canStart(r *run) bool {
	group, voters := c.neighbours(r), 0
	for _, other := range group {
		if !slices.Equal(c.neighbours(other), group) {
			return false
		}
		if c.members[other.id-1].voter.Load() {
			voters++
		}
	}
	// A new cluster has no voter yet, and takes every node.
	return c.isMajority(voters) || len(group) == len(c.members)
}

// upToDate returns the nodes that it could bring up to date with the metadata: at least one, or an error.
func (c *Cluster) upToDate(ctx context.Context) ([]*run, error) {
	runs := c.inTouch()
	if len(runs) == 0 {
		return nil, errors.New("no majority of the nodes is running and linked")
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	var asking sync.WaitGroup
	for i, r := range runs {
		asking.Go(func() {
			if !r.serving() || r.node.CatchUp(ctx) != nil {
				runs[i] = nil
			}
		})
	}
	asking.Wait()
	if runs = slices.DeleteFunc(runs, func(r *run) bool { return r == nil || r.host.crashed.Load() }); len(runs) == 0 {
		return nil, errors.New("no node has reached a controller")
	}
	return runs, nil
}

// find returns nil if none of the runs is of that node.
func find(runs []*run, id int32) *run {
	for _, r := range runs {
		if r.id == id {
			return r
		}
	}
	return nil
}
