package groups

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/groups/groupkit"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var commitCases = check.InArea("commits",
	check.Case{
		Name: "a commit from outside any group is fetched back with its metadata",
		Why:  "Consumers that assign their own partitions never join, and Kafka Streams keeps its stream time in the metadata.",
		Run: func(c *check.C) {
			p, g := kit.NewPartition(c), groupkit.New(c)
			c.OK(commitWithMetadata(g, p, 7, "größe=7"))
			groupkit.WantText(c, "the metadata", g.WantOffset(p, 7).Metadata, "größe=7")
		},
	},
	check.Case{
		Name: "a partition with no commit has offset -1 and no error",
		Why:  "That is the signal for a consumer to apply auto.offset.reset.",
		Run: func(c *check.C) {
			partitions, g := kit.NewTopic(c, 2, 1).Partitions, groupkit.New(c)
			c.Step("before the group exists")
			groupkit.WantText(c, "the metadata", g.WantOffset(partitions[1], groupkit.NoOffset).Metadata, "")
			c.Step("after a commit to another partition")
			c.OK(g.Commit(partitions[0], 3))
			g.WantOffset(partitions[1], groupkit.NoOffset)
			c.Step("for a topic that does not exist")
			g.WantOffset(missingPartition(c), groupkit.NoOffset)
		},
	},
	check.Case{
		Name: "the last commit wins, even if it is lower or beyond the log's end",
		Why:  "Rewinding a group to replay a topic is a commit of a lower offset.",
		Run: func(c *check.C) {
			p, g := kit.NewPartition(c), groupkit.New(c)
			for _, offset := range []int64{1 << 40, 2, 0} {
				c.OK(g.Commit(p, offset))
				g.WantOffset(p, offset)
			}
		},
	},
	check.Case{
		Name: "a commit with null metadata replaces the old metadata with an empty string",
		Why:  "Metadata belongs to one offset, and an application that read an older one's would restore the wrong state.",
		Run: func(c *check.C) {
			p, g := kit.NewPartition(c), groupkit.New(c)
			c.OK(commitWithMetadata(g, p, 1, "old"))
			c.OK(g.Commit(p, 2))
			groupkit.WantText(c, "the metadata", g.WantOffset(p, 2).Metadata, "")
		},
	},
	check.Case{
		Name: "the leader epoch of a commit is fetched back",
		Why:  "The next owner of the partition needs it to notice that the log was truncated below the offset.",
		Run: func(c *check.C) {
			c.Version(kmsg.OffsetCommit, check.From(6))
			c.Version(kmsg.OffsetFetch, check.From(5))
			p, g := kit.NewPartition(c), groupkit.New(c)
			for _, epoch := range []int32{p.Epoch, -1} {
				request := g.CommitRequest(4, p)
				request.Topics[0].Partitions[0].LeaderEpoch = epoch
				c.OK(g.SendCommit(request))
				check.Equal(c, "the leader epoch", g.WantOffset(p, 4).LeaderEpoch, epoch)
			}
		},
	},
	check.Case{
		Name: "metadata above the limit is refused and the old offset stays",
		Why:  "The application must learn that its position was not saved.",
		Run: func(c *check.C) {
			c.NeedSetting("offset.metadata.max.bytes", "4096")
			p, g := kit.NewPartition(c), groupkit.New(c)
			c.OK(commitWithMetadata(g, p, 1, strings.Repeat("m", 4096)))
			c.Code(commitWithMetadata(g, p, 2, strings.Repeat("m", 4097)), kerr.OffsetMetadataTooLarge)
			g.WantOffset(p, 1)
		},
	},
	check.Case{
		Name: "a commit fails for unknown partitions alone",
		Why:  "A consumer of several topics must keep its progress in the rest when one is deleted.",
		Run: func(c *check.C) {
			p, g := kit.NewPartition(c), groupkit.New(c)
			answered := 0
			for _, topic := range check.Do(g.Conn(), g.CommitRequest(6, missingPartition(c), p, &kit.Partition{Topic: p.Topic, Index: 1})).Topics {
				for _, answer := range topic.Partitions {
					if answered++; topic.Topic == p.Topic.Name && answer.Partition == p.Index {
						c.OK(answer.ErrorCode)
					} else {
						c.Code(answer.ErrorCode, kerr.UnknownTopicOrPartition)
					}
				}
			}
			check.Equal(c, "the number of partitions answered for", answered, 3)
			g.WantOffset(p, 6)
		},
	},
	check.Case{
		Name: "groups keep separate offsets for one partition",
		Why:  "Each application that subscribes to a topic must get all of it.",
		Run: func(c *check.C) {
			p, one, other := kit.NewPartition(c), groupkit.New(c), groupkit.New(c)
			c.OK(one.Commit(p, 1))
			c.OK(other.Commit(p, 2))
			one.WantOffset(p, 1)
			other.WantOffset(p, 2)
		},
	},
	check.Case{
		Name: "a fetch with null topics returns every committed offset, and one with no topics returns none",
		Why:  "Lag monitors do not know in advance what a group reads.",
		Run: func(c *check.C) {
			p, q, g := kit.NewPartition(c), kit.NewTopic(c, 2, 1).Partitions[1], groupkit.New(c)
			c.OK(g.Commit(p, 3))
			c.OK(g.Commit(q, 4))
			request := g.FetchRequest()
			wantOffsets(c, g.SendFetch(request, check.From(2)), position(p.Topic.Name, 0, 3), position(q.Topic.Name, 1, 4))
			request.Topics, request.Groups[0].Topics = []kmsg.OffsetFetchRequestTopic{}, []kmsg.OffsetFetchRequestGroupTopic{}
			wantOffsets(c, g.SendFetch(request, check.From(2)))
		},
	},
	check.Case{
		Name: "one request fetches the offsets of several groups",
		Why:  "Admin clients send all of a coordinator's groups together, and match the answers by name.",
		Run: func(c *check.C) {
			p, one, other := kit.NewPartition(c), groupkit.New(c), groupkit.New(c)
			for other.Coordinator != one.Coordinator {
				other = groupkit.New(c)
			}
			c.OK(one.Commit(p, 1))
			c.OK(other.Commit(p, 2))
			request := &kmsg.OffsetFetchRequest{Groups: slices.Concat(one.FetchRequest(p).Groups, other.FetchRequest(p).Groups)}
			answers := map[string]kmsg.OffsetFetchResponseGroup{}
			for _, answer := range check.Do(one.Conn(), request, check.From(8)).Groups {
				answers[answer.Group] = answer
			}
			wantOffsets(c, answers[one.ID], position(p.Topic.Name, 0, 1))
			wantOffsets(c, answers[other.ID], position(p.Topic.Name, 0, 2))
		},
	},
	check.Case{
		Name: "a broker that is not the coordinator neither takes nor serves offsets",
		Why:  "If it answered that nothing is committed, the consumer would reset and skip or repeat records.",
		Run: func(c *check.C) {
			c.NeedBrokers(2)
			p, g := kit.NewPartition(c), groupkit.New(c)
			g.Coordinator = otherBroker(c, g)
			c.Code(g.Commit(p, 1), kerr.NotCoordinator)
			// Old versions have the error on each partition, and newer ones on the group.
			c.EachVersion(kmsg.OffsetFetch, func(version int16) {
				if g.Pins[kmsg.OffsetFetch] = version; version > 0 {
					c.Code(g.Fetch(p).ErrorCode, kerr.NotCoordinator)
				}
			})
		},
	},
	check.Case{
		Name: "a group that has only commits is empty and has no protocol type",
		Why:  "Tools find consumers that assign their own partitions by this, and show their lag.",
		Run: func(c *check.C) {
			g := groupkit.New(c)
			c.OK(g.Commit(kit.NewPartition(c), 1))
			check.Equal(c, "the protocol type", g.WantState("Empty").ProtocolType, "")
			check.One(c, "entries for the group", listed(c, g.Coordinator, g, &kmsg.ListGroupsRequest{}, check.From(0)))
		},
	},
	check.Case{
		Name: "deleting a topic deletes its committed offsets",
		Why:  "A consumer of a new topic with the same name would otherwise skip its first records.",
		Run: func(c *check.C) {
			doomed, kept, g := kit.NewPartition(c), kit.NewPartition(c), groupkit.New(c)
			c.OK(g.Commit(doomed, 8))
			c.OK(g.Commit(kept, 9))
			c.OK(check.One(c, "topics", check.Do(c.Controller(), &kmsg.DeleteTopicsRequest{
				TimeoutMillis: kit.TimeoutMillis, TopicNames: []string{doomed.Topic.Name}, Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: &doomed.Topic.Name}},
			}).Topics).ErrorCode)
			c.Eventually(func() { g.WantOffset(doomed, groupkit.NoOffset) })
			g.WantOffset(kept, 9)
		},
	},
	check.Case{
		Name: "a live group's offsets can be deleted only for topics that it does not subscribe to",
		Why:  "Operators clear the false lag of a dropped topic without stopping the group or risking its position.",
		Run: func(c *check.C) {
			subscribed, dropped := kit.NewPartition(c), kit.NewPartition(c)
			m := groupkit.Alone(c, subscribed.Topic.Name)
			c.OK(m.Commit(subscribed, 1))
			c.OK(m.Commit(dropped, 2))
			c.Code(deleteOffset(c, m.Group, subscribed), kerr.GroupSubscribedToTopic)
			c.OK(deleteOffset(c, m.Group, dropped))
			m.Group.WantOffset(subscribed, 1)
			m.Group.WantOffset(dropped, groupkit.NoOffset)
		},
	},
	check.Case{
		Name: "deleting an offset of an unknown group is refused as not found",
		Why:  "An operator who mistypes the group must not be told that its offset is gone.",
		Run: func(c *check.C) {
			p, g := kit.NewPartition(c), groupkit.New(c)
			c.Code(check.Do(g.Conn(), deleteOffsetRequest(g, p)).ErrorCode, kerr.GroupIDNotFound)
		},
	},
)

