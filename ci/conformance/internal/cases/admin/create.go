package admin

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

const (
	// unset leaves the number of partitions or replicas to an assignment, or to the broker.
	unset = -1
	// noSuchBroker is an id that no test cluster has.
	noSuchBroker       = 987_654
	maxTopicNameLength = 249
)

var createCases = check.InArea("topics",
	check.Case{
		Name: "a created topic has the partitions asked for, each empty and writable",
		Why:  "Producers hash keys over the partition count, and write to every partition from the start.",
		Run: func(c *check.C) {
			for _, p := range kit.NewTopic(c, 3, 1).Partitions {
				c.Step("partition %d", p.Index)
				check.Equal(c, "the number of replicas", len(p.Replicas), 1)
				check.Equal(c, "the first base offset", p.Append(kit.Values("a")), 0)
			}
		},
	},
	check.Case{
		Name: "the answer to a creation gives the topic's id, shape and settings",
		Why:  "Admin clients return these to the caller without asking again.",
		Run: func(c *check.C) {
			answer := create(c, kit.CreateRequest(c.TopicName(), 2, 1, "retention.ms=86400001"), check.From(7))
			c.OK(answer.ErrorCode)
			check.Equal(c, "the number of partitions", answer.NumPartitions, 2)
			check.Equal(c, "the replication factor", answer.ReplicationFactor, 1)
			values := map[string]string{}
			for _, config := range answer.Configs {
				values[config.Name] = text(config.Value)
			}
			check.Equal(c, "retention.ms", values["retention.ms"], "86400001")
			check.That(c, "cleanup.policy", values["cleanup.policy"], values["cleanup.policy"] != "", "its default")
			check.Equal(c, "the topic id", answer.TopicID, idOf(c, kit.AwaitTopic(c, answer.Topic, 2)))
		},
	},
	check.Case{
		Name: "a topic created with counts of -1 gets the broker's defaults",
		Why:  "Kafka Streams and kafka-topics leave the counts to the cluster in this way.",
		Run: func(c *check.C) {
			answer := create(c, kit.CreateRequest(c.TopicName(), unset, unset), check.From(5))
			c.OK(answer.ErrorCode)
			check.That(c, "the number of partitions", answer.NumPartitions, answer.NumPartitions > 0, "above 0")
			p := kit.AwaitTopic(c, answer.Topic, answer.NumPartitions).Partitions[0]
			check.Equal(c, "the number of replicas", len(p.Replicas), int(answer.ReplicationFactor))
		},
	},
	check.Case{
		Name: "creating a topic that exists is refused and leaves it alone",
		Why:  "Applications create their topics at every start, and take this one error for success.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			p.Append(kit.Values("a"))
			c.Code(create(c, kit.CreateRequest(p.Topic.Name, 2, 1)).ErrorCode, kerr.TopicAlreadyExists)
			p.Topic.Settle()
			p.WantValues("a")
		},
	},
	check.Case{
		Name: "a topic with no partitions is refused",
		Why:  "A partitioner divides by the number of partitions.",
		Run: func(c *check.C) {
			for _, partitions := range []int32{0, -2} {
				c.Code(create(c, kit.CreateRequest(c.TopicName(), partitions, 1)).ErrorCode, kerr.InvalidPartitions)
			}
		},
	},
	check.Case{
		Name: "a replication factor of zero or above the number of brokers is refused",
		Why:  "A topic that quietly got fewer copies would be less durable than its owner believes.",
		Run: func(c *check.C) {
			for _, replicas := range []int16{0, int16(len(c.Brokers())) + 1} {
				c.Code(create(c, kit.CreateRequest(c.TopicName(), 1, replicas)).ErrorCode, kerr.InvalidReplicationFactor)
			}
		},
	},
	check.Case{
		Name: "a topic with an illegal name is not created",
		Why:  "Clients and tools put topic names in paths and metrics, trusting Kafka's narrow alphabet.",
		Run: func(c *check.C) {
			for _, name := range []string{"", ".", "..", c.TopicName(" x"), c.TopicName("/x"), c.TopicName("é"), nameOfLength(c, maxTopicNameLength+1)} {
				c.Code(create(c, kit.CreateRequest(name, 1, 1)).ErrorCode, kerr.InvalidTopicException)
			}
		},
	},
	check.Case{
		Name: "a topic name may have 249 characters",
		Why:  "Stream processors and mirrors build long names by joining others, up to this limit.",
		Run: func(c *check.C) {
			p := mustCreate(c, kit.CreateRequest(nameOfLength(c, maxTopicNameLength), 1, 1), 1).Partitions[0]
			p.Append(kit.Values("a"))
			p.WantValues("a")
		},
	},
	check.Case{
		Name: "a name that differs from another topic's only by dots and underscores is refused",
		Why:  "Metric names turn dots into underscores, so monitoring would add the two topics together.",
		Run: func(c *check.C) {
			// The twin cannot be registered for deletion, so it is only validated.
			first := mustCreate(c, kit.CreateRequest(c.TopicName("-a_b"), 1, 1), 1)
			twin := kit.CreateRequest(strings.TrimSuffix(first.Name, "_b")+".b", 1, 1)
			twin.ValidateOnly = true
			c.Code(create(c, twin, check.From(1)).ErrorCode, kerr.InvalidTopicException)
		},
	},
	check.Case{
		Name: "a topic named twice in one creation is refused",
		Why:  "Answers are matched by name, so a client could not tell which of the two shapes it got.",
		Run: func(c *check.C) {
			request := kit.CreateRequest(c.TopicName(), 1, 1)
			request.Topics = append(request.Topics, request.Topics[0])
			answers := check.Do(c.Controller(), request).Topics
			check.That(c, "the number of topics", len(answers), len(answers) > 0, "above 0")
			for _, answer := range answers {
				c.Code(answer.ErrorCode, kerr.InvalidRequest)
			}
			wantNameFree(c, request.Topics[0].Topic)
		},
	},
	check.Case{
		Name: "one bad topic in a creation does not stop the others",
		Why:  "Admin clients batch creations, and report an outcome for each topic.",
		Run: func(c *check.C) {
			bad, good := c.TopicName(), c.TopicName()
			request := kit.CreateRequest(bad, 0, 1)
			request.Topics = append(request.Topics, kit.CreateRequest(good, 1, 1).Topics...)
			codes := map[string]int16{}
			for _, answer := range check.Do(c.Controller(), request).Topics {
				codes[answer.Topic] = answer.ErrorCode
			}
			check.Equal(c, "the number of topics", len(codes), 2)
			c.Code(codes[bad], kerr.InvalidPartitions)
			c.OK(codes[good])
			kit.AwaitTopic(c, good, 1)
		},
	},
	check.Case{
		Name: "a creation that only validates gives the real verdict and creates nothing",
		Why:  "Deployment tools use it for a dry run.",
		Run: func(c *check.C) {
			request := kit.CreateRequest(c.TopicName(), 1, 1)
			request.ValidateOnly = true
			c.OK(create(c, request, check.From(1)).ErrorCode)
			wantNameFree(c, request.Topics[0].Topic)
			c.Code(create(c, request, check.From(1)).ErrorCode, kerr.TopicAlreadyExists)
		},
	},
	check.Case{
		Name: "a topic with an unknown, malformed or null setting is not created",
		Why:  "A misspelt retention setting that was accepted would delete data at the default age.",
		Run: func(c *check.C) {
			name := c.TopicName()
			for _, config := range badConfigs {
				c.Code(create(c, kit.CreateRequest(name, 1, 1, config)).ErrorCode, kerr.InvalidConfig)
			}
			null := kit.CreateRequest(name, 1, 1, "retention.ms=")
			null.Topics[0].Configs[0].Value = nil
			c.Code(create(c, null).ErrorCode, kerr.InvalidConfig)
			wantNameFree(c, name)
		},
	},
	check.Case{
		Name: "a topic created with an assignment has its replicas there, in that order",
		Why:  "Operators place replicas by hand, and the first of each list is the preferred leader.",
		Run: func(c *check.C) {
			brokers := c.Brokers()
			first, last := brokers[0], brokers[len(brokers)-1]
			assignment := [][]int32{{last, first}, {first, last}}
			if first == last {
				assignment = [][]int32{{first}, {first}}
			}
			for i, p := range mustCreate(c, assignedRequest(c.TopicName(), assignment...), 2).Partitions {
				check.EqualList(c, "the replicas", p.Replicas, assignment[i])
				check.Equal(c, "the leader", p.Leader, assignment[i][0])
			}
		},
	},
	check.Case{
		Name: "an assignment with an unknown broker, a broker twice or a missing partition is refused",
		Why:  "Such a topic would have partitions that never get a leader, or fewer copies than it shows.",
		Run: func(c *check.C) {
			broker := c.Brokers()[0]
			gap := assignedRequest(c.TopicName(), []int32{broker}, []int32{broker})
			gap.Topics[0].ReplicaAssignment[1].Partition = 2
			for _, request := range []*kmsg.CreateTopicsRequest{
				assignedRequest(c.TopicName(), []int32{noSuchBroker}), assignedRequest(c.TopicName(), []int32{broker, broker}), gap,
			} {
				c.Code(create(c, request).ErrorCode, kerr.InvalidReplicaAssignment)
			}
		},
	},
	check.Case{
		Name: "a creation with both an assignment and counts is refused",
		Why:  "The two can disagree, and the caller could not know which was obeyed.",
		Run: func(c *check.C) {
			request := assignedRequest(c.TopicName(), c.Brokers()[:1])
			request.Topics[0].NumPartitions, request.Topics[0].ReplicationFactor = 2, 1
			c.Code(create(c, request).ErrorCode, kerr.InvalidRequest)
		},
	},
)

