package replication

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

// noEpoch, as a request's current leader epoch, asks for no fencing.
const noEpoch = -1

// replicated makes a partition on a cluster of at least three brokers.
func replicated(c *check.C, replicas int16, configs ...string) *kit.Partition {
	c.NeedBrokers(3)
	return kit.NewTopic(c, 1, replicas, configs...).Partitions[0]
}

// needEpochs ends the case as unsupported if the metadata cannot tell a leader's epoch.
func needEpochs(c *check.C) { c.Version(kmsg.Metadata, check.From(7)) }

// via returns the partition as seen by a client that takes this broker for its leader.
func via(p *kit.Partition, broker int32) *kit.Partition {
	misled := *p
	misled.Leader = broker
	return &misled
}

func without(brokers []int32, unwanted ...int32) []int32 {
	return slices.DeleteFunc(slices.Clone(brokers), func(id int32) bool { return slices.Contains(unwanted, id) })
}

func follower(c *check.C, p *kit.Partition) int32 {
	followers := without(p.Replicas, p.Leader)
	check.That(c, "the replicas", p.Replicas, len(followers) > 0, "the leader and at least one more")
	return followers[0]
}

func sorted(brokers []int32) []int32 { return slices.Sorted(slices.Values(brokers)) }

// listed returns the partition as one broker's metadata has it.
func listed(c *check.C, p *kit.Partition, broker int32) kmsg.MetadataResponseTopicPartition {
	topic := check.One(c, "topics", check.Do(c.Conn(broker), kit.MetadataRequest(p.Topic.Name)).Topics)
	c.OK(topic.ErrorCode)
	return check.One(c, "partitions", topic.Partitions)
}

// awaitInSync waits until every live broker lists exactly these replicas as in sync.
func awaitInSync(c *check.C, p *kit.Partition, replicas []int32) {
	c.Eventually(func() {
		for _, broker := range c.Live() {
			about := fmt.Sprintf("the in-sync replicas, as broker %d has them", broker)
			check.EqualList(c, about, sorted(listed(c, p, broker).ISR), sorted(replicas))
		}
	})
	p.Topic.Settle()
}

// killLeader waits for the successor too, and returns the broker that it killed.
func killLeader(c *check.C, p *kit.Partition) int32 {
	leader := p.Leader
	c.Kill(leader)
	p.Topic.Settle()
	return leader
}

// endOfEpoch asks where an epoch ended, as a client that believes the current one to be current.
func endOfEpoch(c *check.C, p *kit.Partition, epoch, current int32) kmsg.OffsetForLeaderEpochResponseTopicPartition {
	reply := check.Do(p.Conn(), &kmsg.OffsetForLeaderEpochRequest{ReplicaID: -1, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{{
		Topic:      p.Topic.Name,
		Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{Partition: p.Index, LeaderEpoch: epoch, CurrentLeaderEpoch: current}},
	}}}, check.From(2))
	return check.One(c, "partitions", check.One(c, "topics", reply.Topics).Partitions)
}

func wantEpochEnd(c *check.C, p *kit.Partition, epoch int32, end int64) {
	answer := endOfEpoch(c, p, epoch, p.Epoch)
	c.OK(answer.ErrorCode)
	check.Equal(c, "the epoch", answer.LeaderEpoch, epoch)
	check.Equal(c, "the end of the epoch", answer.EndOffset, end)
}
