package replication

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var epochCases = check.InArea("replication",
	check.Case{
		Name: "the current leader epoch ends where the log does",
		Why:  "A consumer checks its position against that end, and rewinds or fails if the end is lower.",
		Run: func(c *check.C) {
			needEpochs(c)
			p := kit.NewPartition(c)
			wantEpochEnd(c, p, p.Epoch, 0)
			p.Append(kit.Values("a", "b", "c"))
			wantEpochEnd(c, p, p.Epoch, 3)
		},
	},
	check.Case{
		Name: "a leader epoch that has not begun has no end",
		Why:  "Given some offset for it, a consumer whose position came from another log would take that position as valid.",
		Run: func(c *check.C) {
			needEpochs(c)
			p := kit.NewPartition(c)
			p.Append(kit.Values("a"))
			answer := endOfEpoch(c, p, p.Epoch+5, noEpoch)
			c.OK(answer.ErrorCode)
			check.Equal(c, "the epoch", answer.LeaderEpoch, -1)
			check.Equal(c, "the end of the epoch", answer.EndOffset, -1)
		},
	},
	check.Case{
		Name: "only a leader that is as current as the client tells where an epoch ends",
		Why:  "An answer from a follower or a deposed leader can make a consumer see a truncation that never happened.",
		Run: func(c *check.C) {
			needEpochs(c)
			p := replicated(c, 2)
			p.Append(kit.Values("a"))
			c.Code(endOfEpoch(c, via(p, follower(c, p)), p.Epoch, p.Epoch).ErrorCode, kerr.NotLeaderForPartition)
			c.Code(endOfEpoch(c, p, p.Epoch, p.Epoch+1).ErrorCode, kerr.UnknownLeaderEpoch)
		},
	},
)
