package transactions

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/groups/groupkit"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var secondProtocolCases = check.InArea("transactions",
	check.Case{
		Name: "in the second protocol a write adds its own partition",
		Why:  "Clients that see transaction.version 2 never send AddPartitionsToTxn.",
		Run: func(c *check.C) {
			p, partitions := newSecondProducer(c), kit.NewTopic(c, 2, 1).Partitions
			p.write(partitions[0], "a")
			wantVisible(c, partitions[0], 0)
			p.transact(commit, partitions[1], "b")
			wantCommitted(c, partitions[0], "a")
			wantCommitted(c, partitions[1], "b")
		},
	},
	check.Case{
		Name: "in the second protocol an offset commit adds its own group",
		Why:  "Clients that see transaction.version 2 never send AddOffsetsToTxn.",
		Run: func(c *check.C) {
			p, input, g := newSecondProducer(c), kit.NewPartition(c), groupkit.New(c)
			p.writeOffset(g, input, 5)
			c.Code(g.FetchStable(input).ErrorCode, kerr.UnstableOffsetCommit)
			p.end(commit)
			wantStableOffset(c, g, input, 5)
		},
	},
	check.Case{
		Name: "in the second protocol each end raises the epoch, and its marker carries the new one",
		Why:  "That is how a partition tells one transaction's delayed batches from the next one's.",
		Run: func(c *check.C) {
			p, to := newSecondProducer(c), kit.NewPartition(c)
			for _, outcome := range []bool{commit, abort} {
				before := p.epoch
				offset := p.transact(outcome, to, "a")
				check.Equal(c, "the epoch", p.epoch, before+1)
				check.Equal(c, "the marker's epoch", markerAfter(c, to, offset).Header.ProducerEpoch, p.epoch)
			}
		},
	},
	check.Case{
		Name: "in the second protocol a delayed end cannot end the next transaction",
		Why:  "In the first protocol it can, which commits half of a transaction or loses one that was acknowledged.",
		Run: func(c *check.C) {
			p, to := newSecondProducer(c), kit.NewPartition(c)
			delayed := *p
			p.transact(commit, to, "first")
			p.write(to, "second")
			c.Code(delayed.tryEnd(commit), kerr.ProducerFenced)
			p.end(abort)
			wantCommitted(c, to, "first")
		},
	},
	check.Case{
		Name: "in the second protocol a delayed write cannot enter the next transaction",
		Why:  "A record of an aborted transaction would otherwise be committed with the one after it.",
		Run: func(c *check.C) {
			p, to := newSecondProducer(c), kit.NewPartition(c)
			p.write(to, "aborted")
			delayed := p.batch(to, "delayed")
			p.end(abort)
			p.write(to, "next")
			c.Code(p.trySend(to, delayed).ErrorCode, kerr.InvalidProducerEpoch)
			p.end(commit)
			wantCommitted(c, to, "next")
		},
	},
	check.Case{
		Name: "in the second protocol a repeated end gets the same new epoch, and the opposite end is refused",
		Why:  "A producer that lost the reply retries with an epoch that is already stale, and must not be fenced for it.",
		Run:  func(c *check.C) { wantEndsToStand(c, newSecondProducer(c)) },
	},
	check.Case{
		Name: "in the second protocol an abort with nothing begun raises the epoch, and a commit is refused",
		Why:  "A producer whose first write timed out cannot know whether a transaction began, and aborts to fence that write.",
		Run: func(c *check.C) {
			p := newSecondProducer(c)
			before := *p
			c.Code(p.tryEnd(commit), kerr.InvalidTxnState)
			p.end(abort)
			wantNewer(c, p, &before)
		},
	},
	check.Case{
		Name: "in the second protocol each transaction's first batch must have sequence zero",
		Why:  "Were a later batch accepted first, the one before it could be lost from a transaction that commits.",
		Run: func(c *check.C) {
			p, to := newSecondProducer(c), kit.NewPartition(c)
			for _, when := range []string{"new to the partition", "after a commit"} {
				c.Step("%s", when)
				early := p.batch(to, "early")
				early.Header.FirstSequence = 1
				c.Code(p.trySend(to, early).ErrorCode, kerr.OutOfOrderSequenceNumber)
				p.transact(commit, to, when)
			}
		},
	},
	check.Case{
		Name: "a transactional id can move from the second protocol back to the first",
		Why:  "An application may be rolled back to an older client, or replaced by one built on librdkafka.",
		Run: func(c *check.C) {
			newer, to := newSecondProducer(c), kit.NewPartition(c)
			newer.transact(commit, to, "newer")
			newer.write(to, "left open")
			older := newer.successor()
			older.second = false
			older.transact(commit, to, "older")
			older.transact(commit, to, "older again")
			wantCommitted(c, to, "newer", "older", "older again")
		},
	},
)
