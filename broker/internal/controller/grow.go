package controller

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// Growth asks for more partitions in a topic.
type Growth struct {
	Topic string
	Total int
	// Assignment is nil, or lists the brokers for each added partition, the leader first.
	Assignment [][]int32
}

// DecideCreatePartitions returns nil or a refusal for each growth.
func (s *State) DecideCreatePartitions(growths []Growth, defaults *settings.Node) ([]Record, []error) {
	var records []Record
	errs, plan := make([]error, len(growths)), s.newCreation(defaults)
	repeated := repeats(growths, func(g Growth) string { return g.Topic })
	for i, growth := range growths {
		topic := s.TopicByName(growth.Topic)
		var added []Partition
		switch {
		case repeated[growth.Topic]:
			errs[i] = errRepeatedTopic
		case topic == nil:
			errs[i] = unknownTopic(growth.Topic)
		default:
			added, errs[i] = plan.placeAdded(topic, growth)
		}
		if errs[i] == nil {
			plan.partitionCount += len(added)
			records = append(records, Record{PartitionsAdded: &AddedPartitions{topic.ID, added}})
		}
	}
	return records, errs
}

func (c *creation) placeAdded(topic *Topic, growth Growth) ([]Partition, error) {
	more, replicas := growth.Total-len(topic.Partitions), len(topic.Partitions[0].Replicas)
	switch {
	case IsInternal(topic.Name):
		return nil, refusal.New(kerr.InvalidRequest, "more partitions in %s would part coordinators from their state", topic.Name)
	case more < 1:
		return nil, refusal.New(kerr.InvalidPartitions,
			"the topic has %d partitions, and the new total, %d, must be higher", len(topic.Partitions), growth.Total)
	case growth.Assignment == nil:
		return c.placeEvenly(TopicSpec{Partitions: more, Replicas: replicas})
	case len(growth.Assignment) != more:
		return nil, refusal.New(kerr.InvalidReplicaAssignment, "%d partitions are added, and the assignment has %d", more, len(growth.Assignment))
	}
	if err := c.checkRoom(more); err != nil {
		return nil, err
	}
	added := make([]Partition, more)
	for i, brokers := range growth.Assignment {
		if err := c.checkPlacement(Placement{int32(len(topic.Partitions) + i), brokers}, replicas); err != nil {
			return nil, err
		}
		added[i] = c.newPartition(brokers)
	}
	return added, nil
}
