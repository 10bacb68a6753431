package controller

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

// TopicRef names a topic either by ID or, if that is zero, by Name.
type TopicRef struct {
	ID   TopicID
	Name string
}

// Resolve finds the topic that ref names.
func (s *State) Resolve(ref TopicRef) Outcome {
	if ref.ID != (TopicID{}) {
		if t := s.TopicByID(ref.ID); t != nil {
			return Outcome{Topic: t}
		}
		return Outcome{Err: kerr.UnknownTopicID}
	}
	if t := s.TopicByName(ref.Name); t != nil {
		return Outcome{Topic: t}
	}
	return Outcome{Err: kerr.UnknownTopicOrPartition}
}

// DecideDeleteTopics returns one outcome for each ref.
func (s *State) DecideDeleteTopics(refs []TopicRef) ([]Record, []Outcome) {
	outcomes := make([]Outcome, len(refs))
	mentions := map[*Topic]int{}
	for i, ref := range refs {
		if ref.ID != (TopicID{}) && ref.Name != "" {
			outcomes[i].Err = refusal.New(kerr.InvalidRequest, "give a topic's name or its id, not both")
			continue
		}
		outcomes[i] = s.Resolve(ref)
		mentions[outcomes[i].Topic]++
	}
	var records []Record
	for i, outcome := range outcomes {
		switch {
		case outcome.Err != nil:
		case mentions[outcome.Topic] > 1:
			outcomes[i] = Outcome{Err: errRepeatedTopic}
		default:
			records = append(records, Record{TopicDeleted: &outcome.Topic.ID})
		}
	}
	return records, outcomes
}
