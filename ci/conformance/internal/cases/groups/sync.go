package groups

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/groups/groupkit"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
)

var syncCases = check.InArea("groups",
	check.Case{
		Name: "a follower that syncs first is held until the leader assigns",
		Why:  "An early, empty answer would leave the follower's partitions unread for the whole generation.",
		Run: func(c *check.C) {
			leader, follower := groupkit.UnsyncedPair(c)
			syncing := check.Send(follower.Conn, follower.SyncRequest())
			follower.Conn.WantSilence(heldFor)
			leader.WantShare(leader.Sync(leader, follower))
			follower.WantShare(syncing.Reply())
		},
	},
	check.Case{
		Name: "a sync in a stable group returns the stored assignment and cannot change it",
		Why:  "Members retry a sync whose reply was lost, and the others are already reading what they were given.",
		Run: func(c *check.C) {
			leader, follower := groupkit.Pair(c)
			request := leader.SyncRequest(leader, follower)
			request.GroupAssignment[0].MemberID, request.GroupAssignment[1].MemberID = follower.ID, leader.ID
			leader.WantShare(check.Do(leader.Conn, request))
			follower.WantShare(follower.Sync())
		},
	},
	check.Case{
		Name: "a member that the leader leaves out gets an empty assignment and stays",
		Why:  "A spare consumer must give up what it had, and stand by to take over.",
		Run: func(c *check.C) {
			leader, spare := groupkit.Pair(c)
			if groupkit.Rebalance(leader, spare) == spare {
				leader, spare = spare, leader
			}
			leader.WantShare(leader.Sync(leader))
			reply := spare.Sync()
			c.OK(reply.ErrorCode)
			check.EqualList(c, "the assignment", reply.MemberAssignment, nil)
			c.OK(spare.Heartbeat())
		},
	},
	check.Case{
		Name: "a sync from another generation or from a stranger is refused",
		Why:  "A delayed assignment, made for other members, must not become the current one.",
		Run: func(c *check.C) {
			leader, follower := groupkit.UnsyncedPair(c)
			stale, stranger := *leader, *leader
			stale.Generation, stranger.ID = leader.Generation-1, "never-issued"
			c.Code(stale.Sync(&stale).ErrorCode, kerr.IllegalGeneration)
			c.Code(stranger.Sync(&stale).ErrorCode, kerr.UnknownMemberID)
			groupkit.Assign(leader, follower)
		},
	},
	check.Case{
		Name: "a sync that names another protocol than the group's is refused",
		Why:  "Members would otherwise decode an assignment that a different assignor wrote.",
		Run: func(c *check.C) {
			m := groupkit.New(c).NewMember()
			m.Join()
			otherName, otherType := m.SyncRequest(m), m.SyncRequest(m)
			otherName.Protocol, otherType.ProtocolType = new("roundrobin"), new("connect")
			c.Code(check.Do(m.Conn, otherName, check.From(5)).ErrorCode, kerr.InconsistentGroupProtocol)
			c.Code(check.Do(m.Conn, otherType, check.From(5)).ErrorCode, kerr.InconsistentGroupProtocol)
		},
	},
	check.Case{
		Name: "a new member ends held syncs and voids the leader's assignment",
		Why:  "A follower stuck in its sync cannot rejoin, so the next rebalance would wait out its whole timeout.",
		Run: func(c *check.C) {
			leader, follower := groupkit.UnsyncedPair(c)
			syncing := check.Send(follower.Conn, follower.SyncRequest())
			follower.Conn.WantSilence(heldFor)
			leader.Group.NewMember().StartJoin()
			c.Code(syncing.Reply().ErrorCode, kerr.RebalanceInProgress)
			c.Code(leader.Sync(leader, follower).ErrorCode, kerr.RebalanceInProgress)
		},
	},
)
