package controller

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

var defaults, _ = settings.Parse(nil)

// cluster is a state with three brokers and, once created, one partition on all of them.
type cluster struct {
	*State
	t *testing.T
}

var only = PartitionID{Topic: TopicID{1}}

func newCluster(t *testing.T) cluster {
	c := cluster{NewState(), t}
	for id := range int32(3) {
		c.crash(id + 1)
	}
	return c
}

// apply sends records through JSON, as the quorum does.
func (c cluster) apply(records []Record) {
	c.t.Helper()
	var decoded []Record
	encoded, err := json.Marshal(records)
	if err := errors.Join(err, json.Unmarshal(encoded, &decoded)); err != nil {
		c.t.Fatal(err)
	}
	for _, r := range decoded {
		c.Apply(r)
	}
}

func (c cluster) create(minInSync int, unclean bool) cluster {
	records, outcomes := c.DecideCreateTopics([]TopicSpec{{ID: only.Topic, Name: "t", Partitions: 1, Replicas: 3, Configs: map[string]*string{
		"min.insync.replicas": new(strconv.Itoa(minInSync)), "unclean.leader.election.enable": new(strconv.FormatBool(unclean)),
	}}}, defaults)
	if outcomes[0].Err != nil {
		c.t.Fatal(outcomes[0].Err)
	}
	c.apply(records)
	return c
}

func (c cluster) partition() Partition { p, _ := c.Partition(only); return p }
func (c cluster) life(id int32) Life   { return c.Broker(id).Life }

func (c cluster) fence(ids ...int32) {
	for _, id := range ids {
		c.apply(c.DecideFence(c.life(id)))
	}
}

func (c cluster) crash(id int32) { records, _ := c.DecideRegister(id, Endpoint{}, 0); c.apply(records) }

func (c cluster) restart(id int32) {
	records, _ := c.DecideRegister(id, Endpoint{}, c.life(id).Epoch)
	c.apply(records)
}

func (c cluster) report(id int32, epochs ...EpochEnd) {
	c.apply(c.DecideRequests(Requests{From: c.life(id), Reports: []Report{{only, c.partition().LeaderEpoch, epochs}}}))
}

func (c cluster) add(lives ...Life) {
	p := c.partition()
	c.apply(c.DecideRequests(Requests{From: c.life(p.Leader), InSync: []InSyncChange{{PartitionID: only, Version: p.Version, Add: lives}}}))
}

func (c cluster) want(leader int32, inSync ...int32) {
	c.t.Helper()
	if p := c.partition(); p.Leader != leader || !slices.Equal(slices.Sorted(slices.Values(p.InSync)), inSync) {
		c.t.Fatalf("got %+v, want leader %d and in sync %v", p, leader, inSync)
	}
}

func TestADeadLeaderIsReplacedFromTheInSyncSetInANewEpoch(t *testing.T) {
	c := newCluster(t).create(2, false)
	c.fence(2)
	c.restart(2)
	c.want(1, 1, 3)
	if epoch := c.partition().LeaderEpoch; epoch != 0 {
		t.Errorf("a follower's death raised the epoch to %d", epoch)
	}
	c.fence(1)
	c.want(3, 3)
	if epoch := c.partition().LeaderEpoch; epoch != 1 {
		t.Errorf("the epoch is %d", epoch)
	}
}

func TestAReplicaThatMissedCommitsIsElectedOnlyIfTheTopicAllowsIt(t *testing.T) {
	for _, unclean := range []bool{false, true} {
		c := newCluster(t).create(1, unclean)
		c.fence(2, 3, 1)
		c.restart(2)
		c.report(2, EpochEnd{0, 5})
		if unclean {
			c.want(2, 2)
			continue
		}
		c.want(NoLeader)
		c.restart(1)
		c.want(1, 1)
	}
}

func TestAReplicaThatLeftBelowTheMinimumMayLeadUntilTheSetGrows(t *testing.T) {
	c := newCluster(t).create(2, false)
	c.fence(3, 2)
	c.crash(1)
	c.report(1, EpochEnd{0, 99})
	c.want(NoLeader)
	c.apply(c.DecideUnfence(c.life(2)))
	c.want(2, 2)

	c = newCluster(t).create(2, false)
	c.fence(3, 2)
	c.restart(3)
	c.add(c.life(3))
	c.fence(3, 1)
	c.restart(2)
	c.report(2, EpochEnd{0, 1})
	c.want(NoLeader)
}

