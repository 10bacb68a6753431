package node

import (
	"errors"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/server"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

// ID returns the node's broker id.
func (n *Node) ID() int32 { return n.config.ID }

// Ready returns why clients are better served by another node, or nil.
func (n *Node) Ready() error {
	var fenced bool
	n.quorum.View(func(state *controller.State) { fenced = state.Broker(n.config.ID).Fenced })
	switch _, led := n.quorum.Leader(); {
	case n.quorum.Err() != nil:
		return n.quorum.Err()
	case !n.monitor.HasMajority():
		return errors.New("cut off from a majority of the nodes")
	case !led:
		return errors.New("the quorum has no leader")
	case fenced:
		return errors.New("fenced by the controller")
	}
	return nil
}

// QuorumTerm rises with each election in the quorum.
func (n *Node) QuorumTerm() uint64 { return n.quorum.Term() }

// Traffic returns what each API has served.
func (n *Node) Traffic() []server.APITraffic { return n.server.Traffic.Snapshot() }

// Connections counts the clients' connections.
func (n *Node) Connections() int { return n.server.Connections() }

// Replica returns nil if the partition has none on this node.
func (n *Node) Replica(id controller.PartitionID) *partition.Partition { return n.partitions.ByID(id) }

// Sent counts the record bytes that the node has sent to clients.
func (n *Node) Sent() *wire.SpanCounters { return &n.server.Sent }

// Replicated counts the record bytes that the node has sent to followers.
func (n *Node) Replicated() *wire.SpanCounters { return &n.replicator.Sent }
