package controller

import (
	"maps"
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

var errRepeatedTopic = refusal.New(kerr.InvalidRequest, "the request names the topic more than once")

func unknownTopic(name string) error {
	return refusal.New(kerr.UnknownTopicOrPartition, "there is no topic %q", name)
}

// repeats says of each name whether several items have it.
func repeats[Item any](items []Item, name func(Item) string) map[string]bool {
	repeated := map[string]bool{}
	for _, item := range items {
		_, repeated[name(item)] = repeated[name(item)]
	}
	return repeated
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
func (s *State) DecideCreateTopics(specs []TopicSpec, defaults *settings.Node) ([]Record, []Outcome) {
	repeated := repeats(specs, func(spec TopicSpec) string { return spec.Name })
	var records []Record
	outcomes := make([]Outcome, len(specs))
	plan := s.newCreation(defaults)
	for i, spec := range specs {
		if repeated[spec.Name] {
			outcomes[i].Err = errRepeatedTopic
			continue
		}
		topic, err := plan.add(spec)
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
	defaults       *settings.Node
	partitionCount int
	names          map[string]string // by folded name
	// nodes are those that may be given replicas.
	nodes []int32
}

func (s *State) newCreation(defaults *settings.Node) *creation {
	return &creation{
		state: s, defaults: defaults, partitionCount: s.partitionCount,
		names: map[string]string{}, nodes: slices.Sorted(maps.Keys(s.brokers)),
	}
}

func (c *creation) add(spec TopicSpec) (*Topic, error) {
	if err := c.checkNameFree(spec.Name); err != nil {
		return nil, err
	}
	configs, err := checkConfigs(spec.Configs)
	if err != nil {
		return nil, err
	}
	effective, err := c.defaults.ForTopic(configs)
	if err != nil {
		return nil, refusal.New(kerr.InvalidConfig, "%v", err)
	}
	var partitions []Partition
	if len(spec.Assignment) > 0 {
		partitions, err = c.placeAsAssigned(spec)
	} else {
		partitions, err = c.placeEvenly(spec)
	}
	if err != nil {
		return nil, err
	}
	c.partitionCount += len(partitions)
	c.names[foldName(spec.Name)] = spec.Name
	return &Topic{
		ID: spec.ID, Name: spec.Name, Configs: configs, Partitions: partitions,
		MinInSync: int(effective.MinInSyncReplicas), UncleanElection: effective.UncleanElection,
	}, nil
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
	return configs, nil
}
