package controller

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

func (c *creation) checkRoom(partitions int) error {
	if partitions > MaxPartitions-c.partitionCount {
		return refusal.New(kerr.PolicyViolation,
			"%d more partitions would exceed the limit of %d; there are %d", partitions, MaxPartitions, c.partitionCount)
	}
	return nil
}

func (c *creation) placeEvenly(spec TopicSpec) ([]Partition, error) {
	if spec.Partitions == Unspecified {
		spec.Partitions = int(c.defaults.DefaultPartitions)
	}
	if spec.Replicas == Unspecified {
		spec.Replicas = int(c.defaults.DefaultReplicas)
	}
	var live, fenced []int32
	for _, id := range c.nodes {
		if c.state.live(id) {
			live = append(live, id)
		} else {
			fenced = append(fenced, id)
		}
	}
	switch brokers := len(live) + len(fenced); {
	case spec.Partitions < 1:
		return nil, refusal.New(kerr.InvalidPartitions, "a topic needs at least one partition, not %d", spec.Partitions)
	case spec.Replicas < 1 || spec.Replicas > brokers:
		return nil, refusal.New(kerr.InvalidReplicationFactor,
			"the replication factor is %d, and must be from 1 to the number of brokers, which is %d", spec.Replicas, brokers)
	case len(live) == 0:
		return nil, refusal.New(kerr.InvalidReplicationFactor, "no broker is live")
	}
	if err := c.checkRoom(spec.Partitions); err != nil {
		return nil, err
	}
	// Brokers that are down get replicas only if the live ones are too few.
	brokers := live
	if spec.Replicas > len(live) {
		brokers = slices.Concat(live, fenced)
	}
	partitions := make([]Partition, spec.Partitions)
	for i := range partitions {
		partitions[i] = c.newPartition(spread(brokers, c.partitionCount+i, spec.Replicas))
	}
	return partitions, nil
}

// spread places the cluster's nth partition. Leaders take turns, and each round
// shifts the followers, so that a dead broker's partitions do not all go to one other.
func spread(brokers []int32, n, replicas int) []int32 {
	first, round := n%len(brokers), n/len(brokers)
	placed := []int32{brokers[first]}
	for i := range replicas - 1 {
		placed = append(placed, brokers[(first+1+(round+i)%(len(brokers)-1))%len(brokers)])
	}
	return placed
}

func (c *creation) placeAsAssigned(spec TopicSpec) ([]Partition, error) {
	if spec.Partitions != Unspecified || spec.Replicas != Unspecified {
		return nil, refusal.New(kerr.InvalidRequest, "with an assignment, the numbers of partitions and replicas must be -1")
	}
	if err := c.checkRoom(len(spec.Assignment)); err != nil {
		return nil, err
	}
	partitions := make([]Partition, len(spec.Assignment))
	for _, p := range spec.Assignment {
		if p.Partition < 0 || int(p.Partition) >= len(partitions) || partitions[p.Partition].Replicas != nil {
			return nil, refusal.New(kerr.InvalidReplicaAssignment, "the assignment must list each partition from 0 to %d once", len(partitions)-1)
		}
		if err := c.checkPlacement(p, len(spec.Assignment[0].Brokers)); err != nil {
			return nil, err
		}
		partitions[p.Partition] = c.newPartition(p.Brokers)
	}
	return partitions, nil
}

func (c *creation) checkPlacement(p Placement, replicas int) error {
	valid := len(p.Brokers) == replicas && slices.ContainsFunc(p.Brokers, c.state.live)
	for i, broker := range p.Brokers {
		valid = valid && slices.Contains(c.nodes, broker) && !slices.Contains(p.Brokers[:i], broker)
	}
	if !valid {
		return refusal.New(kerr.InvalidReplicaAssignment,
			"partition %d needs as many different brokers of this cluster as the others, one of them live", p.Partition)
	}
	return nil
}

// newPartition needs a live replica.
func (c *creation) newPartition(replicas []int32) Partition {
	inSync := slices.DeleteFunc(slices.Clone(replicas), func(id int32) bool { return !c.state.live(id) })
	return Partition{Leader: inSync[0], Replicas: replicas, InSync: inSync}
}
