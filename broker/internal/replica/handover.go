package replica

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
)

// catchUpTimeout bounds how long writes are kept out while a successor catches up.
const catchUpTimeout = 2 * time.Second

func (r *Replicator) handOver(ctx context.Context, choose partition.Choice, prefer bool) (resume func(), err error) {
	catchUp, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	moves, resume := r.Partitions.HandOver(catchUp, choose)
	if len(moves) == 0 {
		return resume, nil
	}
	for i := range moves {
		moves[i].Prefer = prefer
	}
	return resume, r.ask(ctx, controller.Requests{From: r.Self, Moves: moves})
}

// returnLeaders gives partitions back to their preferred leaders, once those are in sync.
func (r *Replicator) returnLeaders(ctx context.Context) {
	for r.Settings.RebalanceLeaders && peer.Pause(ctx, time.Duration(r.Settings.RebalanceCheckSeconds)*time.Second) {
		resume, err := r.handOver(ctx, func(_ controller.PartitionID, p controller.Partition) int32 { return p.Replicas[0] }, false)
		resume()
		if err != nil && ctx.Err() == nil {
			r.Logger.Warn("cannot return partitions to their preferred leaders", "cause", err)
		}
	}
}

// Abdicate gives away every partition that has another replica in sync, and takes no more writes to them.
func (r *Replicator) Abdicate(ctx context.Context) error {
	_, err := r.handOver(ctx, func(_ controller.PartitionID, p controller.Partition) int32 {
		for _, id := range p.Replicas {
			if id != r.Self.ID && slices.Contains(p.InSync, id) {
				return id
			}
		}
		return controller.NoLeader
	}, false)
	return err
}

// MoveLeader makes an in-sync replica the leader, and the preferred one, of a partition that this node leads.
func (r *Replicator) MoveLeader(ctx context.Context, id controller.PartitionID, to int32) error {
	resume, err := r.handOver(ctx, func(led controller.PartitionID, _ controller.Partition) int32 {
		if led == id {
			return to
		}
		return controller.NoLeader
	}, true)
	defer resume()
	if err != nil {
		return err
	}
	var now controller.Partition
	r.Quorum.View(func(state *controller.State) { now, _ = state.Partition(id) })
	if now.Leader != to {
		return fmt.Errorf("node %d cannot take over: the leader is %d and the replicas in sync are %v", to, now.Leader, now.InSync)
	}
	return nil
}