func TestAfterEveryoneCrashesTheFullestLogLeads(t *testing.T) {
	type logs = [3][]EpochEnd
	// Brokers 2 and 1 are the last to leave, so they held everything committed and 3 may not.
	for name, tc := range map[string]struct {
		logs logs
		want int32
	}{
		"the longer of the last two":            {logs{{{0, 5}}, {{0, 9}}, {{0, 2}}}, 2},
		"a later epoch beats a longer log":      {logs{{{0, 9}}, {{0, 4}, {1, 5}}, nil}, 2},
		"an empty folder never wins":            {logs{nil, {{0, 1}}, nil}, 2},
		"another replica that has more":         {logs{{{0, 5}}, {{0, 4}}, {{0, 8}}}, 3},
		"another that has more, an epoch on":    {logs{{{0, 5}}, nil, {{0, 5}, {1, 6}}}, 3},
		"a log that starts after deletions":     {logs{{{noEpoch, 8}}, nil, {{0, 5}}}, 1},
		"one that goes on after them":           {logs{{{noEpoch, 8}}, {{0, 9}}, nil}, 2},
		"not another whose newer log is astray": {logs{{{0, 6}}, {{0, 6}}, {{0, 5}, {1, 7}}}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t).create(2, false)
			c.crash(3)
			c.crash(2)
			c.crash(1)
			for i, log := range tc.logs {
				c.want(NoLeader)
				c.report(int32(i+1), log...)
			}
			c.want(tc.want, tc.want)
		})
	}
}

func TestALeaderChosenByReportsIsNotTrustedAloneAfterItsNextCrash(t *testing.T) {
	c := newCluster(t).create(2, false)
	c.fence(3)
	c.crash(2)
	c.crash(1)
	c.report(1, EpochEnd{0, 9})
	c.report(2, EpochEnd{0, 9})
	c.want(1, 1)
	c.fence(2)
	c.crash(1)
	c.report(1, EpochEnd{0, 3})
	c.want(NoLeader)
	c.crash(2)
	c.report(2, EpochEnd{0, 9})
	c.want(2, 2)
}

func TestAReportDiesWithTheLifeThatMadeIt(t *testing.T) {
	c := newCluster(t).create(2, false)
	c.fence(3)
	c.crash(2)
	c.crash(1)
	c.report(1, EpochEnd{0, 9})
	c.crash(1)
	c.report(2, EpochEnd{0, 5})
	c.want(NoLeader)
	c.report(1, EpochEnd{0, 1})
	c.want(2, 2)
}

func TestStaleRequestsChangeNothing(t *testing.T) {
	c := newCluster(t).create(2, false)
	wiped, version := c.life(3), c.partition().Version
	c.crash(3)
	c.add(wiped)
	c.want(1, 1, 2)
	for name, r := range map[string]Requests{
		"an old version":      {From: c.life(1), InSync: []InSyncChange{{PartitionID: only, Version: version, Remove: []int32{2}}}},
		"not the leader":      {From: c.life(2), InSync: []InSyncChange{{PartitionID: only, Version: version + 1, Add: []Life{c.life(3)}}}},
		"an earlier life":     {From: wiped, Offline: []PartitionID{only}},
		"a move out of sync":  {From: c.life(1), Moves: []Move{{PartitionID: only, To: 3}}},
		"a move an epoch off": {From: c.life(1), Moves: []Move{{PartitionID: only, LeaderEpoch: 7, To: 2}}},
		"no such partition":   {From: c.life(1), Offline: []PartitionID{{only.Topic, 1}, {TopicID{9}, 0}}},
	} {
		if records := c.DecideRequests(r); records != nil {
			t.Errorf("%s gave %+v", name, records[0].PartitionsChanged)
		}
	}
	if c.DecideFence(wiped) != nil {
		t.Error("the silence of an earlier life fenced a later one")
	}
	c.add(c.life(3))
	c.want(1, 1, 2, 3)
}

