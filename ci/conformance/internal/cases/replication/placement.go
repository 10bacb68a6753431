package replication

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var placementCases = check.InArea("replication",
	check.Case{
		Name: "a new partition's replicas are on different brokers, all in sync, and the first leads",
		Why:  "Two copies on one broker die together, and tools report any other start as under-replicated or unbalanced.",
		Run: func(c *check.C) {
			p := replicated(c, 3)
			check.Equal(c, "the number of replicas", len(p.Replicas), 3)
			check.Equal(c, "the number of brokers that hold them", len(slices.Compact(sorted(p.Replicas))), 3)
			check.EqualList(c, "the replicas on no listed broker", without(p.Replicas, c.Brokers()...), nil)
			check.EqualList(c, "the in-sync replicas", sorted(p.ISR), sorted(p.Replicas))
			check.Equal(c, "the leader", p.Leader, p.Replicas[0])
		},
	},
	check.Case{
		Name: "a topic with a partition for each broker has a leader on each",
		Why:  "Users add partitions to spread their load, which works only if the leaders spread too.",
		Run: func(c *check.C) {
			c.NeedBrokers(3)
			var leaders []int32
			for _, p := range kit.NewTopic(c, int32(len(c.Brokers())), 1).Partitions {
				leaders = append(leaders, p.Leader)
			}
			check.EqualList(c, "the leaders", sorted(leaders), c.Brokers())
		},
	},
	check.Case{
		Name: "a write that all replicas acknowledged is readable at once",
		Why:  "An application that reads its own write after acks=all must find it below the high watermark.",
		Run: func(c *check.C) {
			p := replicated(c, 3, "min.insync.replicas=2")
			for offset, value := range []string{"a", "b", "c"} {
				check.Equal(c, "the base offset", p.Append(kit.Values(value)), int64(offset))
				check.EqualList(c, "the values from that offset", kit.ValuesOf(p.Read(int64(offset))), []string{value})
			}
		},
	},
	check.Case{
		Name: "a write that only the leader acknowledged becomes readable with no further write",
		Why:  "The last record of an acks=1 producer would otherwise stay hidden until the next one came.",
		Run: func(c *check.C) {
			p := replicated(c, 3)
			check.Equal(c, "the base offset", appendToLeaderOnly(c, p, "a"), 0)
			c.Eventually(func() { p.WantValues("a") })
		},
	},
	check.Case{
		Name: "a minimum of in-sync replicas above the replica count asks only for all of them",
		Why:  "Under a cluster-wide minimum of two, a topic with one replica could otherwise never be written with acks=all.",
		Run: func(c *check.C) {
			p := replicated(c, 2, "min.insync.replicas=3")
			check.Equal(c, "the base offset", p.Append(kit.Values("a")), 0)
			p.WantValues("a")
		},
	},
	check.Case{
		Name: "every broker creates and deletes topics for the whole cluster",
		Why:  "The controller that the metadata names is any broker at all, so admin requests arrive everywhere.",
		Run: func(c *check.C) {
			c.NeedBrokers(3)
			c.Need(kmsg.DeleteTopics)
			for _, broker := range c.Brokers() {
				c.Step("through broker %d", broker)
				name := c.TopicName()
				c.OK(check.One(c, "topics", check.Do(c.Conn(broker), kit.CreateRequest(name, 1, 1)).Topics).ErrorCode)
				kit.AwaitTopic(c, name, 1)
				deleted := check.Do(c.Conn(broker), &kmsg.DeleteTopicsRequest{
					TopicNames: []string{name}, Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: &name}}, TimeoutMillis: kit.TimeoutMillis,
				})
				c.OK(check.One(c, "topics", deleted.Topics).ErrorCode)
			}
		},
	},
)

// appendToLeaderOnly writes with acks=1, and returns the offset.
func appendToLeaderOnly(c *check.C, p *kit.Partition, value string) int64 {
	request := p.ProduceRequest(kit.Values(value).Bytes())
	request.Acks = 1
	answer := p.Produce(request)
	c.OK(answer.ErrorCode)
	return answer.BaseOffset
}