func missingPartition(c *check.C) *kit.Partition {
	return &kit.Partition{Topic: &kit.Topic{Name: c.TopicName()}}
}

func commitWithMetadata(g *groupkit.Group, p *kit.Partition, offset int64, metadata string) int16 {
	request := g.CommitRequest(offset, p)
	request.Topics[0].Partitions[0].Metadata = &metadata
	return g.SendCommit(request)
}

func position(topic string, partition int32, offset int64) string {
	return fmt.Sprintf("%s[%d] at %d", topic, partition, offset)
}

// wantOffsets fails the case unless a group's answer has exactly these positions, in any order.
func wantOffsets(c *check.C, answer kmsg.OffsetFetchResponseGroup, positions ...string) {
	c.OK(answer.ErrorCode)
	var got []string
	for _, topic := range answer.Topics {
		for _, p := range topic.Partitions {
			c.OK(p.ErrorCode)
			got = append(got, position(topic.Topic, p.Partition, p.Offset))
		}
	}
	slices.Sort(got)
	slices.Sort(positions)
	check.EqualList(c, "the committed offsets", got, positions)
}

func deleteOffsetRequest(g *groupkit.Group, p *kit.Partition) *kmsg.OffsetDeleteRequest {
	return &kmsg.OffsetDeleteRequest{Group: g.ID, Topics: []kmsg.OffsetDeleteRequestTopic{{
		Topic: p.Topic.Name, Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{Partition: p.Index}},
	}}}
}

// deleteOffset returns the partition's error code from a reply that has none of its own.
func deleteOffset(c *check.C, g *groupkit.Group, p *kit.Partition) int16 {
	reply := check.Do(g.Conn(), deleteOffsetRequest(g, p), g.Pins.Of(kmsg.OffsetDelete))
	c.OK(reply.ErrorCode)
	return check.One(c, "partitions", check.One(c, "topics", reply.Topics).Partitions).ErrorCode
}
