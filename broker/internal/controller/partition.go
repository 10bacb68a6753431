package controller

import (
	"reflect"
	"slices"
)

// NoLeader is the Leader of a partition that has none.
const NoLeader = -1

// PartitionID names a partition.
type PartitionID struct {
	Topic TopicID
	Index int32
}

// Partition says who holds a partition, who leads it, and who may. Its lists
// are never changed in place.
//
// A leader commits a record only when the in-sync set is at least the topic's
// Quorum and all of it has the record. So a replica that leaves a set which is
// then too small misses nothing committed, until the set has grown again.
type Partition struct {
	Leader int32 `json:"leader"`
	// LeaderEpoch rises whenever a leadership ends or begins.
	LeaderEpoch int32 `json:"epoch"`
	// Version rises with every change, so that a request made before it is void.
	Version int32 `json:"version,omitempty"`
	// Replicas is in order of preference as leader.
	Replicas []int32 `json:"replicas"`
	InSync   []int32 `json:"isr"`
	// Eligible replicas have left the in-sync set, but hold every committed record.
	Eligible []int32 `json:"eligible,omitempty"`
	// Crashed replicas held every committed record, and then may have lost some.
	Crashed []int32 `json:"crashed,omitempty"`
	// Offline replicas have had a storage failure in their broker's present life.
	Offline []int32 `json:"offline,omitempty"`
	// Reports are what replicas hold, gathered while there is no leader.
	Reports []LogReport `json:"reports,omitempty"`
}

// Partition returns false if there is no such partition.
func (s *State) Partition(id PartitionID) (Partition, bool) {
	t := s.topics[id.Topic]
	if t == nil || id.Index < 0 || int(id.Index) >= len(t.Partitions) {
		return Partition{}, false
	}
	return t.Partitions[id.Index], true
}

// CanSpare reports whether the partition is led, and has another replica in sync than the given one.
func (p *Partition) CanSpare(replica int32) bool {
	return p.Leader != NoLeader && len(without(p.InSync, replica)) > 0
}

// Trusts reports whether a replica is taken to hold every committed record.
func (p *Partition) Trusts(replica int32) bool {
	return slices.Contains(p.InSync, replica) || slices.Contains(p.Eligible, replica)
}

// edit is a partition in the middle of a decision.
type edit struct {
	Partition
	topic *Topic
	live  func(broker int32) bool
	// deposed is set once the leadership has ended, even if the same broker is then elected.
	deposed bool
}

// usable reports whether a replica could lead or be in sync right now.
func (e *edit) usable(id int32) bool { return e.live(id) && !slices.Contains(e.Offline, id) }

// setInSync also keeps track of who else holds everything committed.
func (e *edit) setInSync(inSync []int32) {
	if len(inSync) >= e.topic.Quorum() {
		e.InSync, e.Eligible, e.Crashed = inSync, nil, nil
		return
	}
	e.Eligible = without(slices.Concat(e.Eligible, e.InSync), inSync...)
	e.InSync, e.Crashed = inSync, without(e.Crashed, inSync...)
}

// leave takes out of service a replica that keeps its data.
func (e *edit) leave(id int32) {
	e.setInSync(without(e.InSync, id))
	if e.Leader == id {
		e.Leader, e.deposed = NoLeader, true
	}
}

// distrust takes out of service a replica that may have lost data.
func (e *edit) distrust(id int32) {
	e.leave(id)
	if slices.Contains(e.Eligible, id) {
		e.Eligible, e.Crashed = without(e.Eligible, id), slices.Concat(e.Crashed, []int32{id})
	}
}

// edits gathers a decision's changes to partitions into records.
type edits struct {
	state   *State
	live    func(broker int32) bool
	records []Record
	byTopic map[TopicID]*TopicChanges
}

func (s *State) newEdits() *edits {
	return &edits{state: s, live: s.live, byTopic: map[TopicID]*TopicChanges{}}
}

// change edits a partition, if it exists, and then elects a leader if it has none and can.
func (es *edits) change(id PartitionID, change func(*edit)) {
	if _, exists := es.state.Partition(id); exists {
		es.changeOf(es.state.topics[id.Topic], id.Index, change)
	}
}

// changeOf is change under the rules of the given topic. It returns the partition as it has become.
func (es *edits) changeOf(topic *Topic, index int32, change func(*edit)) Partition {
	before, changes := topic.Partitions[index], es.byTopic[topic.ID]
	if changes != nil {
		if earlier, changed := changes.Partitions[index]; changed {
			before = earlier
		}
	}
	e := &edit{Partition: before, topic: topic, live: es.live}
	change(e)
	if e.Leader == NoLeader {
		e.elect()
	}
	if e.deposed || e.Leader != before.Leader {
		e.LeaderEpoch++
		e.Reports = nil
	}
	if reflect.DeepEqual(e.Partition, before) {
		return before
	}
	e.Version++
	if changes == nil {
		changes = &TopicChanges{Topic: topic.ID, Partitions: map[int32]Partition{}}
		es.byTopic[topic.ID], es.records = changes, append(es.records, Record{PartitionsChanged: changes})
	}
	changes.Partitions[index] = e.Partition
	return e.Partition
}

// without returns a new list, which is nil if it is empty.
func without(list []int32, unwanted ...int32) (kept []int32) {
	for _, id := range list {
		if !slices.Contains(unwanted, id) {
			kept = append(kept, id)
		}
	}
	return kept
}
