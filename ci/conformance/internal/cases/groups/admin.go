package groups

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/groups/groupkit"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var adminCases = check.InArea("groups",
	check.Case{
		Name: "a stable group is described with each member's client, metadata and assignment",
		Why:  "Lag monitors and kafka-consumer-groups show from this which process owns which partition.",
		Run: func(c *check.C) {
			leader, follower := groupkit.Pair(c)
			wantDescribed(c, leader, follower)
		},
	},
	check.Case{
		Name: "a group's described state follows it through a rebalance to empty",
		Why:  "Tools reset offsets only in an Empty group, and operators find a stuck rebalance by its state.",
		Run: func(c *check.C) {
			c.Need(kmsg.DescribeGroups, kmsg.LeaveGroup)
			leader, follower := groupkit.UnsyncedPair(c)
			g := leader.Group
			g.WantState("CompletingRebalance", leader, follower)
			groupkit.Assign(leader, follower)
			g.WantState("Stable", leader, follower)
			// A group with no offsets may be forgotten once it is empty.
			c.OK(leader.Commit(kit.NewPartition(c), 1))
			c.OK(follower.Leave())
			g.WantState("PreparingRebalance", leader)
			c.OK(leader.Leave())
			g.WantState("Empty")
		},
	},
	check.Case{
		Name: "an unknown group is described as dead, and from v6 as not found",
		Why:  "Older admin clients know that a group does not exist only by that state.",
		Run: func(c *check.C) {
			g := groupkit.New(c)
			c.EachVersion(kmsg.DescribeGroups, func(version int16) {
				if g.Pins[kmsg.DescribeGroups] = version; version >= 6 {
					c.Code(g.Describe().ErrorCode, kerr.GroupIDNotFound)
				} else {
					g.WantState("Dead")
				}
			})
		},
	},
	check.Case{
		Name: "a group is listed by its coordinator and by no other broker",
		Why:  "Admin clients ask every broker and join the lists together.",
		Run: func(c *check.C) {
			g := groupkit.Alone(c).Group
			for _, broker := range c.Brokers() {
				c.Step("asking broker %d", broker)
				entries := listed(c, broker, g, &kmsg.ListGroupsRequest{}, check.From(0))
				check.Equal(c, "whether the group is listed", len(entries) > 0, broker == g.Coordinator)
			}
		},
	},
	check.Case{
		Name: "groups are listed by state",
		Why:  "Clean-up jobs list the empty groups and delete whatever comes back.",
		Run: func(c *check.C) {
			g := groupkit.Alone(c).Group
			check.One(c, "entries among stable groups", listed(c, g.Coordinator, g, &kmsg.ListGroupsRequest{StatesFilter: []string{"Empty", "Stable"}}, check.From(4)))
			entries := listed(c, g.Coordinator, g, &kmsg.ListGroupsRequest{StatesFilter: []string{"Empty"}}, check.From(4))
			check.Equal(c, "the number of entries among empty groups", len(entries), 0)
		},
	},
	check.Case{
		Name: "groups are listed by type, in any letter case",
		Why:  "The Java admin client asks for Classic groups, which the broker itself calls classic.",
		Run: func(c *check.C) {
			g := groupkit.Alone(c).Group
			for kind, want := range map[string]int{"classic": 1, "Classic": 1, "Consumer": 0} {
				entries := listed(c, g.Coordinator, g, &kmsg.ListGroupsRequest{TypesFilter: []string{kind}}, check.From(5))
				check.Equal(c, "the number of entries of type "+kind, len(entries), want)
			}
		},
	},
	check.Case{
		Name: "a group with members cannot be deleted",
		Why:  "A slip of an operator's hand would otherwise send running consumers back to their reset position.",
		Run: func(c *check.C) {
			m := groupkit.Alone(c)
			c.Code(m.Group.Delete(), kerr.NonEmptyGroup)
			c.OK(m.Heartbeat())
		},
	},
	check.Case{
		Name: "deleting an empty group removes it and its offsets",
		Why:  "A new application that takes the name must not start from the old one's positions.",
		Run: func(c *check.C) {
			p, m := kit.NewPartition(c), groupkit.Alone(c)
			g := m.Group
			c.OK(m.Commit(p, 5))
			c.OK(m.Leave())
			c.OK(g.Delete())
			g.WantOffset(p, groupkit.NoOffset)
			check.Equal(c, "the number of entries for the group", len(listed(c, g.Coordinator, g, &kmsg.ListGroupsRequest{}, check.From(0))), 0)
		},
	},
	check.Case{
		Name: "deleting an unknown group is refused as not found",
		Why:  "An operator who mistypes a name must not be told that the group is gone.",
		Run: func(c *check.C) {
			c.Code(groupkit.New(c).Delete(), kerr.GroupIDNotFound)
		},
	},
)

// listed returns a broker's entries for one group. It waits, since a list needs all that broker's groups loaded.
func listed(c *check.C, broker int32, g *groupkit.Group, request *kmsg.ListGroupsRequest, versions check.Versions) []kmsg.ListGroupsResponseGroup {
	var reply *kmsg.ListGroupsResponse
	c.OK(kit.UntilLoaded(c, func() int16 {
		reply = check.Do(c.Conn(broker), request, versions)
		return reply.ErrorCode
	}))
	return slices.DeleteFunc(slices.Clone(reply.Groups), func(entry kmsg.ListGroupsResponseGroup) bool { return entry.Group != g.ID })
}

// wantDescribed checks all that is said of a stable group with exactly these members.
func wantDescribed(c *check.C, members ...*groupkit.Member) {
	group := members[0].Group.WantState("Stable", members...)
	check.Equal(c, "the protocol type", group.ProtocolType, "consumer")
	check.Equal(c, "the protocol", group.Protocol, "range")
	for _, described := range group.Members {
		m := members[slices.IndexFunc(members, func(m *groupkit.Member) bool { return m.ID == described.MemberID })]
		check.Equal(c, "the client id", described.ClientID, check.ClientID)
		check.That(c, "the client's host", described.ClientHost, described.ClientHost != "", "not empty")
		check.EqualList(c, "the member's metadata", described.ProtocolMetadata, m.Metadata)
		check.EqualList(c, "the member's assignment", described.MemberAssignment, m.Share())
	}
}
