package groups

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/groups/groupkit"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var versionCases = check.InArea("versions",
	check.Case{
		Name: "FindCoordinator names a group's coordinator at every advertised version",
		Why:  "librdkafka turns groups off unless v0 is there, while newer clients use the batched form of v4.",
		Run: func(c *check.C) {
			g := groupkit.New(c)
			c.EachVersion(kmsg.FindCoordinator, func(version int16) { wantCoordinator(c, c.Any(), g, check.At(version)) })
		},
	},
	check.Case{
		Name: "JoinGroup admits a member at every advertised version",
		Why:  "The steps of a first join change at v4, and from v7 the Java client checks the protocol type in the reply.",
		Run: func(c *check.C) {
			eachJoined(c, kmsg.JoinGroup, func(m *groupkit.Member, version int16) {
				m.WantLeads(m)
				wantMetadata(c, m.Joined.Members, m)
				groupkit.WantText(c, "the protocol", m.Joined.Protocol, "range")
				if version >= 7 {
					groupkit.WantText(c, "the protocol type", m.Joined.ProtocolType, "consumer")
				}
				groupkit.Assign(m)
			})
		},
	},
	check.Case{
		Name: "SyncGroup hands out an assignment at every advertised version",
		Why:  "kafka-go always sends v0, and from v5 the Java client checks the protocol in the reply.",
		Run: func(c *check.C) {
			eachJoined(c, kmsg.SyncGroup, func(m *groupkit.Member, version int16) {
				reply := m.Sync(m)
				if m.WantShare(reply); version >= 5 {
					groupkit.WantText(c, "the protocol type", reply.ProtocolType, "consumer")
					groupkit.WantText(c, "the protocol", reply.Protocol, "range")
				}
			})
		},
	},
	check.Case{
		Name: "Heartbeat tells a member from a stranger at every advertised version",
		Why:  "A consumer learns only from its heartbeats that it has lost its partitions.",
		Run: func(c *check.C) {
			m := groupkit.Alone(c)
			stranger := *m
			stranger.ID = "never-issued"
			c.EachVersion(kmsg.Heartbeat, func(version int16) {
				m.Group.Pins[kmsg.Heartbeat] = version
				c.OK(m.Heartbeat())
				c.Code(stranger.Heartbeat(), kerr.UnknownMemberID)
			})
		},
	},
	check.Case{
		Name: "LeaveGroup removes a member at every advertised version",
		Why:  "The member and its error code move into a list at v3, and clients use both forms.",
		Run: func(c *check.C) {
			eachJoined(c, kmsg.LeaveGroup, func(m *groupkit.Member, _ int16) {
				groupkit.Assign(m)
				c.OK(m.Leave())
				c.Code(m.Heartbeat(), kerr.UnknownMemberID)
				c.Code(m.Leave(), kerr.UnknownMemberID)
			})
		},
	},
	check.Case{
		Name: "OffsetCommit stores an offset at every advertised version",
		Why:  "kafka-go always sends v2, whose retention field later versions drop, and v10 names topics by id.",
		Run: func(c *check.C) {
			p, g := kit.NewPartition(c), groupkit.New(c)
			c.EachVersion(kmsg.OffsetCommit, func(version int16) {
				// Version 0 has a store of its own, which only version 0 reads.
				if clear(g.Pins); version == 0 {
					g.Pins[kmsg.OffsetFetch] = 0
				}
				g.Pins[kmsg.OffsetCommit] = version
				c.OK(commitWithMetadata(g, p, 100+int64(version), "note"))
				g.WantOffset(p, 100+int64(version))
			})
		},
	},
	check.Case{
		Name: "OffsetFetch returns a commit at every advertised version",
		Why:  "The reply changes shape at v2 and at v8, and a consumer that misreads it starts in the wrong place.",
		Run: func(c *check.C) {
			p, g := kit.NewPartition(c), groupkit.New(c)
			c.OK(commitWithMetadata(g, p, 42, "note"))
			c.EachVersion(kmsg.OffsetFetch, func(version int16) {
				// Version 0 has a store of its own, which only version 0 writes.
				if g.Pins[kmsg.OffsetFetch] = version; version == 0 {
					g.Pins[kmsg.OffsetCommit] = 0
					c.OK(g.Commit(p, 42))
				}
				if committed := g.WantOffset(p, 42); version > 0 {
					groupkit.WantText(c, "the metadata", committed.Metadata, "note")
				}
			})
		},
	},
	check.Case{
		Name: "DescribeGroups describes a member at every advertised version",
		Why:  "Monitoring tools are often years older than the broker, and newer ones show instance ids from v4.",
		Run: func(c *check.C) {
			m := groupkit.New(c).NewMember()
			if c.Version(kmsg.JoinGroup) >= 5 {
				m.InstanceID = new("one")
			}
			g := groupkit.Form(m).Group
			c.EachVersion(kmsg.DescribeGroups, func(version int16) {
				g.Pins[kmsg.DescribeGroups] = version
				if wantDescribed(c, m); version >= 4 && m.InstanceID != nil {
					groupkit.WantText(c, "the instance id", g.Describe().Members[0].InstanceID, "one")
				}
			})
		},
	},
	check.Case{
		Name: "ListGroups lists a group at every advertised version",
		Why:  "Tools pick out consumers by the protocol type, and by the state from v4 and the group type from v5.",
		Run: func(c *check.C) {
			g := groupkit.Alone(c).Group
			c.EachVersion(kmsg.ListGroups, func(version int16) {
				entry := check.One(c, "entries for the group", listed(c, g.Coordinator, g, &kmsg.ListGroupsRequest{}, check.At(version)))
				check.Equal(c, "the protocol type", entry.ProtocolType, "consumer")
				if version >= 4 {
					check.Equal(c, "the state", entry.GroupState, "Stable")
				}
				if version >= 5 {
					check.Equal(c, "the group type, in lower case", strings.ToLower(entry.GroupType), "classic")
				}
			})
		},
	},
	check.Case{
		Name: "DeleteGroups deletes a group at every advertised version",
		Why:  "An admin client takes the highest version that it shares with the broker, and that may be any of them.",
		Run: func(c *check.C) {
			p, g := kit.NewPartition(c), groupkit.New(c)
			c.EachVersion(kmsg.DeleteGroups, func(version int16) {
				g.Pins[kmsg.DeleteGroups] = version
				c.OK(g.Commit(p, 1))
				c.OK(g.Delete())
				g.WantOffset(p, groupkit.NoOffset)
			})
		},
	},
	check.Case{
		Name: "OffsetDelete deletes one partition's offset at every advertised version",
		Why:  "kafka-consumer-groups --delete-offsets must leave the topic's other partitions alone.",
		Run: func(c *check.C) {
			partitions, g := kit.NewTopic(c, 2, 1).Partitions, groupkit.New(c)
			c.OK(g.Commit(partitions[0], 1))
			c.EachVersion(kmsg.OffsetDelete, func(version int16) {
				g.Pins[kmsg.OffsetDelete] = version
				c.OK(g.Commit(partitions[1], 2))
				c.OK(deleteOffset(c, g, partitions[1]))
				g.WantOffset(partitions[1], groupkit.NoOffset)
				g.WantOffset(partitions[0], 1)
			})
		},
	},
)

// eachJoined gives try the leader of a new group for every version of a request.
// They all join at once, since Kafka by default holds a group's first join for 3 s.
func eachJoined(c *check.C, key kmsg.Key, try func(m *groupkit.Member, version int16)) {
	members := map[int16]*groupkit.Member{}
	c.EachVersion(key, func(version int16) {
		g := groupkit.New(c)
		g.Pins[key] = version
		members[version] = g.NewMember()
		members[version].StartJoin()
	})
	c.EachVersion(key, func(version int16) {
		members[version].FinishJoin()
		try(members[version], version)
	})
}
