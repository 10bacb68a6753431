package sim

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
)

const defaultGroupSeeds = 16

// The turns that groups have to take.
const (
	crashInJoin      path = "a member's crash while its join was held"
	crashBeforeSync  path = "a member's crash before its sync"
	staleCommit      path = "a commit refused for its generation"
	followedMove     path = "a generation that outlived its coordinator"
	compactedOffsets path = "compaction of the offsets"
	judgedRead       path = "a judged read"
	excusedGroup     path = "a group beyond the promise"
)

func TestGroupsUnderFaults(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	required := []path{crashInJoin, crashBeforeSync, staleCommit, followedMove, compactedOffsets, judgedRead}
	taken, count := map[path]int{}, seedsOr(defaultGroupSeeds)
	for i := range count {
		p := newGroupPlan(*firstSeed + i)
		j := runSeed(t, p, func(t *testing.T, j *journal) { simulateGroups(t, p, j) })
		for _, path := range append(required, excusedGroup) {
			taken[path] += j.count(path)
		}
	}
	t.Logf("%d seeds took these paths: %v", count, taken)
	for _, path := range required {
		if count >= defaultGroupSeeds && taken[path] == 0 {
			t.Errorf("no seed had %s", path)
		}
	}
}

// newGroupPlan gives the offsets topic the shape that the plan has for the topic under test.
func newGroupPlan(seed uint64) plan {
	p, r := newPlan(seed), rand.New(rand.NewPCG(seed, 2))
	maps.Copy(p.settings, map[string]string{
		"offsets.topic.num.partitions":     fmt.Sprint(p.partitions),
		"offsets.topic.replication.factor": fmt.Sprint(p.replicas),
		"offsets.topic.segment.bytes":      pick(r, "1024", "4096"),
		"offsets.commit.timeout.ms":        fmt.Sprint(requestMillis),
		"log.cleaner.backoff.ms":           pick(r, "300", "2000"),
		"log.cleaner.min.cleanable.ratio":  pick(r, "0.01", "0.5"),
		"group.min.session.timeout.ms":     "1",
		"group.initial.rebalance.delay.ms": pick(r, "0", "100"),
	})
	return p
}

// simulateGroups runs one group in each partition of the offsets topic.
func simulateGroups(t *testing.T, p plan, j *journal) {
	random := rand.New(rand.NewPCG(p.seed, 1))
	fork := func() *rand.Rand { return rand.New(rand.NewPCG(random.Uint64(), 0)) }
	c := newCluster(t, j, p.nodes, p.settings)
	c.luck = fork()
	c.watch(controller.OffsetsTopic)
	c.create(kmsg.CreateTopicsRequestTopic{NumPartitions: sharedPartitions, ReplicationFactor: int16(p.replicas)})

	var members sync.WaitGroup
	ctx, stopMembers := context.WithCancel(t.Context())
	defer members.Wait()
	defer stopMembers()
	unruly, calm := context.WithCancel(ctx)
	defer calm()
	var groups []*groupLedger
	for partition := range int32(p.partitions) {
		l := newGroupLedger(j, groupIn(partition, p.partitions), 2+random.IntN(2))
		groups = append(groups, l)
		// An offset keeps the group, and so its count of generations, while it has no members.
		outsider := &member{cluster: c, ledger: l, random: fork(), generation: -1}
		c.await("a first commit", func() bool { return outsider.findCoordinator() && outsider.commit([]byte{0}) == nil })
		outsider.hangUp()
	}
	c.awaitWhole()
	for _, l := range groups {
		for seat := range l.seats {
			m := &member{cluster: c, ledger: l, random: fork(), seat: seat, pace: p.pace, unruly: unruly, static: random.IntN(3) == 0}
			members.Go(func() { m.run(ctx) })
		}
	}

	(&nemesis{cluster: c, plan: p, random: fork()}).run()
	c.notef("all is healed")
	calm()
	c.awaitWhole()
	for _, l := range groups {
		l.forgetProgress()
		c.await("every member of "+l.name+" to commit in one generation", l.stable)
	}
	stopMembers()
	members.Wait()

	// The last word is that of coordinators that know only their logs.
	c.awaitWhole()
	c.kill(c.ids...)
	c.start(c.ids...)
	c.awaitWhole()
	time.Sleep(time.Second)
	for partition, l := range groups {
		reader := &member{cluster: c, ledger: l, random: fork(), generation: afterAll}
		c.await("the offsets of "+l.name, func() bool { return reader.findCoordinator() && reader.read() == nil })
		reader.hangUp()
		c.noteCompaction(int32(partition))
		if c.partition(int32(partition)).excuse != "" {
			c.took(excusedGroup)
			continue
		}
		for _, anomaly := range l.judge() {
			t.Errorf("%s: %s", l.name, anomaly)
		}
	}
}

// groupIn returns a group id that belongs to a partition of the offsets topic.
func groupIn(partition int32, partitions int) string {
	for i := 0; ; i++ {
		if name := fmt.Sprint("group", i); coordinator.PartitionFor(name, partitions) == partition {
			return name
		}
	}
}

// noteCompaction looks for records that are missing from the start of an offsets partition.
func (c *cluster) noteCompaction(partition int32) {
	node := c.client(c.partition(partition).Leader)
	defer node.close()
	resp, err := call[*kmsg.FetchResponse](node, &kmsg.FetchRequest{Version: 4, ReplicaID: -1, MaxBytes: 1 << 20, Topics: []kmsg.FetchRequestTopic{{
		Topic: controller.OffsetsTopic, Partitions: []kmsg.FetchRequestTopicPartition{{Partition: partition, PartitionMaxBytes: 1 << 20}},
	}}})
	if err != nil || kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode) != nil {
		return
	}
	var records int64
	for _, b := range batchtest.Decode(resp.Topics[0].Partitions[0].RecordBatches) {
		if records += int64(b.NumRecords); records <= b.FirstOffset+int64(b.LastOffsetDelta) {
			c.took(compactedOffsets)
			return
		}
	}
}
