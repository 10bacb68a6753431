// Package controller owns the cluster's metadata, as a state machine without
// I/O, clock or randomness. A Decide method turns a request into records and a
// reply and changes nothing; Apply changes the state by one record, both after
// a commit and during recovery.
package controller

import (
	"encoding/hex"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// TopicID tells apart topics that have had the same name. Storage is keyed by it.
type TopicID [16]byte

func (id TopicID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText implements encoding.TextMarshaler.
func (id TopicID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *TopicID) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(id)) {
		return fmt.Errorf("%q is not a topic id", text)
	}
	_, err := hex.Decode(id[:], text)
	return err
}

// The configs that replication depends on.
const (
	minInSyncConfig = "min.insync.replicas"
	uncleanConfig   = "unclean.leader.election.enable"
)

// Topic is immutable: a change replaces it, so a reader may keep one without a lock.
type Topic struct {
	ID      TopicID           `json:"id"`
	Name    string            `json:"name"`
	Configs map[string]string `json:"configs,omitempty"`
	// MinInSync and UncleanElection are resolved when the topic is created or altered.
	// Leaders and the controller must agree on them, and nodes' defaults may differ.
	MinInSync       int         `json:"min_isr"`
	UncleanElection bool        `json:"unclean,omitempty"`
	Partitions      []Partition `json:"partitions"`
}

// Quorum returns how many in-sync replicas it takes to commit a record. As in
// Kafka, that is never more than there are.
func (t *Topic) Quorum() int { return min(t.MinInSync, len(t.Partitions[0].Replicas)) }

// EffectiveConfigs returns the topic's configs, with whichever of the resolved two
// differs from what a node would take it to be.
func (t *Topic) EffectiveConfigs(node *settings.Node) map[string]string {
	configs := map[string]string{}
	if int64(t.MinInSync) != node.TopicDefaults.MinInSyncReplicas {
		configs[minInSyncConfig] = strconv.Itoa(t.MinInSync)
	}
	if t.UncleanElection != node.TopicDefaults.UncleanElection {
		configs[uncleanConfig] = strconv.FormatBool(t.UncleanElection)
	}
	maps.Copy(configs, t.Configs)
	return configs
}

// State is the metadata. It is not safe for concurrent use.
type State struct {
	brokers        map[int32]Broker
	topics         map[TopicID]*Topic
	byFoldedName   map[string]TopicID
	partitionCount int
	nextProducerID int64
}

// NewState returns the state before the first record.
func NewState() *State {
	return &State{brokers: map[int32]Broker{}, topics: map[TopicID]*Topic{}, byFoldedName: map[string]TopicID{}}
}

// foldName equates the names that Kafka does not let coexist.
func foldName(name string) string { return strings.ReplaceAll(name, ".", "_") }

// TopicByID returns nil if there is no such topic.
func (s *State) TopicByID(id TopicID) *Topic { return s.topics[id] }

// TopicByName returns nil if there is no such topic.
func (s *State) TopicByName(name string) *Topic {
	if t := s.topics[s.byFoldedName[foldName(name)]]; t != nil && t.Name == name {
		return t
	}
	return nil
}

// Topics returns every topic, sorted by name.
func (s *State) Topics() []*Topic {
	return slices.SortedFunc(maps.Values(s.topics), func(a, b *Topic) int { return strings.Compare(a.Name, b.Name) })
}

// AllTopics yields every topic, in no order.
func (s *State) AllTopics() iter.Seq[*Topic] { return maps.Values(s.topics) }
