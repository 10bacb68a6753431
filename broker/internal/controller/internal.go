package controller

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// The topics in which the coordinators keep their state.
const (
	OffsetsTopic      = "__consumer_offsets"
	TransactionsTopic = "__transaction_state"
)

// IsInternal reports whether only the broker itself may write to a topic of that name.
func IsInternal(name string) bool { return name == OffsetsTopic || name == TransactionsTopic }

// DecideCreateInternal creates OffsetsTopic or TransactionsTopic, or returns it
// if it exists. Nodes lists all of the cluster's, even those that have never
// registered: they get replicas too, since none can be added later.
func (s *State) DecideCreateInternal(name string, id TopicID, nodes []int32, defaults *settings.Node) ([]Record, Outcome) {
	if existing := s.TopicByName(name); existing != nil {
		return nil, Outcome{Topic: existing}
	}
	shape, configs := internalShape(name, defaults)
	replicas := min(int(shape.Replicas), len(nodes))
	live := slices.DeleteFunc(slices.Clone(nodes), func(id int32) bool { return !s.live(id) })
	if len(live) <= replicas/2 {
		return nil, Outcome{Err: refusal.New(kerr.CoordinatorNotAvailable,
			"%s is to have %d replicas, and only %d brokers are live", name, replicas, len(live))}
	}
	plan := s.newCreation(defaults)
	plan.nodes = nodes
	topic, err := plan.add(TopicSpec{ID: id, Name: name, Partitions: int(shape.Partitions), Replicas: replicas, Configs: configs})
	if err != nil {
		return nil, Outcome{Err: err}
	}
	return []Record{{TopicCreated: topic}}, Outcome{Topic: topic}
}

func internalShape(name string, defaults *settings.Node) (settings.InternalTopic, map[string]*string) {
	shape := defaults.Groups.Topic
	configs := map[string]*string{"cleanup.policy": new("compact"), "compression.type": new("producer")}
	if name == TransactionsTopic {
		shape = defaults.Transactions.Topic
		configs["compression.type"] = new("uncompressed")
		configs[minInSyncConfig] = new(strconv.FormatInt(defaults.Transactions.MinInSyncReplicas, 10))
		configs[uncleanConfig] = new("false")
	}
	configs["segment.bytes"] = new(strconv.FormatInt(shape.SegmentBytes, 10))
	return shape, configs
}
