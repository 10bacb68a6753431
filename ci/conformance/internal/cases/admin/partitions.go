package admin

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var partitionCases = check.InArea("topics",
	check.Case{
		Name: "added partitions start empty and the old ones keep their records",
		Why:  "Topics are widened while in use, and consumers keep their offsets in the old partitions.",
		Run: func(c *check.C) {
			old := kit.NewPartition(c)
			old.Append(kit.Values("old"))
			c.OK(grow(c, growRequest(old.Topic.Name, 3)))
			partitions := kit.AwaitTopic(c, old.Topic.Name, 3).Partitions
			partitions[0].WantValues("old")
			for _, p := range partitions[1:] {
				check.Equal(c, "an added partition's first base offset", p.Append(kit.Values("new")), 0)
			}
		},
	},
	check.Case{
		Name: "an added partition has as many replicas as the others",
		Why:  "The request has no replication factor, and keys that move to the new partition must stay as safe.",
		Run: func(c *check.C) {
			name := kit.NewTopic(c, 1, int16(min(2, len(c.Brokers())))).Name
			c.OK(grow(c, growRequest(name, 2)))
			partitions := kit.AwaitTopic(c, name, 2).Partitions
			check.Equal(c, "the number of replicas", len(partitions[1].Replicas), len(partitions[0].Replicas))
		},
	},
	check.Case{
		Name: "a partition count that is not higher is refused",
		Why:  "The count is a total, so a retry must add nothing, and a lower one would drop records.",
		Run: func(c *check.C) {
			topic := kit.NewTopic(c, 2, 1)
			c.Code(grow(c, growRequest(topic.Name, 2)), kerr.InvalidPartitions)
			c.Code(grow(c, growRequest(topic.Name, 1)), kerr.InvalidPartitions)
			topic.Settle()
		},
	},
	check.Case{
		Name: "adding partitions to an unknown topic is refused",
		Why:  "A misspelt name must not leave the operator believing that the real topic grew.",
		Run: func(c *check.C) {
			c.Code(grow(c, growRequest(c.TopicName(), 2)), kerr.UnknownTopicOrPartition)
		},
	},
	check.Case{
		Name: "adding partitions with validate-only adds none",
		Why:  "Partitions cannot be removed, so a dry run that added them could not be undone.",
		Run: func(c *check.C) {
			name := kit.NewPartition(c).Topic.Name
			dryRun := growRequest(name, 3)
			dryRun.ValidateOnly = true
			c.OK(grow(c, dryRun))
			c.OK(grow(c, growRequest(name, 2)))
			kit.AwaitTopic(c, name, 2)
		},
	},
	check.Case{
		Name: "added partitions follow their assignment, which must cover just them and name real brokers",
		Why:  "Operators use this to put new partitions on new brokers.",
		Run: func(c *check.C) {
			name, last := kit.NewPartition(c).Topic.Name, c.Brokers()[len(c.Brokers())-1]
			c.Code(grow(c, growRequest(name, 3, last)), kerr.InvalidReplicaAssignment)
			c.Code(grow(c, growRequest(name, 2, noSuchBroker)), kerr.InvalidReplicaAssignment)
			c.OK(grow(c, growRequest(name, 3, last, last)))
			for _, p := range kit.AwaitTopic(c, name, 3).Partitions[1:] {
				check.EqualList(c, "an added partition's replicas", p.Replicas, []int32{last})
			}
		},
	},
)

// growRequest asks for a total of partitions. Each home, if any is given, is the only replica of an added one.
func growRequest(name string, total int32, homes ...int32) *kmsg.CreatePartitionsRequest {
	topic := kmsg.CreatePartitionsRequestTopic{Topic: name, Count: total}
	for _, home := range homes {
		topic.Assignment = append(topic.Assignment, kmsg.CreatePartitionsRequestTopicAssignment{Replicas: []int32{home}})
	}
	return &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{topic}, TimeoutMillis: kit.TimeoutMillis}
}

func grow(c *check.C, request *kmsg.CreatePartitionsRequest, versions ...check.Versions) (code int16) {
	answer := check.One(c, "topics", check.Do(c.Controller(), request, versions...).Topics)
	check.Equal(c, "the topic in the answer", answer.Topic, request.Topics[0].Topic)
	return answer.ErrorCode
}