func TestAFailedLogStaysOutUntilItsBrokerRestarts(t *testing.T) {
	c := newCluster(t).create(2, false)
	c.apply(c.DecideRequests(Requests{From: c.life(1), Offline: []PartitionID{only}}))
	c.add(c.life(1))
	c.want(2, 2, 3)
	c.crash(1)
	c.add(c.life(1))
	c.want(2, 1, 2, 3)
}

func TestRandomHistoriesKeepTheInvariantsAndSnapshotWhole(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		c := newCluster(t).create(1+rng.IntN(3), rng.IntN(4) == 0)
		for range 60 {
			before, id := c.partition(), 1+rng.Int32N(3)
			rebuilt := cluster{NewState(), t}
			rebuilt.apply(c.Snapshot())
			c.DecideRegister(id, Endpoint{}, 0)
			c.DecideFence(c.life(id))
			if !reflect.DeepEqual(c.State, rebuilt.State) {
				t.Fatalf("seed %d: deciding changed the state, or its snapshot is not whole", seed)
			}
			[]func(){
				func() { c.fence(id) }, func() { c.crash(id) }, func() { c.restart(id) },
				func() { c.apply(c.DecideUnfence(c.life(id))) }, func() { c.add(c.life(id)) }, func() { c.add(c.life(id)) },
				func() { c.report(id, EpochEnd{0, rng.Int64N(9)}) },
				func() { c.apply(c.DecideRequests(Requests{From: c.life(id), Offline: []PartitionID{only}})) },
			}[rng.IntN(8)]()

			p := c.partition()
			trusted := slices.Concat(p.InSync, p.Eligible, p.Crashed)
			switch {
			case (p.Leader == NoLeader) != (len(p.InSync) == 0) || p.Leader != NoLeader && !slices.Contains(p.InSync, p.Leader),
				slices.ContainsFunc(p.InSync, func(id int32) bool { return !c.live(id) || slices.Contains(p.Offline, id) }),
				len(trusted) == 0 || len(slices.Compact(slices.Sorted(slices.Values(trusted)))) != len(trusted),
				p.Leader != before.Leader && p.LeaderEpoch <= before.LeaderEpoch,
				!reflect.DeepEqual(p, before) && p.Version <= before.Version:
				t.Fatalf("seed %d: %+v became %+v", seed, before, p)
			}
		}
	}
}

func TestPlacementIsEvenAndSoIsAFailover(t *testing.T) {
	c := newCluster(t)
	records, _ := c.DecideCreateTopics([]TopicSpec{{ID: only.Topic, Name: "t", Partitions: 12, Replicas: 2}}, defaults)
	c.apply(records)
	count := func() (leaders, replicas [4]int) {
		for _, p := range c.TopicByName("t").Partitions {
			leaders[p.Leader]++
			replicas[p.Replicas[0]]++
			replicas[p.Replicas[1]]++
		}
		return leaders, replicas
	}
	if leaders, replicas := count(); leaders != [4]int{0, 4, 4, 4} || replicas != [4]int{0, 8, 8, 8} {
		t.Errorf("leaders are %v and replicas %v", leaders, replicas)
	}
	c.fence(1)
	if leaders, _ := count(); leaders != [4]int{0, 0, 6, 6} {
		t.Errorf("after a death the leaders are %v", leaders)
	}
	_, outcomes := c.DecideCreateTopics([]TopicSpec{{Name: "two", Partitions: 3, Replicas: 2}, {Name: "three", Partitions: 3, Replicas: 3}}, defaults)
	for i, outcome := range outcomes {
		for _, p := range outcome.Topic.Partitions {
			if slices.Contains(p.InSync, 1) || slices.Contains(p.Replicas, 1) != (i == 1) {
				t.Errorf("with broker 1 down, topic %s has %+v", outcome.Topic.Name, p)
			}
		}
	}
}

func TestPartitionLimitCountsTheWholeRequest(t *testing.T) {
	_, outcomes := newCluster(t).DecideCreateTopics([]TopicSpec{
		{Name: "a", Partitions: MaxPartitions - 1, Replicas: 1}, {Name: "b", Partitions: 2, Replicas: 1}, {Name: "c", Partitions: 1, Replicas: 1},
	}, defaults)
	for i, want := range []error{nil, kerr.PolicyViolation, nil} {
		if !errors.Is(outcomes[i].Err, want) {
			t.Errorf("topic %d: got %v, want %v", i, outcomes[i].Err, want)
		}
	}
}
