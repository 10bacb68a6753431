package partition

import (
	"context"
	"slices"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

// Choice picks the replica that should lead instead of this one, or controller.NoLeader.
type Choice func(id controller.PartitionID, state controller.Partition) int32

// HandOver stops writes to the partitions for which choose names an in-sync
// successor, and waits until each successor has the whole log, so that not even
// a write with acks=1 is lost. It returns the moves that are ready when the
// context ends. Resume lets writes in again wherever this node still leads.
func (s *Set) HandOver(ctx context.Context, choose Choice) (moves []controller.Move, resume func()) {
	type paused struct {
		*Partition
		role *role
		to   int32
	}
	var all []paused
	for _, p := range s.All() {
		p.mu.Lock()
		if r := p.role.Load(); r.leads && p.Err() == nil {
			if to := choose(p.ID, p.state); to != r.leader && slices.Contains(p.state.InSync, to) {
				p.handingOver++
				all = append(all, paused{p, r, to})
			}
		}
		p.mu.Unlock()
	}
	for _, p := range all {
		// Waiting for the commit as well spares producers a retry.
		err := p.await(ctx, p.role, func() (bool, error) {
			end := p.log.EndOffset()
			return p.leader.Holds(p.to, end) && (p.highWatermark.Load() >= end || !p.leader.Enough() || ctx.Err() != nil), nil
		})
		if err == nil {
			moves = append(moves, controller.Move{PartitionID: p.ID, LeaderEpoch: p.role.epoch, To: p.to})
		}
	}
	return moves, func() {
		for _, p := range all {
			p.mu.Lock()
			p.handingOver--
			p.mu.Unlock()
		}
	}
}
