package api

import (
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

// locate returns the replica, and its topic's name, for a partition in a Produce or Fetch request.
func (s *Service) locate(tp *wire.TopicPartition, version int16) (*partition.Partition, string, error) {
	if version >= wire.FirstTopicIDVersion {
		return s.Partitions.GetByTopicID(tp.TopicID, tp.Partition)
	}
	p, err := s.Partitions.Get(tp.Topic, tp.Partition)
	return p, tp.Topic, err
}

// leaderOf returns nil unless a broker is known to lead a partition in a Produce or Fetch request.
func (s *Service) leaderOf(tp wire.TopicPartition) (hint *wire.LeaderHint) {
	s.Quorum.View(func(state *controller.State) {
		topic := state.TopicByName(tp.Topic)
		if tp.Topic == "" {
			topic = state.TopicByID(tp.TopicID)
		}
		if topic == nil {
			return
		}
		if p, exists := state.Partition(controller.PartitionID{Topic: topic.ID, Index: tp.Partition}); exists && p.Leader != controller.NoLeader {
			at := state.Broker(p.Leader)
			hint = &wire.LeaderHint{ID: p.Leader, Epoch: p.LeaderEpoch, Host: at.Host, Port: at.Port}
		}
	})
	return hint
}

// otherLeader is leaderOf, but never names this node, which has just said that it does not lead.
func (s *Service) otherLeader(tp wire.TopicPartition) *wire.LeaderHint {
	if hint := s.leaderOf(tp); hint != nil && hint.ID != s.NodeID {
		return hint
	}
	return nil
}
