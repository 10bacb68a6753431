package protocol

import (
	"crypto/rand"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

const maxTopicNameLength = 249

var metadataCases = check.InArea("metadata",
	check.Case{
		Name: "every broker lists the same brokers at the same addresses",
		Why:  "A client bootstraps from any one broker, and reaches the rest by what that one says.",
		Run: func(c *check.C) {
			for _, asked := range c.Brokers() {
				var ids []int32
				for _, b := range check.Do(c.Conn(asked), kit.MetadataRequest()).Brokers {
					check.Equal(c, "a broker's address", net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port))), c.Address(b.NodeID))
					ids = append(ids, b.NodeID)
				}
				slices.Sort(ids)
				check.EqualList(c, "the broker ids", ids, c.Brokers())
			}
		},
	},
	check.Case{
		Name: "every broker gives the same cluster id",
		Why:  "Kafka Connect does not start without one, and librdkafka warns when it changes between replies.",
		Run: func(c *check.C) {
			var ids []string
			for _, asked := range c.Brokers() {
				id := check.Do(c.Conn(asked), kit.MetadataRequest(), check.From(2)).ClusterID
				check.That(c, "the cluster id", id, id != nil && *id != "", "neither null nor empty")
				ids = append(ids, *id)
			}
			check.One(c, "cluster ids", slices.Compact(ids))
		},
	},
	check.Case{
		Name: "the controller is one of the listed brokers",
		Why:  "Admin clients send their requests to that id, and wait until they know its address.",
		Run: func(c *check.C) {
			for _, asked := range c.Brokers() {
				reply := check.Do(c.Conn(asked), kit.MetadataRequest(), check.From(1))
				listed := slices.ContainsFunc(reply.Brokers, func(b kmsg.MetadataResponseBroker) bool { return b.NodeID == reply.ControllerID })
				check.That(c, "the controller id", reply.ControllerID, listed, "a listed broker")
			}
		},
	},
	check.Case{
		Name: "a topic lists each partition once, led by one of its in-sync replicas",
		Why:  "Partitioners count the partitions and number them from 0, and tools judge health by the replica lists.",
		Run: func(c *check.C) {
			t := kit.NewTopic(c, 3, 1)
			topic := describe(c, kit.MetadataRequest(t.Name))
			check.Equal(c, "whether the topic is internal", topic.IsInternal, false)
			var indexes []int32
			for _, p := range topic.Partitions {
				c.OK(p.ErrorCode)
				check.EqualList(c, "the replicas", p.Replicas, []int32{p.Leader})
				check.EqualList(c, "the in-sync replicas", p.ISR, []int32{p.Leader})
				check.EqualList(c, "the offline replicas", p.OfflineReplicas, nil)
				indexes = append(indexes, p.Partition)
			}
			slices.Sort(indexes)
			check.EqualList(c, "the partitions", indexes, []int32{0, 1, 2})
		},
	},
	check.Case{
		Name: "a null list of topics asks for all of them",
		Why:  "Subscribing by pattern and listing topics both depend on it.",
		Run: func(c *check.C) {
			wantListed(c, kit.NewPartition(c).Topic, &kmsg.MetadataRequest{}, check.From(1))
		},
	},
	check.Case{
		Name: "an empty list of topics asks for none from version 1",
		Why:  "A client that wants only the brokers would otherwise be sent every topic in the cluster.",
		Run: func(c *check.C) {
			kit.NewPartition(c)
			eachVersion(c, kmsg.Metadata, 1, func(version int16) {
				reply := check.Do(c.Any(), kit.MetadataRequest(), check.At(version))
				wantBrokers(c, reply)
				check.Equal(c, "the number of topics", len(reply.Topics), 0)
			})
		},
	},
	check.Case{
		Name: "an empty list of topics asks for all of them in version 0",
		Why:  "Version 0 has no null list, so its clients have no other way to list topics.",
		Run: func(c *check.C) {
			wantListed(c, kit.NewPartition(c).Topic, kit.MetadataRequest(), check.At(0))
		},
	},
	check.Case{
		Name: "an unknown topic is reported beside a known one, and is not created unless that is allowed",
		Why:  "One mistyped name must neither hide a client's other topics nor become a topic itself.",
		Run: func(c *check.C) {
			known, missing := kit.NewPartition(c).Topic.Name, c.TopicName()
			reply := check.Do(c.Any(), kit.MetadataRequest(missing, known), check.From(4))
			check.Equal(c, "the number of topics", len(reply.Topics), 2)
			c.OK(named(c, reply, known).ErrorCode)
			c.Code(named(c, reply, missing).ErrorCode, kerr.UnknownTopicOrPartition)
			check.Equal(c, "the number of the unknown topic's partitions", len(named(c, reply, missing).Partitions), 0)
			// By the time a later topic serves, an earlier creation would show too.
			kit.NewPartition(c)
			c.Code(describe(c, kit.MetadataRequest(missing)).ErrorCode, kerr.UnknownTopicOrPartition)
		},
	},
	check.Case{
		Name: "asking about an unknown topic creates it when the request allows that",
		Why:  "Producers in development rely on a topic appearing when they first use it.",
		Run:  func(c *check.C) { wantCreatedByAsking(c, check.From(4)) },
	},
	check.Case{
		Name: "asking about an unknown topic before version 4 always creates it",
		Why:  "These versions have no flag for it, and their clients count on the broker's own setting.",
		Run:  func(c *check.C) { wantCreatedByAsking(c, check.UpTo(3)) },
	},
	check.Case{
		Name: "a name that no topic can have is an invalid topic",
		Why:  "A producer gives up at once on this error, and would retry an unknown topic until it timed out.",
		Run: func(c *check.C) {
			for _, name := range []string{c.TopicName(" space"), c.TopicName("/slash"), c.TopicName(strings.Repeat("x", maxTopicNameLength))} {
				request := kit.MetadataRequest(name)
				request.AllowAutoTopicCreation = true
				c.Code(describe(c, request).ErrorCode, kerr.InvalidTopicException)
			}
		},
	},
	check.Case{
		Name: "each topic has an id of its own, the same on every broker",
		Why:  "Clients take a change of id to mean that the topic was deleted and made again.",
		Run: func(c *check.C) {
			c.Version(kmsg.Metadata, check.From(10))
			one, other := kit.NewPartition(c).Topic, kit.NewPartition(c).Topic
			check.That(c, "the topic id", one.ID, one.ID != [16]byte{} && one.ID != other.ID, "neither zero nor another topic's")
			for _, asked := range c.Brokers() {
				reply := check.Do(c.Conn(asked), kit.MetadataRequest(one.Name))
				check.Equal(c, "the topic id", named(c, reply, one.Name).TopicID, one.ID)
			}
		},
	},
	check.Case{
		Name: "a topic can be looked up by its id",
		Why:  "Admin clients describe topics by id, and need the name back.",
		Run: func(c *check.C) {
			t := kit.NewPartition(c).Topic
			topic := describe(c, requestByID(t.ID), check.From(12))
			c.OK(topic.ErrorCode)
			check.Equal(c, "the topic's name", nameOf(topic), t.Name)
			check.One(c, "partitions", topic.Partitions)
		},
	},
	check.Case{
		Name: "an id that no topic has is an unknown topic id",
		Why:  "The client has only the echoed id by which to tell which lookup failed.",
		Run: func(c *check.C) {
			id := [16]byte([]byte(rand.Text()))
			topic := describe(c, requestByID(id), check.From(12))
			c.Code(topic.ErrorCode, kerr.UnknownTopicID)
			check.Equal(c, "the topic id", topic.TopicID, id)
		},
	},
)

