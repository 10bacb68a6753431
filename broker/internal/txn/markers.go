package txn

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
)

// The pauses between attempts at a marker double from one to the other.
const (
	firstMarkerPause = 2 * time.Millisecond
	lastMarkerPause  = 250 * time.Millisecond
)

// marking asks a node to append a marker to partitions that it leads.
//
// An attempt that was given up must not land after a later one succeeded, or it
// would end the producer's next transaction. Calls to one node keep their order,
// and the leader epoch rules out the attempts that went to another.
type marking struct {
	marker batch.Marker
	raised bool
	// from is the coordinator's partition.
	from    controller.PartitionID
	targets []target
}

type target struct {
	Partition
	topicID     controller.TopicID
	leaderEpoch int32
}

// writeMarkers reports true once every partition that still exists has
// committed the marker. It gives up only when ctx ends, as it does for a coordinator that has been replaced.
func (s *Service) writeMarkers(ctx context.Context, decision Decision, from controller.PartitionID, coordinatorEpoch int32) bool {
	template := marking{from: from, raised: decision.Raised, marker: batch.Marker{
		ProducerID: decision.Producer.ID, ProducerEpoch: decision.Producer.Epoch, CoordinatorEpoch: coordinatorEpoch, Commit: decision.Commit,
	}}
	left := decision.Partitions
	for pause := firstMarkerPause; ctx.Err() == nil; pause = min(2*pause, lastMarkerPause) {
		if left = s.attemptMarkers(ctx, template, left); len(left) == 0 {
			return true
		}
		peer.Pause(ctx, pause)
	}
	return false
}

// attemptMarkers returns the partitions that may still lack the marker.
func (s *Service) attemptMarkers(ctx context.Context, template marking, partitions []Partition) (left []Partition) {
	byLeader := map[int32][]target{}
	var unknown []Partition
	s.options.Quorum.View(func(state *controller.State) {
		for _, p := range partitions {
			if !Exists(state, p) {
				unknown = append(unknown, p)
				continue
			}
			topic := state.TopicByName(p.Topic)
			if placed := &topic.Partitions[p.Index]; placed.Leader == controller.NoLeader {
				left = append(left, p)
			} else {
				byLeader[placed.Leader] = append(byLeader[placed.Leader], target{p, topic.ID, placed.LeaderEpoch})
			}
		}
	})
	awaits := make(map[int32]outcomes, len(byLeader))
	for node, targets := range byLeader {
		if template.targets = targets; node != s.options.Self.ID {
			awaits[node] = s.call(node, template.encode(), len(targets))
		}
	}
	if template.targets = byLeader[s.options.Self.ID]; len(template.targets) > 0 {
		awaits[s.options.Self.ID] = s.markHere(&template)
	}
	for node, await := range awaits {
		for i, err := range await(ctx) {
			if err != nil {
				p := byLeader[node][i].Partition
				s.options.Logger.Debug("a transaction's marker has to be sent again", "topic", p.Topic, "partition", p.Index, "cause", err)
				left = append(left, p)
			}
		}
	}
	return append(left, s.withoutDeleted(ctx, unknown)...)
}

// Exists reports whether the metadata has a partition.
func Exists(state *controller.State, p Partition) bool {
	topic := state.TopicByName(p.Topic)
	return topic != nil && p.Index >= 0 && int(p.Index) < len(topic.Partitions)
}

// withoutDeleted asks the quorum, since a partition that this node does not know may only be new.
func (s *Service) withoutDeleted(ctx context.Context, unknown []Partition) (kept []Partition) {
	if len(unknown) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := s.options.Quorum.Commit(ctx, func(state *controller.State) []controller.Record {
		kept = slices.DeleteFunc(slices.Clone(unknown), func(p Partition) bool { return !Exists(state, p) })
		return nil
	})
	if err != nil {
		return unknown
	}
	return kept
}

// markHere appends at once, and leaves only the commits to wait for.
func (s *Service) markHere(m *marking) outcomes {
	s.latestEpoch(m.from, m.marker.CoordinatorEpoch)
	errs, waits := make([]error, len(m.targets)), make([]partition.Pending, len(m.targets))
	for i, to := range m.targets {
		waits[i], errs[i] = s.appendMarker(m, to)
	}
	deadline := time.Now().Add(patience)
	return func(ctx context.Context) []error {
		for i, wait := range waits {
			if errs[i] == nil && !wait.None() {
				errs[i] = wait.Await(ctx, deadline)
			}
		}
		return errs
	}
}

func (s *Service) appendMarker(m *marking, to target) (partition.Pending, error) {
	p := s.options.Partitions.ByID(controller.PartitionID{Topic: to.topicID, Index: to.Index})
	if p == nil {
		return partition.Pending{}, kerr.NotLeaderForPartition
	}
	if to.Topic == controller.OffsetsTopic {
		return s.options.MarkOffsets(to.Index, to.leaderEpoch, m.marker, m.raised)
	}
	lead, leads := p.Lead()
	if !leads || lead.Epoch() != to.leaderEpoch {
		return partition.Pending{}, kerr.NotLeaderForPartition
	}
	receipt, err := lead.AppendMarker(m.marker, m.raised)
	return receipt.Pending, err
}
