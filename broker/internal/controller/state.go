// Package controller owns the cluster's metadata, as a state machine without
// I/O, clock or randomness. A Decide method turns a request into records and a
// reply and changes nothing; Apply changes the state by one record, both after
// a commit and during recovery.
package controller

import (
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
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

// Topic is immutable: a change replaces it, so a reader may keep one without a lock.
type Topic struct {
	ID         TopicID           `json:"id"`
	Name       string            `json:"name"`
	Configs    map[string]string `json:"configs,omitempty"`
	Partitions []Partition       `json:"partitions"`
}

// Partition says who holds a partition and who leads it.
type Partition struct {
	Leader      int32   `json:"leader"`
	LeaderEpoch int32   `json:"epoch"`
	Replicas    []int32 `json:"replicas"`
	InSync      []int32 `json:"isr"`
}

// State is the metadata. It is not safe for concurrent use.
type State struct {
	clusterID      string
	brokerEpochs   map[int32]int64
	topics         map[TopicID]*Topic
	byFoldedName   map[string]TopicID
	partitionCount int
	nextProducerID int64
}

// NewState returns the state before the first record.
func NewState() *State {
	return &State{brokerEpochs: map[int32]int64{}, topics: map[TopicID]*Topic{}, byFoldedName: map[string]TopicID{}}
}

// foldName equates the names that Kafka does not let coexist.
func foldName(name string) string { return strings.ReplaceAll(name, ".", "_") }

// ClusterID is empty until the first broker has registered.
func (s *State) ClusterID() string { return s.clusterID }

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

func (s *State) brokerIDs() []int32 { return slices.Sorted(maps.Keys(s.brokerEpochs)) }
