package controller

import "slices"

// Record is one change to the metadata. Exactly one field is set.
type Record struct {
	BrokerChanged     *Broker          `json:"broker_changed,omitempty"`
	TopicCreated      *Topic           `json:"topic_created,omitempty"`
	TopicDeleted      *TopicID         `json:"topic_deleted,omitempty"`
	PartitionsChanged *TopicChanges    `json:"partitions_changed,omitempty"`
	PartitionsAdded   *AddedPartitions `json:"partitions_added,omitempty"`
	TopicConfigured   *TopicConfigs    `json:"topic_configured,omitempty"`
	// ProducerIDsBelow says that no id below it may be handed out again.
	ProducerIDsBelow int64 `json:"producer_ids_below,omitempty"`
}

// TopicChanges replaces some of a topic's partitions, by index.
type TopicChanges struct {
	Topic      TopicID             `json:"topic"`
	Partitions map[int32]Partition `json:"partitions"`
}

// AddedPartitions come after those that a topic has.
type AddedPartitions struct {
	Topic      TopicID     `json:"topic"`
	Partitions []Partition `json:"partitions"`
}

// TopicConfigs replaces the fields of the same names in a Topic.
type TopicConfigs struct {
	Topic           TopicID           `json:"topic"`
	Configs         map[string]string `json:"configs,omitempty"`
	MinInSync       int               `json:"min_isr"`
	UncleanElection bool              `json:"unclean,omitempty"`
}

// Apply changes the state by a record that one of its Decide methods produced.
func (s *State) Apply(r Record) {
	switch {
	case r.BrokerChanged != nil:
		s.brokers[r.BrokerChanged.ID] = *r.BrokerChanged
	case r.TopicCreated != nil:
		t := r.TopicCreated
		s.topics[t.ID], s.byFoldedName[foldName(t.Name)] = t, t.ID
		s.partitionCount += len(t.Partitions)
	case r.TopicDeleted != nil:
		t := s.topics[*r.TopicDeleted]
		delete(s.topics, t.ID)
		delete(s.byFoldedName, foldName(t.Name))
		s.partitionCount -= len(t.Partitions)
	case r.PartitionsChanged != nil:
		changed := *s.topics[r.PartitionsChanged.Topic]
		changed.Partitions = slices.Clone(changed.Partitions)
		for index, p := range r.PartitionsChanged.Partitions {
			changed.Partitions[index] = p
		}
		s.topics[changed.ID] = &changed
	case r.PartitionsAdded != nil:
		changed := *s.topics[r.PartitionsAdded.Topic]
		changed.Partitions = slices.Concat(changed.Partitions, r.PartitionsAdded.Partitions)
		s.topics[changed.ID] = &changed
		s.partitionCount += len(r.PartitionsAdded.Partitions)
	case r.TopicConfigured != nil:
		to := r.TopicConfigured
		changed := *s.topics[to.Topic]
		changed.Configs, changed.MinInSync, changed.UncleanElection = to.Configs, to.MinInSync, to.UncleanElection
		s.topics[changed.ID] = &changed
	case r.ProducerIDsBelow != 0:
		s.nextProducerID = r.ProducerIDsBelow
	}
}

// Snapshot returns the fewest records that rebuild the state.
func (s *State) Snapshot() []Record {
	var records []Record
	for _, b := range s.Brokers() {
		records = append(records, Record{BrokerChanged: &b})
	}
	for _, t := range s.Topics() {
		records = append(records, Record{TopicCreated: t})
	}
	if s.nextProducerID != 0 {
		records = append(records, Record{ProducerIDsBelow: s.nextProducerID})
	}
	return records
}
