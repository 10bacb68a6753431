package transactions

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var outcomeCases = check.InArea("transactions",
	check.Case{
		Name: "a commit and an abort each reach every partition of the transaction",
		Why:  "Writing to several topics, all or nothing, is what a transaction is for.",
		Run: func(c *check.C) {
			partitions := append(kit.NewTopic(c, 2, 1).Partitions, kit.NewPartition(c))
			p := newProducer(c)
			for _, outcome := range []bool{abort, commit} {
				for _, to := range partitions {
					p.write(to, fmt.Sprint("committed: ", outcome))
				}
				p.end(outcome)
			}
			for _, to := range partitions {
				wantCommitted(c, to, "committed: true")
			}
		},
	},
	check.Case{
		Name: "a transaction ends in a control batch that takes one offset and names its producer and outcome",
		Why:  "Consumers decode that marker to know where an aborted transaction stops, and never deliver it.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c)
			for kind, outcome := range []bool{abortMarker: abort, commitMarker: commit} {
				offset := p.transact(outcome, to, "a")
				marker := markerAfter(c, to, offset)
				const both = kit.Control | kit.Transactional
				check.Equal(c, "the marker's control and transactional bits", marker.Header.Attributes&both, both)
				check.Equal(c, "the marker's producer id", marker.Header.ProducerID, p.id)
				check.Equal(c, "the marker's epoch", marker.Header.ProducerEpoch, p.epoch)
				check.Equal(c, "the marker's kind", int(markerKind(c, marker)), kind)
				check.Equal(c, "the end offset", to.End(), offset+2)
			}
		},
	},
	check.Case{
		Name: "sequence numbers run on from one transaction to the next",
		Why:  "In the first protocol the epoch stays, so only the sequence shows that a batch went missing.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c)
			p.transact(abort, to, "a", "b")
			c.OK(p.tryAdd(to))
			skipping := p.batch(to, "gap")
			skipping.Header.FirstSequence++
			c.Code(p.trySend(to, skipping).ErrorCode, kerr.OutOfOrderSequenceNumber)
			p.transact(commit, to, "c")
			wantCommitted(c, to, "c")
		},
	},
	check.Case{
		Name: "a batch retried within a transaction is stored once",
		Why:  "Exactly-once processing fails if a lost reply doubles a record inside a committed transaction.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c)
			retry := p.batch(to, "a")
			offset := p.write(to, "a")
			p.write(to, "b")
			answer := p.trySend(to, retry)
			c.OK(answer.ErrorCode)
			check.Equal(c, "the retry's base offset", answer.BaseOffset, offset)
			p.end(commit)
			wantCommitted(c, to, "a", "b")
		},
	},
	check.Case{
		Name: "a write to a partition that was never added is refused",
		Why:  "The coordinator would send no marker there, so the write would block read_committed consumers for ever.",
		Run: func(c *check.C) {
			c.NeedSetting("transaction.partition.verification.enable", "true")
			partitions, p := kit.NewTopic(c, 2, 1).Partitions, newProducer(c)
			p.write(partitions[0], "added")
			wantOutsideTransaction(c, p.tryWrite(partitions[1], "not added"))
			check.Equal(c, "the end offset", partitions[1].End(), 0)
		},
	},
	check.Case{
		Name: "a write that arrives after its transaction was aborted is refused",
		Why:  "A delayed batch would otherwise open a transaction that nothing ends, or be committed with the next one.",
		Run: func(c *check.C) {
			c.NeedSetting("transaction.partition.verification.enable", "true")
			to, p := kit.NewPartition(c), newProducer(c)
			p.transact(abort, to, "in time")
			awaitSettled(c, to)
			wantOutsideTransaction(c, p.tryWrite(to, "delayed"))
			to.WantValues("in time")
		},
	},
	check.Case{
		Name: "a batch without the transactional bit is refused while its producer has a transaction open",
		Why:  "Consumers would deliver it even if the transaction around it were aborted.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c)
			p.write(to, "inside")
			c.Code(to.Try(kit.Values("outside").From(p.id, p.epoch, 1)).ErrorCode, kerr.InvalidTxnState)
			to.WantValues("inside")
		},
	},
	check.Case{
		Name: "adding partitions adds none if one is unknown",
		Why:  "The client sends those marked OPERATION_NOT_ATTEMPTED again, and must not write to them meanwhile.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c)
			answers := check.One(c, "topics", check.Do(p.conn(), p.addRequest(to.Topic.Name, 0, 1), check.UpTo(3)).Topics).Partitions
			check.Equal(c, "the number of partitions", len(answers), 2)
			for _, answer := range answers {
				c.Code(answer.ErrorCode, []*kerr.Error{kerr.OperationNotAttempted, kerr.UnknownTopicOrPartition}[answer.Partition])
			}
			c.Step("with nothing added")
			c.Code(p.tryEnd(commit), kerr.InvalidTxnState)
		},
	},
	check.Case{
		Name: "a transaction that added a partition and wrote nothing can end, and holds nothing back",
		Why:  "A producer aborts like this when its first batch fails, and the partition has never heard of it.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c)
			c.OK(p.tryAdd(to))
			to.Append(kit.Values("plain"))
			wantVisible(c, to, 0, "plain")
			p.end(abort)
			p.transact(commit, to, "next")
			wantCommitted(c, to, "plain", "next")
		},
	},
	check.Case{
		Name: "a repeated end succeeds, and the opposite end is refused",
		Why:  "A producer retries an end whose reply was lost, and must never be told of an outcome that did not happen.",
		Run:  func(c *check.C) { wantEndsToStand(c, newProducer(c)) },
	},
	check.Case{
		Name: "ending a transaction that never began is refused",
		Why:  "Success would tell a producer that it had committed, though the coordinator knows of none of its writes.",
		Run: func(c *check.C) {
			p := newProducer(c)
			c.Code(p.tryEnd(commit), kerr.InvalidTxnState)
			c.Code(p.tryEnd(abort), kerr.InvalidTxnState)
		},
	},
)

// markerAfter returns the batch that ends a transaction whose only record is at this offset.
func markerAfter(c *check.C, p *kit.Partition, offset int64) kit.Batch {
	awaitSettled(c, p)
	return check.One(c, "batches after the record", p.Read(offset+1))
}

func wantEndsToStand(c *check.C, p *producer) {
	to := kit.NewPartition(c)
	for _, outcome := range []bool{commit, abort} {
		c.Step("after an end with commit=%v", outcome)
		p.write(to, fmt.Sprint("committed: ", outcome))
		retry, opposite := *p, *p
		p.end(outcome)
		retry.end(outcome)
		check.Equal(c, "the epoch after the retry", retry.epoch, p.epoch)
		c.Code(opposite.tryEnd(!outcome), kerr.InvalidTxnState)
	}
	wantCommitted(c, to, "committed: true")
}
