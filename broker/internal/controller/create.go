package controller

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

const (
	// MaxPartitions bounds the partitions of all topics together, and with them memory.
	MaxPartitions = 100_000
	// Unspecified asks for the default number of partitions or replicas.
	Unspecified = -1

	maxNameBytes = 249
)

// TopicSpec asks for a topic.
type TopicSpec struct {
	ID                   TopicID // fresh and random
	Name                 string
	Partitions, Replicas int
	// Assignment places each partition by hand, in place of the two numbers.
	Assignment []Placement
	// Configs holds nil for a null value.
	Configs map[string]*string
}

// Placement lists the brokers for one partition, the leader first.
type Placement struct {
	Partition int32
	Brokers   []int32
}

// Outcome is the topic that a request concerned, or why it was refused.
type Outcome struct {
	Topic *Topic
	Err   error
}

// CheckName reports why no topic can have the given name.
func CheckName(name string) error {
	illegal := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '.' && r != '_' && r != '-'
	}
	if name == "" || name == "." || name == ".." || len(name) > maxNameBytes || strings.ContainsFunc(name, illegal) {
		return refusal.New(kerr.InvalidTopicException,
			`a topic's name is 1 to %d ASCII letters, digits, ".", "_" and "-", and not "." or ".."`, maxNameBytes)
	}
	return nil
}

// DecideCreateTopics returns one outcome for each spec.
func (s *State) DecideCreateTopics(specs []TopicSpec, defaultPartitions int) ([]Record, []Outcome) {
	mentions := map[string]int{}
	for _, spec := range specs {
		mentions[spec.Name]++
	}
	var records []Record
	outcomes := make([]Outcome, len(specs))
	plan := creation{state: s, brokers: s.brokerIDs(), partitionCount: s.partitionCount, names: map[string]string{}}
	for i, spec := range specs {
		if mentions[spec.Name] > 1 {
			outcomes[i].Err = refusal.New(kerr.InvalidRequest, "the request names the topic more than once")
			continue
		}
		topic, err := plan.add(spec, defaultPartitions)
		outcomes[i] = Outcome{topic, err}
		if err == nil {
			records = append(records, Record{TopicCreated: topic})
		}
	}
	return records, outcomes
}

// creation is the state together with the topics accepted earlier in the same request.
type creation struct {
	state          *State
	brokers        []int32
	partitionCount int
	names          map[string]string // by folded name
}

func (c *creation) add(spec TopicSpec, defaultPartitions int) (*Topic, error) {
	if err := c.checkNameFree(spec.Name); err != nil {
		return nil, err
	}
	configs, err := checkConfigs(spec.Configs)
	if err != nil {
		return nil, err
	}
	var partitions []Partition
	if len(spec.Assignment) > 0 {
		partitions, err = c.placeAsAssigned(spec)
	} else {
		partitions, err = c.placeEvenly(spec, defaultPartitions)
	}
	if err != nil {
		return nil, err
	}
	c.partitionCount += len(partitions)
	c.names[foldName(spec.Name)] = spec.Name
	return &Topic{ID: spec.ID, Name: spec.Name, Configs: configs, Partitions: partitions}, nil
}

func (c *creation) checkNameFree(name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	rival := c.names[foldName(name)]
	if id, ok := c.state.byFoldedName[foldName(name)]; ok {
		rival = c.state.topics[id].Name
	}
	switch rival {
	case "":
		return nil
	case name:
		return refusal.New(kerr.TopicAlreadyExists, "topic %q exists already", name)
	default:
		return refusal.New(kerr.InvalidTopicException, `topic %q differs from topic %q only in "." and "_"`, name, rival)
	}
}

func checkConfigs(given map[string]*string) (map[string]string, error) {
	if len(given) == 0 {
		return nil, nil
	}
	configs := map[string]string{}
	for name, value := range given {
		if value == nil {
			return nil, refusal.New(kerr.InvalidConfig, "topic config %q has a null value", name)
		}
		configs[name] = strings.TrimSpace(*value)
	}
	if err := settings.CheckTopic(configs); err != nil {
		return nil, refusal.New(kerr.InvalidConfig, "%v", err)
	}
	return configs, nil
}

func (c *creation) checkRoom(partitions int) error {
	if partitions > MaxPartitions-c.partitionCount {
		return refusal.New(kerr.PolicyViolation,
			"%d more partitions would exceed the limit of %d; there are %d", partitions, MaxPartitions, c.partitionCount)
	}
	return nil
}

func (c *creation) placeEvenly(spec TopicSpec, defaultPartitions int) ([]Partition, error) {
	if spec.Partitions == Unspecified {
		spec.Partitions = defaultPartitions
	}
	if spec.Replicas == Unspecified {
		spec.Replicas = 1
	}
	switch {
	case spec.Partitions < 1:
		return nil, refusal.New(kerr.InvalidPartitions, "a topic needs at least one partition, not %d", spec.Partitions)
	case spec.Replicas < 1 || spec.Replicas > len(c.brokers):
		return nil, refusal.New(kerr.InvalidReplicationFactor,
			"the replication factor is %d, and must be from 1 to the number of brokers, which is %d", spec.Replicas, len(c.brokers))
	}
	if err := c.checkRoom(spec.Partitions); err != nil {
		return nil, err
	}
	ring := slices.Concat(c.brokers, c.brokers)
	partitions := make([]Partition, spec.Partitions)
	for i := range partitions {
		first := (c.partitionCount + i) % len(c.brokers)
		partitions[i] = newPartition(ring[first : first+spec.Replicas])
	}
	return partitions, nil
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
		valid := len(p.Brokers) > 0 && len(p.Brokers) == len(spec.Assignment[0].Brokers)
		for i, broker := range p.Brokers {
			valid = valid && slices.Contains(c.brokers, broker) && !slices.Contains(p.Brokers[:i], broker)
		}
		if !valid {
			return nil, refusal.New(kerr.InvalidReplicaAssignment,
				"partition %d needs as many different brokers as the others, out of %v", p.Partition, c.brokers)
		}
		partitions[p.Partition] = newPartition(p.Brokers)
	}
	return partitions, nil
}

func newPartition(replicas []int32) Partition {
	replicas = slices.Clip(replicas)
	return Partition{Leader: replicas[0], Replicas: replicas, InSync: replicas}
}