func create(c *check.C, request *kmsg.CreateTopicsRequest, versions ...check.Versions) kmsg.CreateTopicsResponseTopic {
	answer := check.One(c, "topics", check.Do(c.Controller(), request, versions...).Topics)
	check.Equal(c, "the topic in the answer", answer.Topic, request.Topics[0].Topic)
	return answer
}

func mustCreate(c *check.C, request *kmsg.CreateTopicsRequest, partitions int32, versions ...check.Versions) *kit.Topic {
	c.OK(create(c, request, versions...).ErrorCode)
	return kit.AwaitTopic(c, request.Topics[0].Topic, partitions)
}

// wantNameFree proves that a topic does not exist by creating it. Metadata could merely be late.
func wantNameFree(c *check.C, name string) {
	c.OK(create(c, kit.CreateRequest(name, 1, 1)).ErrorCode)
}

// assignedRequest asks for a partition for each list of replicas.
func assignedRequest(name string, assignment ...[]int32) *kmsg.CreateTopicsRequest {
	request := kit.CreateRequest(name, unset, unset)
	topic := &request.Topics[0]
	for i, replicas := range assignment {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(i), Replicas: replicas})
	}
	return request
}

// nameOfLength relies on a case's first nine names being equally long.
func nameOfLength(c *check.C, length int) string {
	return c.TopicName(strings.Repeat("x", length-len(c.Name())))
}

func idOf(c *check.C, t *kit.Topic) [16]byte {
	c.Version(kmsg.Metadata, check.From(10))
	check.That(c, "the topic id", t.ID, t.ID != [16]byte{}, "not zero")
	return t.ID
}
