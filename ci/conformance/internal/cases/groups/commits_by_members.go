package groups

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/groups/groupkit"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var memberCommitCases = check.InArea("commits",
	check.Case{
		Name: "a member's commit outlives it and is there for the next member",
		Why:  "A consumer that restarts resumes from it.",
		Run: func(c *check.C) {
			p, m := kit.NewPartition(c), groupkit.Alone(c)
			c.OK(m.Commit(p, 5))
			c.OK(m.Leave())
			groupkit.Form(m.Group.NewMember())
			m.Group.WantOffset(p, 5)
		},
	},
	check.Case{
		Name: "a member can commit while the group waits for it to rejoin",
		Why:  "Consumers commit as they give up their partitions, and the next owner repeats whatever that commit would have covered.",
		Run: func(c *check.C) {
			p, m := kit.NewPartition(c), groupkit.Alone(c)
			m.Group.NewMember().StartJoin()
			m.AwaitRebalance()
			c.OK(m.Commit(p, 5))
			m.Group.WantOffset(p, 5)
		},
	},
	check.Case{
		Name: "a commit is refused while the group waits for its assignment",
		Why:  "The member has the new generation but does not yet know which partitions are still its own.",
		Run: func(c *check.C) {
			p, m := kit.NewPartition(c), groupkit.New(c).NewMember()
			m.Join()
			c.Code(m.Commit(p, 5), kerr.RebalanceInProgress)
			m.Group.WantOffset(p, groupkit.NoOffset)
		},
	},
	check.Case{
		Name: "a commit from an earlier generation is refused",
		Why:  "A delayed commit must not move the offset of a partition that has a new owner.",
		Run: func(c *check.C) {
			p, m := kit.NewPartition(c), groupkit.Alone(c)
			stale := *m
			groupkit.Form(m)
			c.OK(m.Commit(p, 9))
			c.Code(stale.Commit(p, 5), kerr.IllegalGeneration)
			m.Group.WantOffset(p, 9)
		},
	},
	check.Case{
		Name: "a commit from a former member is refused as unknown, whatever its generation",
		Why:  "A consumer drops its member id on UNKNOWN_MEMBER_ID, but keeps it on ILLEGAL_GENERATION.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			remaining, gone := groupkit.Pair(c)
			c.OK(gone.Leave())
			groupkit.Form(remaining)
			for _, gone.Generation = range []int32{gone.Generation, remaining.Generation} {
				c.Code(gone.Commit(p, 5), kerr.UnknownMemberID)
			}
			gone.Group.WantOffset(p, groupkit.NoOffset)
		},
	},
	check.Case{
		Name: "a commit from outside is refused until the group is empty",
		Why:  "An offset reset under running consumers would be overwritten by their next commit.",
		Run: func(c *check.C) {
			p, m := kit.NewPartition(c), groupkit.Alone(c)
			c.Code(m.Group.Commit(p, 5), kerr.UnknownMemberID)
			c.OK(m.Leave())
			c.OK(m.Group.Commit(p, 6))
			m.Group.WantOffset(p, 6)
		},
	},
	check.Case{
		Name: "a commit from a replaced static member is fenced",
		Why:  "Its replacement has the same generation, so only the member id keeps the old process from moving the offset.",
		Run: func(c *check.C) {
			c.Version(kmsg.OffsetCommit, check.From(7))
			p, old := kit.NewPartition(c), groupkit.Form(groupkit.New(c).NewStaticMember("one"))
			restarted := old.Restarted()
			restarted.Join()
			restarted.WantShare(restarted.Sync())
			c.OK(restarted.Commit(p, 9))
			c.Code(old.Commit(p, 5), kerr.FencedInstanceID)
			old.Group.WantOffset(p, 9)
		},
	},
)
