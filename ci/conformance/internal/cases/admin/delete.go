package admin

import (
	"crypto/rand"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var deleteCases = check.InArea("topics",
	check.Case{
		Name: "a deleted topic leaves every broker's metadata and takes no more writes",
		Why:  "A producer that is still acknowledged would be writing records that nobody can read.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			p.Append(kit.Values("a"))
			mustDelete(c, p.Topic.Name)
			// Kafka drops the partition a moment after it updates its metadata.
			c.Eventually(func() { c.Code(p.Try(kit.Values("b")).ErrorCode, kerr.UnknownTopicOrPartition) })
			c.Code(p.Fetch(p.FetchRequest(0)).ErrorCode, kerr.UnknownTopicOrPartition)
		},
	},
	check.Case{
		Name: "deleting an unknown topic is refused and does not stop the others in the request",
		Why:  "Clean-up scripts delete lists of topics, of which some are gone already.",
		Run: func(c *check.C) {
			unknown, known := c.TopicName(), kit.NewPartition(c).Topic.Name
			codes := map[string]int16{}
			for _, answer := range check.Do(c.Controller(), deleteRequest(unknown, known)).Topics {
				codes[text(answer.Topic)] = answer.ErrorCode
			}
			check.Equal(c, "the number of topics", len(codes), 2)
			c.Code(codes[unknown], kerr.UnknownTopicOrPartition)
			c.OK(codes[known])
			awaitGone(c, known)
		},
	},
	check.Case{
		Name: "a topic can be deleted by its id",
		Why:  "An id cannot hit a newer topic of the same name, so careful tools delete by it.",
		Run: func(c *check.C) {
			topic := kit.NewPartition(c).Topic
			answer := deleteByID(c, idOf(c, topic))
			c.OK(answer.ErrorCode)
			check.Equal(c, "the topic id", answer.TopicID, topic.ID)
			check.Equal(c, "the topic's name", text(answer.Topic), topic.Name)
			awaitGone(c, topic.Name)
		},
	},
	check.Case{
		Name: "deleting an unknown topic id is refused",
		Why:  "A tool that retries a deletion by id learns from this error that the topic is gone.",
		Run: func(c *check.C) {
			var id [16]byte
			_, _ = rand.Read(id[:]) // It never fails.
			answer := deleteByID(c, id)
			c.Code(answer.ErrorCode, kerr.UnknownTopicID)
			check.Equal(c, "the topic id", answer.TopicID, id)
		},
	},
	check.Case{
		Name: "a topic created again under the same name has a new id and none of the old records",
		Why:  "People empty a topic in this way, and clients notice by the id that their offsets are void.",
		Run: func(c *check.C) {
			old := kit.NewPartition(c)
			old.Append(kit.Values("old", "older"))
			p := recreate(c, old.Topic)
			if c.Version(kmsg.Metadata) >= 10 {
				check.That(c, "the topic id", p.Topic.ID, p.Topic.ID != old.Topic.ID, "a new one")
			}
			check.Equal(c, "the first base offset", p.Append(kit.Values("new")), 0)
			p.WantValues("new")
		},
	},
	check.Case{
		Name: "a topic created again under the same name has none of the old settings",
		Why:  "An inherited short retention would delete the new topic's records unasked.",
		Run: func(c *check.C) {
			c.Need(kmsg.DescribeConfigs)
			p := recreate(c, kit.NewPartition(c, "retention.ms=86400001").Topic)
			awaitOverrides(c, p.Topic.Name)
		},
	},
)

// deleteRequest suits any version.
func deleteRequest(names ...string) *kmsg.DeleteTopicsRequest {
	request := &kmsg.DeleteTopicsRequest{TopicNames: names, TimeoutMillis: kit.TimeoutMillis}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.DeleteTopicsRequestTopic{Topic: &name})
	}
	return request
}

func mustDelete(c *check.C, name string, versions ...check.Versions) {
	answer := check.One(c, "topics", check.Do(c.Controller(), deleteRequest(name), versions...).Topics)
	c.OK(answer.ErrorCode)
	check.Equal(c, "the topic in the answer", text(answer.Topic), name)
	awaitGone(c, name)
}

func deleteByID(c *check.C, id [16]byte) kmsg.DeleteTopicsResponseTopic {
	request := &kmsg.DeleteTopicsRequest{Topics: []kmsg.DeleteTopicsRequestTopic{{TopicID: id}}, TimeoutMillis: kit.TimeoutMillis}
	return check.One(c, "topics", check.Do(c.Controller(), request, check.From(6)).Topics)
}

// awaitGone needs version 4 of Metadata, since an earlier one may create the topic again.
func awaitGone(c *check.C, name string) {
	for _, broker := range c.Brokers() {
		c.Eventually(func() {
			reply := check.Do(c.Conn(broker), kit.MetadataRequest(name), check.From(4))
			c.Code(check.One(c, "topics", reply.Topics).ErrorCode, kerr.UnknownTopicOrPartition)
		})
	}
}

func recreate(c *check.C, t *kit.Topic) *kit.Partition {
	mustDelete(c, t.Name)
	return mustCreate(c, kit.CreateRequest(t.Name, 1, 1), 1).Partitions[0]
}
