package transactions

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/groups/groupkit"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var offsetCases = check.InArea("transactions",
	check.Case{
		Name: "an offset in a transaction takes effect with its records, and not before",
		Why:  "A processor's input must count as read exactly when its output counts as written.",
		Run: func(c *check.C) {
			input, g, p := withPendingOffset(c)
			output := kit.NewPartition(c)
			p.write(output, "result")
			g.WantOffset(input, settledOffset)
			p.end(commit)
			c.Eventually(func() { g.WantOffset(input, pendingOffset) })
			wantCommitted(c, output, "result")
		},
	},
	check.Case{
		Name: "an aborted offset is dropped, and a later commit does not revive it",
		Why:  "The input of an aborted transaction must be read again, or its results are lost.",
		Run: func(c *check.C) {
			input, g, p := withPendingOffset(c)
			p.end(abort)
			wantStableOffset(c, g, input, settledOffset)
			other := kit.NewPartition(c)
			p.writeOffset(g, other, 1)
			p.end(commit)
			wantStableOffset(c, g, other, 1)
			g.WantOffset(input, settledOffset)
		},
	},
	check.Case{
		Name: "a stable fetch is refused for just the partitions that have an offset pending",
		Why:  "A new owner that started from the old offset would repeat the output of a transaction that then commits.",
		Run: func(c *check.C) {
			input, g, p := withPendingOffset(c)
			c.Code(g.FetchStable(input).ErrorCode, kerr.UnstableOffsetCommit)
			c.OK(g.FetchStable(kit.NewPartition(c)).ErrorCode)
			p.end(commit)
			wantStableOffset(c, g, input, pendingOffset)
		},
	},
	check.Case{
		Name: "a plain commit made after a transaction's offset outlasts that transaction's commit",
		Why:  "The order of the writes decides, so a slow marker cannot undo a later commit.",
		Run: func(c *check.C) {
			input, g, p := withPendingOffset(c)
			c.OK(g.Commit(input, 20))
			p.end(commit)
			wantStableOffset(c, g, input, 20)
		},
	},
	check.Case{
		Name: "fencing a producer drops its pending offset and refuses its next",
		Why:  "A restarted processor waits for stable offsets, and its zombie must not move them afterwards.",
		Run: func(c *check.C) {
			input, g, zombie := withPendingOffset(c)
			zombie.successor()
			wantStableOffset(c, g, input, settledOffset)
			// Kafka answers the first, and producers take either to mean that they are fenced.
			c.Code(zombie.trySendOffset(g, zombie.offsetRequest(g, input, 20)), kerr.InvalidProducerEpoch, kerr.ProducerFenced)
		},
	},
	check.Case{
		Name: "an offset for a group that was never added to the transaction is refused",
		Why:  "No marker would settle it, so the group's stable fetches would be refused for ever.",
		Run: func(c *check.C) {
			c.NeedSetting("transaction.partition.verification.enable", "true")
			input, g, p := kit.NewPartition(c), groupkit.New(c), newProducer(c)
			wantOutsideTransaction(c, p.trySendOffset(g, p.offsetRequest(g, input, 5)))
			c.OK(g.FetchStable(input).ErrorCode)
		},
	},
	check.Case{
		Name: "an offset in a transaction is checked against the member and generation that it names",
		Why:  "With one producer for many partitions, as in Kafka Streams, only the group can fence a processor that lost them.",
		Run: func(c *check.C) {
			c.Version(kmsg.TxnOffsetCommit, check.From(3))
			input, p, m := kit.NewPartition(c), newProducer(c), groupkit.Alone(c)
			stale := *m
			groupkit.Form(m)
			stranger := *m
			stranger.ID = "never-issued"
			c.OK(p.tryAddGroup(m.Group))
			c.OK(sendAs(m, p, input, 5))
			c.Code(sendAs(&stale, p, input, 6), kerr.IllegalGeneration)
			c.Code(sendAs(&stranger, p, input, 7), kerr.UnknownMemberID)
			p.end(commit)
			wantStableOffset(c, m.Group, input, 5)
		},
	},
	check.Case{
		Name: "an offset in a transaction from a replaced static member is fenced",
		Why:  "A static restart keeps the generation, so the old process would pass that check.",
		Run: func(c *check.C) {
			c.Version(kmsg.TxnOffsetCommit, check.From(3))
			input, p, old := kit.NewPartition(c), newProducer(c), groupkit.Form(groupkit.New(c).NewStaticMember("one"))
			old.Restarted().Join()
			c.OK(p.tryAddGroup(old.Group))
			c.Code(sendAs(old, p, input, 5), kerr.FencedInstanceID)
		},
	},
	check.Case{
		Name: "an offset in a transaction that names no member is taken even by a group with members",
		Why:  "Producers before TxnOffsetCommit v3 cannot name one, though their consumers are in the group.",
		Run: func(c *check.C) {
			input, p, g := kit.NewPartition(c), newProducer(c), groupkit.Alone(c).Group
			p.writeOffset(g, input, 5)
			p.end(commit)
			c.Eventually(func() { g.WantOffset(input, 5) })
		},
	},
)

const (
	settledOffset = 3
	pendingOffset = 10
)

// withPendingOffset returns a group that has committed settledOffset, and a producer whose open transaction would move it.
func withPendingOffset(c *check.C) (*kit.Partition, *groupkit.Group, *producer) {
	p, input, g := newProducer(c), kit.NewPartition(c), groupkit.New(c)
	c.OK(g.Commit(input, settledOffset))
	p.writeOffset(g, input, pendingOffset)
	return input, g, p
}

func sendAs(m *groupkit.Member, p *producer, input *kit.Partition, offset int64) int16 {
	request := p.offsetRequest(m.Group, input, offset)
	request.Generation, request.MemberID, request.InstanceID = m.Generation, m.ID, m.InstanceID
	return p.trySendOffset(m.Group, request, check.From(3))
}
