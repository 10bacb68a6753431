package controller

import "slices"

// Record is one change to the metadata. Exactly one field is set.
type Record struct {
	ClusterFormed    string        `json:"cluster_formed,omitempty"`
	BrokerRegistered *Registration `json:"broker_registered,omitempty"`
	TopicCreated     *Topic        `json:"topic_created,omitempty"`
	TopicDeleted     *TopicID      `json:"topic_deleted,omitempty"`
	// ProducerIDsBelow says that no id below it may be handed out again.
	ProducerIDsBelow int64 `json:"producer_ids_below,omitempty"`
}

// Registration is one life of a broker, from a start to the next.
type Registration struct {
	ID    int32 `json:"id"`
	Epoch int64 `json:"epoch"`
}

// Apply changes the state by a record that one of its Decide methods produced.
func (s *State) Apply(r Record) {
	switch {
	case r.ClusterFormed != "":
		s.clusterID = r.ClusterFormed
	case r.BrokerRegistered != nil:
		s.brokerEpochs[r.BrokerRegistered.ID] = r.BrokerRegistered.Epoch
		s.renewLeadership(r.BrokerRegistered.ID)
	case r.TopicCreated != nil:
		t := r.TopicCreated
		s.topics[t.ID], s.byFoldedName[foldName(t.Name)] = t, t.ID
		s.partitionCount += len(t.Partitions)
	case r.TopicDeleted != nil:
		t := s.topics[*r.TopicDeleted]
		delete(s.topics, t.ID)
		delete(s.byFoldedName, foldName(t.Name))
		s.partitionCount -= len(t.Partitions)
	case r.ProducerIDsBelow != 0:
		s.nextProducerID = r.ProducerIDsBelow
	}
}

// renewLeadership begins a new epoch wherever a restarted broker leads. It may
// have lost its tail, and clients can tell only if the epoch has changed.
func (s *State) renewLeadership(broker int32) {
	for id, t := range s.topics {
		renewed := *t
		renewed.Partitions = slices.Clone(t.Partitions)
		for i := range renewed.Partitions {
			if p := &renewed.Partitions[i]; p.Leader == broker {
				p.LeaderEpoch++
			}
		}
		s.topics[id] = &renewed
	}
}

// Snapshot returns the fewest records that rebuild the state.
func (s *State) Snapshot() []Record {
	var records []Record
	if s.clusterID != "" {
		records = append(records, Record{ClusterFormed: s.clusterID})
	}
	// Brokers come before topics, whose epochs their records would raise.
	for _, id := range s.brokerIDs() {
		records = append(records, Record{BrokerRegistered: &Registration{id, s.brokerEpochs[id]}})
	}
	for _, t := range s.Topics() {
		records = append(records, Record{TopicCreated: t})
	}
	if s.nextProducerID != 0 {
		records = append(records, Record{ProducerIDsBelow: s.nextProducerID})
	}
	return records
}
