package controller

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

func (c cluster) wantErr(got, want error) {
	c.t.Helper()
	if !errors.Is(got, want) {
		c.t.Fatalf("got %v, want %v", got, want)
	}
}

func (c cluster) alter(node *settings.Node, edits ...settings.Edit) error {
	records, errs := c.DecideAlterConfigs([]ConfigChange{{Topic: "t", Edits: edits}}, node)
	c.apply(records)
	return errs[0]
}

func (c cluster) set(name, value string) {
	c.t.Helper()
	c.wantErr(c.alter(defaults, settings.Edit{Name: name, Value: value}), nil)
}

func (c cluster) elect(unclean bool) error {
	records, held := c.DecideElectLeaders([]Election{{Topic: "t"}}, unclean)
	c.apply(records)
	return held[0].Err
}

func TestALowerMinimumEndsEligibilityOnlyWhereTheLeaderCanNowCommit(t *testing.T) {
	c := newCluster(t).create(3, false)
	c.fence(2, 3)
	c.set(minInSyncConfig, "2")
	if eligible := c.partition().Eligible; len(eligible) != 2 {
		t.Fatalf("nothing can have been committed, yet only %v are eligible", eligible)
	}
	c.set(minInSyncConfig, "1")
	c.fence(1)
	c.restart(2)
	c.report(2, EpochEnd{0, 5})
	c.want(NoLeader)
	c.restart(1)
	c.want(1, 1)
}

// Each step ends with a commit, if the in-sync set is large enough for one.
func TestWhoeverIsTrustedHasEveryCommitWhileTheMinimumChanges(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		c := newCluster(t).create(1+rng.IntN(3), false)
		complete := []int32{1, 2, 3}
		for range 50 {
			id := 1 + rng.Int32N(3)
			[]func(){
				func() { c.fence(id) }, func() { c.restart(id) }, func() { _ = c.elect(false) },
				func() { c.set(minInSyncConfig, strconv.Itoa(int(id))) },
				func() {
					if c.partition().Leader != NoLeader {
						complete = append(complete, id)
						c.add(c.life(id))
					}
				},
			}[rng.IntN(5)]()
			p := c.partition()
			if len(without(p.InSync, complete...)) == 0 && len(p.InSync) >= c.TopicByName("t").Quorum() {
				complete = slices.Clone(p.InSync)
			}
			if lacking := without(slices.Concat(p.InSync, p.Eligible), complete...); len(lacking) > 0 {
				t.Fatalf("seed %d: %v missed a commit, in %+v", seed, lacking, p)
			}
		}
	}
}

func TestAnUncleanElectionTakesTheConfigOrAnOperator(t *testing.T) {
	for _, allow := range []func(cluster){
		func(c cluster) { c.set(uncleanConfig, "true") },
		func(c cluster) { c.wantErr(c.elect(true), nil) },
	} {
		c := newCluster(t).create(1, false)
		c.wantErr(c.elect(true), kerr.ElectionNotNeeded)
		c.fence(2, 3, 1)
		c.wantErr(c.elect(true), kerr.EligibleLeadersNotAvailable)
		c.restart(2)
		c.restart(3)
		c.report(2, EpochEnd{0, 5})
		c.report(3, EpochEnd{0, 7})
		c.want(NoLeader)
		allow(c)
		c.want(3, 3)
	}
}

func TestThePreferredLeaderIsElectedOnlyOnceInSync(t *testing.T) {
	c := newCluster(t).create(2, false)
	c.restart(1)
	c.wantErr(c.elect(false), kerr.PreferredLeaderNotAvailable)
	c.add(c.life(1))
	epoch := c.partition().LeaderEpoch
	records, held := c.DecideElectLeaders(nil, false)
	c.apply(records)
	c.want(1, 1, 2, 3)
	if len(held) != 1 || held[0].Err != nil || c.partition().LeaderEpoch != epoch+1 {
		t.Errorf("the elections were %v, and the partition is %+v", held, c.partition())
	}
	if _, held := c.DecideElectLeaders(nil, false); len(held) > 0 {
		t.Errorf("no election is needed, and these are listed: %v", held)
	}
}