func describe(c *check.C, request *kmsg.MetadataRequest, versions ...check.Versions) kmsg.MetadataResponseTopic {
	return check.One(c, "topics", check.Do(c.Any(), request, versions...).Topics)
}

func requestByID(id [16]byte) *kmsg.MetadataRequest {
	return &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{TopicID: id}}}
}

func nameOf(topic kmsg.MetadataResponseTopic) string {
	if topic.Topic == nil {
		return ""
	}
	return *topic.Topic
}

func named(c *check.C, reply *kmsg.MetadataResponse, name string) kmsg.MetadataResponseTopic {
	others := func(topic kmsg.MetadataResponseTopic) bool { return nameOf(topic) != name }
	return check.One(c, "topics named "+name, slices.DeleteFunc(slices.Clone(reply.Topics), others))
}

func wantListed(c *check.C, t *kit.Topic, request *kmsg.MetadataRequest, versions check.Versions) {
	topic := named(c, check.Do(c.Any(), request, versions), t.Name)
	c.OK(topic.ErrorCode)
	check.Equal(c, "the number of partitions", len(topic.Partitions), len(t.Partitions))
}

func wantCreatedByAsking(c *check.C, versions check.Versions) {
	c.NeedSetting("auto.create.topics.enable", "true")
	name := c.TopicName()
	request := kit.MetadataRequest(name)
	request.AllowAutoTopicCreation = true
	c.Code(describe(c, request, versions).ErrorCode, nil, kerr.UnknownTopicOrPartition, kerr.LeaderNotAvailable)
	var topic kmsg.MetadataResponseTopic
	c.Eventually(func() {
		topic = describe(c, request, versions)
		c.OK(topic.ErrorCode)
	})
	check.That(c, "the number of partitions", len(topic.Partitions), len(topic.Partitions) > 0, "1 or more")
	p := kit.AwaitTopic(c, name, int32(len(topic.Partitions))).Partitions[0]
	p.Append(kit.Values("a"))
	p.WantValues("a")
}
