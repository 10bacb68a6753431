package controller

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

// Election is the outcome of an election that an operator asked for.
type Election struct {
	Topic     string
	Partition int32
	Err       error
}

// DecideElectLeaders holds elections in the given partitions, which must differ.
// Nil stands for all that need one. An unclean election concerns a partition
// without a leader, and the other kind one whose preferred replica does not lead.
func (s *State) DecideElectLeaders(wanted []Election, unclean bool) ([]Record, []Election) {
	elections := slices.Clone(wanted)
	if wanted == nil {
		for _, t := range s.Topics() {
			for i := range t.Partitions {
				elections = append(elections, Election{Topic: t.Name, Partition: int32(i)})
			}
		}
	}
	edits := s.newEdits()
	for i, e := range elections {
		switch t := s.TopicByName(e.Topic); {
		case t == nil || e.Partition < 0 || int(e.Partition) >= len(t.Partitions):
			elections[i].Err = kerr.UnknownTopicOrPartition
		case unclean:
			elections[i].Err = edits.electUncleanly(*t, e.Partition)
		default:
			elections[i].Err = edits.electPreferred(t, e.Partition)
		}
	}
	if wanted == nil {
		elections = slices.DeleteFunc(elections, func(e Election) bool { return errors.Is(e.Err, kerr.ElectionNotNeeded) })
	}
	return edits.records, elections
}

func (es *edits) electPreferred(t *Topic, index int32) error {
	p := t.Partitions[index]
	preferred := p.Replicas[0]
	switch {
	case p.Leader == preferred:
		return kerr.ElectionNotNeeded
	case !slices.Contains(p.InSync, preferred):
		return refusal.New(kerr.PreferredLeaderNotAvailable, "the preferred replica, %d, is not in sync", preferred)
	}
	es.changeOf(t, index, func(e *edit) { e.Leader = preferred })
	return nil
}

// electUncleanly treats a copy of the topic as one that allows it.
func (es *edits) electUncleanly(t Topic, index int32) error {
	if t.Partitions[index].Leader != NoLeader {
		return kerr.ElectionNotNeeded
	}
	t.UncleanElection = true
	if es.changeOf(&t, index, func(*edit) {}).Leader == NoLeader {
		return refusal.New(kerr.EligibleLeadersNotAvailable, "no replica is live, or one has yet to say what it holds")
	}
	return nil
}