func TestANodesOwnDefaultDoesNotLowerTheMinimumOfATopicThatItAlters(t *testing.T) {
	c := newCluster(t)
	strict, _ := settings.Parse(map[string]string{minInSyncConfig: "2"})
	records, _ := c.DecideCreateTopics([]TopicSpec{{ID: only.Topic, Name: "t", Partitions: 1, Replicas: 3}}, strict)
	c.apply(records)
	c.set("retention.ms", "1")
	if got := c.TopicByName("t").MinInSync; got != 2 {
		t.Errorf("the minimum is %d", got)
	}
	c.wantErr(c.alter(defaults, settings.Edit{Op: kmsg.IncrementalAlterConfigOpDelete, Name: minInSyncConfig}), nil)
	if got := c.TopicByName("t").MinInSync; got != 1 {
		t.Errorf("after its deletion the minimum is %d", got)
	}
	c.wantErr(c.alter(defaults, settings.Edit{Op: 4, Name: "cleanup.policy"}), kerr.InvalidRequest)
}

func TestAddedPartitionsCountTowardsTheLimitAndAreInTheSnapshot(t *testing.T) {
	c := newCluster(t).create(2, false)
	c.fence(3)
	c.set("retention.ms", "1")
	records, errs := c.DecideCreatePartitions([]Growth{{Topic: "t", Total: 4}}, defaults)
	c.wantErr(errs[0], nil)
	c.apply(records)
	for _, p := range c.TopicByName("t").Partitions[1:] {
		if len(p.Replicas) != 3 || len(p.InSync) != 2 || p.Leader == 3 {
			t.Errorf("with broker 3 down, an added partition is %+v", p)
		}
	}
	rebuilt := cluster{NewState(), t}
	if rebuilt.apply(c.Snapshot()); !reflect.DeepEqual(c.State, rebuilt.State) {
		t.Error("the snapshot is not whole")
	}
	_, errs = c.DecideCreatePartitions([]Growth{{Topic: "t", Total: MaxPartitions + 1}}, defaults)
	c.wantErr(errs[0], kerr.PolicyViolation)
}

func TestAnInternalTopicWaitsForAMajorityAndHasAReplicaOnEveryNode(t *testing.T) {
	c, nodes := cluster{NewState(), t}, []int32{1, 2, 3}
	c.crash(1)
	_, outcome := c.DecideCreateInternal(TransactionsTopic, only.Topic, nodes, defaults)
	c.wantErr(outcome.Err, kerr.CoordinatorNotAvailable)
	if _, alone := c.DecideCreateInternal(TransactionsTopic, only.Topic, nodes[:1], defaults); alone.Err != nil || alone.Topic.Quorum() != 1 {
		t.Errorf("a lone node gets %+v", alone)
	}

	c.crash(2)
	records, outcome := c.DecideCreateInternal(TransactionsTopic, only.Topic, nodes, defaults)
	c.wantErr(outcome.Err, nil)
	c.apply(records)
	c.crash(3)
	c.add(c.life(3))
	c.want(1, 1, 2, 3)
	if topic := c.TopicByName(TransactionsTopic); topic.Quorum() != 2 || topic.Configs["cleanup.policy"] != "compact" {
		t.Errorf("it has a quorum of %d and the configs %v", topic.Quorum(), topic.Configs)
	}
	if records, again := c.DecideCreateInternal(TransactionsTopic, TopicID{2}, nodes, defaults); len(records) > 0 || again.Topic.ID != only.Topic {
		t.Error("it is created a second time")
	}
	_, errs := c.DecideCreatePartitions([]Growth{{Topic: TransactionsTopic, Total: 100}}, defaults)
	c.wantErr(errs[0], kerr.InvalidRequest)
}
