package node

import (
	"context"
	"errors"
	"fmt"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

// HandOver gives the node's partitions, and the quorum if it leads that, to
// other nodes. It is the step before Close. It does nothing where too few other
// nodes are left to decide anything.
func (n *Node) HandOver(ctx context.Context) error {
	if len(n.config.Peers) <= 1 || !n.monitor.HasMajority() || n.quorum.Err() != nil {
		return nil //nolint:nilerr // Close reports a failed quorum.
	}
	if err := n.replicator.Abdicate(ctx); err != nil {
		return fmt.Errorf("handing over partitions: %w", err)
	}
	if err := n.monitor.Leave(ctx); err != nil {
		return fmt.Errorf("leaving the in-sync sets: %w", err)
	}
	if err := n.quorum.Resign(ctx); err != nil {
		return fmt.Errorf("handing over the quorum: %w", err)
	}
	return nil
}

// View calls read with the metadata as this node has it, which it must neither change nor keep.
func (n *Node) View(read func(*controller.State)) { n.quorum.View(read) }

// CatchUp returns once the node has every change to the metadata that was committed before the call.
func (n *Node) CatchUp(ctx context.Context) error {
	return n.quorum.Commit(ctx, func(*controller.State) []controller.Record { return nil })
}

// Controller returns the node that this one takes to lead the quorum.
func (n *Node) Controller() (id int32, known bool) { return n.quorum.Leader() }

// MoveLeader makes an in-sync replica the leader, and the preferred one, of a partition that this node leads.
func (n *Node) MoveLeader(ctx context.Context, topic string, partition, to int32) error {
	p, err := n.partitions.Get(topic, partition)
	if err != nil {
		return errors.New("this node has no such partition")
	}
	return n.replicator.MoveLeader(ctx, p.ID, to)
}

// Observe calls observer with the metadata as this node has it, and then after
// each change. It must be quick, and must neither change nor keep the state.
func (n *Node) Observe(observer func(*controller.State)) { n.quorum.Observe(observer) }
