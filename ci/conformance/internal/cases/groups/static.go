package groups

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/groups/groupkit"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
)

var staticCases = check.InArea("groups",
	check.Case{
		Name: "a static member joins in one step, and the leader is shown its instance id",
		Why:  "Assignors sort by instance id, so that an instance gets the same partitions under any member id.",
		Run: func(c *check.C) {
			m := groupkit.New(c).NewStaticMember("one")
			m.Join()
			groupkit.WantText(c, "the instance id", check.One(c, "members", m.Joined.Members).InstanceID, "one")
		},
	},
	check.Case{
		Name: "a restarted static follower gets its assignment back without a rebalance",
		Why:  "Restarting an instance without stopping the others is what static membership is for.",
		Run: func(c *check.C) {
			leader, follower := staticPair(c)
			restarted := follower.Restarted()
			restarted.Join()
			check.That(c, "the member id", restarted.ID, restarted.ID != follower.ID, "a new one")
			check.Equal(c, "the generation", restarted.Generation, follower.Generation)
			restarted.WantShare(restarted.Sync())
			c.OK(leader.Heartbeat())
		},
	},
	check.Case{
		Name: "a restarted static leader is told to lead but to skip the assignment",
		Why:  "It must go on watching every member's topics for new partitions, though the stored assignment stands.",
		Run: func(c *check.C) {
			c.Version(kmsg.JoinGroup, check.From(9))
			leader, follower := staticPair(c)
			restarted := leader.Restarted()
			restarted.Join()
			restarted.WantLeads(restarted, follower)
			check.Equal(c, "whether to skip the assignment", restarted.Joined.SkipAssignment, true)
			restarted.WantShare(restarted.Sync())
			c.OK(follower.Heartbeat())
		},
	},
	check.Case{
		Name: "a restarted static leader that cannot be told to skip the assignment is answered as a follower",
		Why:  "Before JoinGroup v9 it would work out an assignment that a stable group never hands out.",
		Run: func(c *check.C) {
			version := c.Version(kmsg.JoinGroup, check.Versions{Min: 5, Max: 8})
			leader, follower := staticPair(c)
			leader.Group.Pins[kmsg.JoinGroup] = version
			restarted := leader.Restarted()
			restarted.Join()
			check.That(c, "the leader", restarted.Joined.LeaderID, !restarted.Leads(), "not the new member id")
			restarted.WantShare(restarted.Sync())
			c.OK(follower.Heartbeat())
		},
	},
	check.Case{
		Name: "a static member that has been replaced is fenced",
		Why:  "Two processes with one instance id would otherwise take the partitions from each other for ever.",
		Run: func(c *check.C) {
			old := groupkit.Form(groupkit.New(c).NewStaticMember("one"))
			old.Restarted().Join()
			c.Code(old.Heartbeat(), kerr.FencedInstanceID)
			c.Code(old.Sync().ErrorCode, kerr.FencedInstanceID)
			c.Code(old.TryJoin(), kerr.FencedInstanceID)
			c.Code(old.Leave(), kerr.FencedInstanceID)
		},
	},
	check.Case{
		Name: "a static member can be removed by its instance id alone",
		Why:  "An operator who scales down frees the partitions at once, without knowing the member id.",
		Run: func(c *check.C) {
			leader, follower := staticPair(c)
			reply := check.Do(leader.Conn, &kmsg.LeaveGroupRequest{
				Group: leader.Group.ID, Members: []kmsg.LeaveGroupRequestMember{{InstanceID: follower.InstanceID}},
			}, check.From(3))
			c.OK(reply.ErrorCode)
			c.OK(check.One(c, "members", reply.Members).ErrorCode)
			c.Code(leader.Heartbeat(), kerr.RebalanceInProgress)
			leader.Join()
			leader.WantLeads(leader)
		},
	},
)

func staticPair(c *check.C) (leader, follower *groupkit.Member) {
	g := groupkit.New(c)
	one, two := g.NewStaticMember("one"), g.NewStaticMember("two")
	if groupkit.Form(one, two) == one {
		return one, two
	}
	return two, one
}
