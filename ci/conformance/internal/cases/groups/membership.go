package groups

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/groups/groupkit"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var membershipCases = check.InArea("groups",
	check.Case{
		Name: "a heartbeat asks for a rejoin while members gather, and succeeds while the assignment is awaited",
		Why:  "A member that has rejoined and is told to do so again would keep the group rebalancing for ever.",
		Run: func(c *check.C) {
			first := groupkit.Alone(c)
			c.OK(first.Heartbeat())
			second := first.Group.NewMember()
			groupkit.Rebalance(second, first)
			c.OK(first.Heartbeat())
			c.OK(second.Heartbeat())
		},
	},
	check.Case{
		Name: "a heartbeat from another generation is refused",
		Why:  "ILLEGAL_GENERATION tells a consumer that its partitions may belong to someone else.",
		Run: func(c *check.C) {
			m, _ := groupkit.Pair(c)
			for _, m.Generation = range []int32{m.Generation - 1, m.Generation + 1} {
				c.Code(m.Heartbeat(), kerr.IllegalGeneration)
			}
		},
	},
	check.Case{
		Name: "a heartbeat for a group that does not exist is refused as from an unknown member",
		Why:  "Consumers recover from UNKNOWN_MEMBER_ID by joining afresh, but take GROUP_ID_NOT_FOUND as fatal.",
		Run: func(c *check.C) {
			m := groupkit.New(c).NewMember()
			m.ID, m.Generation = "never-issued", 1
			c.Code(m.Heartbeat(), kerr.UnknownMemberID)
		},
	},
	check.Case{
		Name: "membership outlives the connection that it was made on",
		Why:  "Clients reconnect after idle timeouts and network faults, and expect to keep their partitions.",
		Run: func(c *check.C) {
			leader, follower := groupkit.Pair(c)
			follower.Conn.Close()
			follower.Conn = c.Dial(follower.Group.Coordinator)
			// This gives the coordinator time to notice the closed connection.
			follower.Conn.WantSilence(heldFor)
			c.OK(follower.Heartbeat())
			c.OK(leader.Heartbeat())
		},
	},
	check.Case{
		Name: "when the leader leaves the remaining member rebalances and leads",
		Why:  "A consumer that shuts down cleanly hands over its partitions without anyone waiting for its session to end.",
		Run: func(c *check.C) {
			leader, follower := groupkit.Pair(c)
			c.OK(leader.Leave())
			c.Code(leader.Heartbeat(), kerr.UnknownMemberID)
			c.Code(follower.Heartbeat(), kerr.RebalanceInProgress)
			follower.Join()
			follower.WantLeads(follower)
		},
	},
	check.Case{
		Name: "a rebalance ends as soon as the member that it waits for leaves",
		Why:  "In a rolling restart the group would otherwise stand still for the whole rebalance timeout.",
		Run: func(c *check.C) {
			old := groupkit.Alone(c)
			replacement := old.Group.NewMember()
			replacement.StartJoin()
			old.AwaitRebalance()
			c.OK(old.Leave())
			replacement.FinishJoin()
			replacement.WantLeads(replacement)
		},
	},
	check.Case{
		Name: "a group that has emptied takes a new protocol and does not reuse a generation",
		Why:  "Stopping every consumer is how teams switch assignor, and generations must go on telling old owners from new.",
		Run: func(c *check.C) {
			old := groupkit.Alone(c)
			// A group with no offsets may be forgotten once it is empty.
			c.OK(old.Commit(kit.NewPartition(c), 1))
			c.OK(old.Leave())
			next := old.Group.NewMember()
			next.Protocols = []string{"sticky"}
			next.Join()
			groupkit.WantText(c, "the protocol", next.Joined.Protocol, "sticky")
			check.That(c, "the generation", next.Generation, next.Generation > old.Generation, "above the last member's")
		},
	},
	check.Case{
		Name: "a leave for several members answers for each of them",
		Why:  "An admin client that removes members needs to know which of them were not there.",
		Run: func(c *check.C) {
			leader, follower := groupkit.Pair(c)
			reply := check.Do(leader.Conn, &kmsg.LeaveGroupRequest{
				Group: leader.Group.ID, Members: []kmsg.LeaveGroupRequestMember{{MemberID: leader.ID}, {MemberID: "never-issued"}, {MemberID: follower.ID}},
			}, check.From(3))
			c.OK(reply.ErrorCode)
			check.Equal(c, "the number of members", len(reply.Members), 3)
			for _, answer := range reply.Members {
				c.Code(answer.ErrorCode, map[string]*kerr.Error{"never-issued": kerr.UnknownMemberID}[answer.MemberID])
			}
			c.Code(leader.Heartbeat(), kerr.UnknownMemberID)
			c.Code(follower.Heartbeat(), kerr.UnknownMemberID)
		},
	},
)
