package groupkit

import (
	"slices"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
)

// Alone returns the only member of a new, stable group.
func Alone(c *check.C, topics ...string) *Member {
	return Form(New(c).NewMember(topics...))
}

// Pair returns the two members of a new, stable group.
func Pair(c *check.C) (leader, follower *Member) {
	leader, follower = UnsyncedPair(c)
	Assign(leader, follower)
	return leader, follower
}

// UnsyncedPair returns the two members of a new group that waits for its leader's assignment.
func UnsyncedPair(c *check.C) (leader, follower *Member) {
	first := Alone(c)
	second := first.Group.NewMember()
	if Rebalance(second, first) == first {
		return first, second
	}
	return second, first
}

// Form makes a stable group of new members, admitting one at a time, and returns its leader.
func Form(members ...*Member) (leader *Member) {
	for i, m := range members {
		leader = Rebalance(m, members[:i]...)
		Assign(members[:i+1]...)
	}
	return leader
}

// Rebalance has one member join, and the others rejoin when their heartbeats
// tell them to. It returns the leader, whose assignment the group then waits for.
func Rebalance(cause *Member, others ...*Member) (leader *Member) {
	cause.StartJoin()
	for _, m := range others {
		m.AwaitRebalance()
		m.StartJoin()
	}
	cause.FinishJoin()
	for _, m := range others {
		m.FinishJoin()
		check.Equal(m.c, "the generation, beside another member's", m.Generation, cause.Generation)
		check.Equal(m.c, "the leader, beside another member's", m.Joined.LeaderID, cause.Joined.LeaderID)
	}
	return leaderOf(append([]*Member{cause}, others...))
}

// Assign ends a rebalance: the leader gives each member its Share, and each collects it.
func Assign(members ...*Member) {
	leader := leaderOf(members)
	leader.WantShare(leader.Sync(members...))
	for _, m := range members {
		if m != leader {
			m.WantShare(m.Sync())
		}
	}
}

func leaderOf(members []*Member) *Member {
	i := slices.IndexFunc(members, (*Member).Leads)
	check.That(members[0].c, "the leader", members[0].Joined.LeaderID, i >= 0, "one of the members")
	return members[i]
}
