package transactions

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/groups/groupkit"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var versionCases = check.InArea("versions",
	check.Case{
		Name: "FindCoordinator names a transaction coordinator at every advertised version that can ask for one",
		Why:  "A producer that is sent to a group's coordinator of the same name is turned away for ever.",
		Run: func(c *check.C) {
			p := newProducer(c)
			request := &kmsg.FindCoordinatorRequest{CoordinatorType: kit.TransactionKey, CoordinatorKey: p.name, CoordinatorKeys: []string{p.name}}
			c.EachVersion(kmsg.FindCoordinator, func(version int16) {
				if version == 0 {
					return
				}
				reply := check.Do(c.Any(), request, check.At(version))
				found := kmsg.FindCoordinatorResponseCoordinator{ErrorCode: reply.ErrorCode, NodeID: reply.NodeID}
				if version >= 4 {
					found = check.One(c, "coordinators", reply.Coordinators)
				}
				c.OK(found.ErrorCode)
				check.Equal(c, "the coordinator", found.NodeID, p.coordinator)
			})
			wantNewer(c, p.successor(), p)
		},
	},
	check.Case{
		Name: "InitProducerId takes over a transactional id at every advertised version",
		Why:  "Before v3 the request has no producer id or epoch, and must fence the last holder all the same.",
		Run: func(c *check.C) {
			last := newProducer(c)
			c.EachVersion(kmsg.InitProducerID, func(version int16) {
				last.pins[kmsg.InitProducerID] = version
				next := last.successor()
				wantNewer(c, next, last)
				last.wantFenced(kmsg.EndTxn, last.tryEnd(abort))
				last = next
			})
		},
	},
	check.Case{
		Name: "AddPartitionsToTxn adds a partition and refuses a zombie at every advertised version",
		Why:  "librdkafka sends only v0, which does not have PRODUCER_FENCED among its codes.",
		Run: func(c *check.C) {
			to := kit.NewPartition(c)
			eachVersionWithZombie(c, kmsg.AddPartitionsToTxn, func(p, zombie *producer, _ int16) {
				zombie.wantFenced(kmsg.AddPartitionsToTxn, zombie.tryAdd(to))
				offset := p.transact(commit, to, "a")
				awaitSettled(c, to)
				wantVisible(c, to, offset, "a")
			})
		},
	},
	check.Case{
		Name: "AddOffsetsToTxn adds a group and refuses a zombie at every advertised version",
		Why:  "librdkafka sends only v0, and without it a transaction's marker never reaches the group.",
		Run: func(c *check.C) {
			input, g := kit.NewPartition(c), groupkit.New(c)
			eachVersionWithZombie(c, kmsg.AddOffsetsToTxn, func(p, zombie *producer, version int16) {
				zombie.wantFenced(kmsg.AddOffsetsToTxn, zombie.tryAddGroup(g))
				wantOffsetToCommit(p, g, input, int64(version))
			})
		},
	},
	check.Case{
		Name: "EndTxn commits, aborts and refuses a zombie at every advertised version",
		Why:  "librdkafka stops at v1, the code for a zombie changes at v2, and v5 returns a new epoch.",
		Run: func(c *check.C) {
			to := kit.NewPartition(c)
			eachVersionWithZombie(c, kmsg.EndTxn, func(p, zombie *producer, _ int16) {
				offset := p.transact(abort, to, "aborted")
				p.write(to, "committed")
				zombie.wantFenced(kmsg.EndTxn, zombie.tryEnd(abort))
				p.end(commit)
				awaitSettled(c, to)
				wantVisible(c, to, offset, "committed")
			})
		},
	},
	check.Case{
		Name: "TxnOffsetCommit commits an offset at every advertised version",
		Why:  "Kafka Streams needs v3 or later, while older producers send no member or generation.",
		Run: func(c *check.C) {
			input, g := kit.NewPartition(c), groupkit.New(c)
			eachVersionWithZombie(c, kmsg.TxnOffsetCommit, func(p, _ *producer, version int16) {
				wantOffsetToCommit(p, g, input, int64(version))
			})
		},
	},
	check.Case{
		Name: "DescribeProducers describes a producer at every advertised version",
		Why:  "An operator needs the id and epoch to abort a hanging transaction by hand.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c).successor()
			p.write(to, "a", "b", "c")
			stamped := kit.RecordsOf(to.Read(0))[0].Timestamp
			c.EachVersion(kmsg.DescribeProducers, func(version int16) {
				p.pins[kmsg.DescribeProducers] = version
				described := p.describedBy(to)
				check.Equal(c, "the epoch", described.ProducerEpoch, int32(p.epoch))
				check.Equal(c, "the last sequence", described.LastSequence, 2)
				check.Equal(c, "the last timestamp", described.LastTimestamp, stamped)
			})
		},
	},
	check.Case{
		Name: "DescribeTransactions describes an open transaction at every advertised version",
		Why:  "kafka-transactions compares this with what partitions say, to tell a slow transaction from a hanging one.",
		Run: func(c *check.C) {
			to, p := kit.NewTopic(c, 2, 1).Partitions[1], newProducer(c).successor()
			c.OK(p.tryAdd(to))
			c.EachVersion(kmsg.DescribeTransactions, func(version int16) {
				p.pins[kmsg.DescribeTransactions] = version
				described := p.describe()
				check.Equal(c, "the producer id", described.ProducerID, p.id)
				check.Equal(c, "the epoch", described.ProducerEpoch, p.epoch)
				check.Equal(c, "the timeout", int64(described.TimeoutMillis), p.timeout.Milliseconds())
				check.That(c, "the start time", described.StartTimestamp, described.StartTimestamp > 0, "above 0")
				topic := check.One(c, "topics", described.Topics)
				check.Equal(c, "the topic", topic.Topic, to.Topic.Name)
				check.EqualList(c, "the partitions", topic.Partitions, []int32{to.Index})
			})
		},
	},
	check.Case{
		Name: "ListTransactions lists an open transaction at every advertised version",
		Why:  "Later versions add filters, and a request that has none must still match everything.",
		Run: func(c *check.C) {
			p := newProducer(c)
			c.OK(p.tryAdd(kit.NewPartition(c)))
			c.EachVersion(kmsg.ListTransactions, func(version int16) {
				p.pins[kmsg.ListTransactions] = version
				p.wantListed(true, kmsg.NewPtrListTransactionsRequest())
			})
		},
	},
)

// eachVersionWithZombie gives try a new producer and the one that it fenced, both held to one version of a request.
// It leaves out the second protocol's versions where the feature is off, since no client sends them there.
func eachVersionWithZombie(c *check.C, key kmsg.Key, try func(p, zombie *producer, version int16)) {
	c.EachVersion(key, func(version int16) {
		first, changed := secondProtocolFrom[key]
		second := changed && version >= first
		if second && !hasSecondProtocol(c) {
			return
		}
		zombie := newProducer(c)
		zombie.second, zombie.pins[key] = second, version
		try(zombie.successor(), zombie, version)
	})
}

func wantOffsetToCommit(p *producer, g *groupkit.Group, input *kit.Partition, offset int64) {
	p.writeOffset(g, input, offset)
	p.end(commit)
	p.c.Eventually(func() { g.WantOffset(input, offset) })
}
