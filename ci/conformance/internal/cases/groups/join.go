package groups

import (
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/groups/groupkit"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

// heldFor is how long a request must stay unanswered to count as held.
const heldFor = 300 * time.Millisecond

var joinCases = check.InArea("groups",
	check.Case{
		Name: "a new member is handed an id and must join again with it",
		Why:  "Without this step, each retry of a slow first join would add a phantom member that is given partitions.",
		Run: func(c *check.C) {
			m := groupkit.New(c).NewMember()
			reply := check.Do(m.Conn, m.JoinRequest(), check.From(4))
			c.Code(reply.ErrorCode, kerr.MemberIDRequired)
			m.ID = reply.MemberID
			m.Join()
			check.Equal(c, "the member id after joining", m.ID, reply.MemberID)
		},
	},
	check.Case{
		Name: "a member of an old version gets its id from the join itself and shares a group with new ones",
		Why:  "Clients before JoinGroup v4 treat MEMBER_ID_REQUIRED as fatal, and a rolling upgrade mixes them with newer ones.",
		Run: func(c *check.C) {
			oldVersion := c.Version(kmsg.JoinGroup, check.UpTo(3))
			current := groupkit.Alone(c)
			asOld := *current.Group
			asOld.Pins = groupkit.Pins{kmsg.JoinGroup: oldVersion}
			old := asOld.NewMember()
			groupkit.Rebalance(old, current).WantLeads(old, current)
			groupkit.Assign(old, current)
		},
	},
	check.Case{
		Name: "the first member leads the first generation",
		Why:  "Only a leader assigns partitions, so a lone consumer that is not made one reads nothing.",
		Run: func(c *check.C) {
			m := groupkit.New(c).NewMember()
			m.Join()
			m.WantLeads(m)
			check.Equal(c, "the generation", m.Generation, 1)
			groupkit.WantText(c, "the protocol", m.Joined.Protocol, "range")
		},
	},
	check.Case{
		Name: "a join with a member id that the coordinator never issued is refused",
		Why:  "UNKNOWN_MEMBER_ID tells an evicted consumer to drop its partitions and start afresh.",
		Run: func(c *check.C) {
			g := groupkit.New(c)
			stranger := g.NewMember()
			stranger.ID = "never-issued"
			c.Step("before the group exists")
			c.Code(stranger.TryJoin(), kerr.UnknownMemberID)
			c.Step("once the group is stable")
			m := groupkit.Form(g.NewMember())
			c.Code(stranger.TryJoin(), kerr.UnknownMemberID)
			c.OK(m.Heartbeat())
		},
	},
	check.Case{
		Name: "a join with an empty group id is refused",
		Why:  "Consumers that forgot to set a group would otherwise split their partitions with strangers.",
		Run: func(c *check.C) {
			m := groupkit.New(c).NewMember()
			m.Group.ID = ""
			m.Conn = c.Conn(kit.FindCoordinator(c, kit.GroupKey, ""))
			c.Code(kit.UntilLoaded(c, m.TryJoin), kerr.InvalidGroupID)
		},
	},
	check.Case{
		Name: "a session timeout outside the broker's bounds is refused",
		Why:  "The consumer reports a bad setting at once, and does not churn its group or hold partitions for weeks after it dies.",
		Run: func(c *check.C) {
			m := groupkit.New(c).NewMember()
			for _, m.SessionTimeout = range []time.Duration{-time.Millisecond, math.MaxInt32 * time.Millisecond} {
				c.Step("with %v", m.SessionTimeout)
				c.Code(m.TryJoin(), kerr.InvalidSessionTimeout)
			}
		},
	},
	check.Case{
		Name: "a first member that offers no protocol is refused",
		Why:  "A group founded on no protocol could never assign anything or admit anyone.",
		Run: func(c *check.C) {
			m := groupkit.New(c).NewMember()
			m.Protocols = nil
			c.Code(m.TryJoin(), kerr.InconsistentGroupProtocol)
		},
	},
	check.Case{
		Name: "a member that has nothing in common with the group is refused without a rebalance",
		Why:  "One misconfigured consumer or connector must not stop the members that are working.",
		Run: func(c *check.C) {
			m := groupkit.Alone(c)
			otherAssignor, otherKind := m.Group.NewMember(), m.Group.NewMember()
			otherAssignor.Protocols, otherKind.ProtocolType = []string{"roundrobin"}, "connect"
			c.Code(otherAssignor.TryJoin(), kerr.InconsistentGroupProtocol)
			c.Code(otherKind.TryJoin(), kerr.InconsistentGroupProtocol)
			c.OK(m.Heartbeat())
		},
	},
	check.Case{
		Name: "the group takes a protocol that all members offer, and the leader gets that protocol's metadata",
		Why:  "A rolling change of assignor works only if the old one stays in use until the last member has the new one.",
		Run: func(c *check.C) {
			g := groupkit.New(c)
			old, upgraded := groupkit.Form(g.NewMember()), g.NewMember()
			request := upgraded.JoinRequest()
			request.Protocols = slices.Insert(request.Protocols, 0, kmsg.JoinGroupRequestProtocol{Name: "sticky", Metadata: groupkit.Subscription(c)})
			// At these versions the join needs no member id first.
			joining := check.Send(upgraded.Conn, request, check.UpTo(3))
			old.AwaitRebalance()
			old.Join()
			reply := joining.Reply()
			c.OK(reply.ErrorCode)
			groupkit.WantText(c, "the protocol", reply.Protocol, "range")
			upgraded.ID, upgraded.Joined = reply.MemberID, reply
			wantMetadata(c, slices.Concat(old.Joined.Members, reply.Members), old, upgraded)
		},
	},
	check.Case{
		Name: "among common protocols the one that most members prefer is chosen",
		Why:  "Operators move a group to another assignor by putting it first in each member's list.",
		Run: func(c *check.C) {
			g := groupkit.New(c)
			first, second, third := g.NewMember(), g.NewMember(), g.NewMember()
			first.Protocols = []string{"range", "sticky"}
			second.Protocols, third.Protocols = []string{"sticky", "range"}, []string{"sticky", "range"}
			groupkit.WantText(c, "the protocol", groupkit.Form(first, second, third).Joined.Protocol, "sticky")
		},
	},
	check.Case{
		Name: "a group of another protocol type carries metadata that the broker cannot read",
		Why:  "Kafka Connect and Schema Registry elect leaders through groups, in formats of their own.",
		Run: func(c *check.C) {
			m := groupkit.New(c).NewMember()
			m.ProtocolType, m.Protocols, m.Metadata = "election", []string{"v0"}, []byte{0xff, 0, 0xfe}
			wantMetadata(c, groupkit.Form(m).Joined.Members, m)
		},
	},
	check.Case{
		Name: "a join is held until every member has rejoined, and then the generation rises by one",
		Why:  "Members give up their partitions before they rejoin, so an earlier answer would let a partition have two owners.",
		Run: func(c *check.C) {
			first := groupkit.Alone(c)
			before, second := first.Generation, first.Group.NewMember()
			second.StartJoin()
			first.AwaitRebalance()
			second.Conn.WantSilence(heldFor)
			first.Join()
			second.FinishJoin()
			check.EqualList(c, "the members' generations", []int32{first.Generation, second.Generation}, []int32{before + 1, before + 1})
		},
	},
	check.Case{
		Name: "only the leader is shown the members and their metadata",
		Why:  "The leader assigns from that list, and some clients take a list that is not empty to mean that they lead.",
		Run: func(c *check.C) {
			leader, follower := groupkit.UnsyncedPair(c)
			wantMetadata(c, leader.Joined.Members, leader, follower)
			check.Equal(c, "the number of members shown to the follower", len(follower.Joined.Members), 0)
		},
	},
	check.Case{
		Name: "a leader that rejoins unchanged starts a rebalance",
		Why:  "This is how a leader gets partitions assigned that were added to a topic.",
		Run: func(c *check.C) {
			leader, follower := groupkit.Pair(c)
			before := leader.Generation
			groupkit.Rebalance(leader, follower)
			check.Equal(c, "the generation", leader.Generation, before+1)
		},
	},
	check.Case{
		Name: "a follower that rejoins unchanged gets the current generation without a rebalance",
		Why:  "A follower that lost a reply asks again, and that should not stop the whole group.",
		Run: func(c *check.C) {
			leader, follower := groupkit.Pair(c)
			follower.Join()
			check.Equal(c, "the generation", follower.Generation, leader.Generation)
			follower.WantShare(follower.Sync())
			c.OK(leader.Heartbeat())
		},
	},
	check.Case{
		Name: "a follower that rejoins with new metadata starts a rebalance",
		Why:  "A cooperative consumer rejoins like this after giving up partitions, which stay unowned until the second round.",
		Run: func(c *check.C) {
			leader, follower := groupkit.Pair(c)
			follower.Metadata = groupkit.Subscription(c)
			wantMetadata(c, groupkit.Rebalance(follower, leader).Joined.Members, leader, follower)
			groupkit.Assign(leader, follower)
		},
	},
	check.Case{
		Name: "a join repeated before the assignment gets the same generation",
		Why:  "A leader that lost its reply needs the member list again, and a new round for each loss might never end.",
		Run: func(c *check.C) {
			leader, follower := groupkit.UnsyncedPair(c)
			leader.Join()
			check.Equal(c, "the generation", leader.Generation, follower.Generation)
			leader.WantLeads(leader, follower)
		},
	},
)

// wantMetadata fails the case unless a leader's list has exactly these members, each with its own metadata.
func wantMetadata(c *check.C, listed []kmsg.JoinGroupResponseMember, members ...*groupkit.Member) {
	check.Equal(c, "the number of members shown to the leader", len(listed), len(members))
	metadata := map[string][]byte{}
	for _, m := range listed {
		metadata[m.MemberID] = m.ProtocolMetadata
	}
	for _, m := range members {
		check.EqualList(c, "the metadata of "+m.ID, metadata[m.ID], m.Metadata)
	}
}
