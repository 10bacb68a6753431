package controller

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"
)

func applied(s *State, records []Record) *State {
	for _, r := range records {
		s.Apply(r)
	}
	return s
}

func cluster(brokers ...int32) *State {
	s := NewState()
	for _, id := range brokers {
		applied(s, s.DecideRegister(id, "cluster"))
	}
	return s
}

func TestDecidingChangesNothingAndSnapshotsRebuildEverything(t *testing.T) {
	names := rapid.SampledFrom([]string{"a.b", "a_b", "c", "d", "/"})
	rapid.Check(t, func(t *rapid.T) {
		s, nextID := cluster(1), byte(0)
		step := func(decide func(*rapid.T) []Record) func(*rapid.T) {
			return func(t *rapid.T) {
				rebuilt := applied(NewState(), s.Snapshot())
				records := decide(t)
				if !reflect.DeepEqual(s, rebuilt) {
					t.Fatalf("the state is %+v, and its earlier snapshot gives %+v", s, rebuilt)
				}
				applied(s, records)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"register": step(func(t *rapid.T) []Record { return s.DecideRegister(rapid.Int32Range(1, 3).Draw(t, "id"), "other") }),
			"ids":      step(func(*rapid.T) []Record { records, _ := s.DecideProducerIDs(); return records }),
			"create": step(func(t *rapid.T) []Record {
				nextID += 2
				records, _ := s.DecideCreateTopics([]TopicSpec{
					{ID: TopicID{1, nextID}, Name: names.Draw(t, "name"), Partitions: 3, Replicas: 2},
					{ID: TopicID{1, nextID + 1}, Name: names.Draw(t, "name"), Partitions: Unspecified, Replicas: Unspecified},
				}, 1)
				return records
			}),
			"delete": step(func(t *rapid.T) []Record {
				records, _ := s.DecideDeleteTopics([]TopicRef{{Name: names.Draw(t, "name")}, {Name: names.Draw(t, "name")}})
				return records
			}),
		})
	})
}

func TestPlacementIsEvenAndARestartRaisesOnlyItsLeadersEpochs(t *testing.T) {
	s := cluster(1, 2, 3)
	records, _ := s.DecideCreateTopics([]TopicSpec{{ID: TopicID{1}, Name: "t", Partitions: 3, Replicas: 2}}, 1)
	before := applied(s, records).TopicByName("t")
	after := applied(s, s.DecideRegister(2, "")).TopicByName("t")
	for i, replicas := range [][]int32{{1, 2}, {2, 3}, {3, 1}} {
		if p := after.Partitions[i]; !slices.Equal(p.Replicas, replicas) || (p.LeaderEpoch == 1) != (i == 1) || before.Partitions[i].LeaderEpoch != 0 {
			t.Errorf("partition %d went from %+v to %+v", i, before.Partitions[i], p)
		}
	}
}

func TestPartitionLimitCountsTheWholeRequest(t *testing.T) {
	_, outcomes := cluster(1).DecideCreateTopics([]TopicSpec{
		{Name: "a", Partitions: MaxPartitions - 1, Replicas: 1}, {Name: "b", Partitions: 2, Replicas: 1}, {Name: "c", Partitions: 1, Replicas: 1},
	}, 1)
	for i, want := range []error{nil, kerr.PolicyViolation, nil} {
		if !errors.Is(outcomes[i].Err, want) {
			t.Errorf("topic %d: got %v, want %v", i, outcomes[i].Err, want)
		}
	}
}
