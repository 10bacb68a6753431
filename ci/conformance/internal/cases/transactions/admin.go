package transactions

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var adminCases = check.InArea("transactions",
	check.Case{
		Name: "a transaction's described state follows it from empty to complete",
		Why:  "The tool that finds hanging transactions trusts the coordinator on which are open, and on which partitions.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c)
			check.Equal(c, "the state", p.describe().State, "Empty")
			for outcome, state := range map[bool]string{commit: "CompleteCommit", abort: "CompleteAbort"} {
				p.write(to, "a")
				check.Equal(c, "the state", p.describe().State, "Ongoing")
				p.end(outcome)
				c.Eventually(func() { check.Equal(c, "the state", p.describe().State, state) })
				check.Equal(c, "the number of topics", len(p.describe().Topics), 0)
			}
		},
	},
	check.Case{
		Name: "describing an unknown transactional id is refused as not found",
		Why:  "That answer tells an operator that no coordinator will ever end an open write.",
		Run: func(c *check.C) {
			c.Code(unregistered(c).tryDescribe().ErrorCode, kerr.TransactionalIDNotFound)
		},
	},
	check.Case{
		Name: "transactions are listed by state and by producer id, and unknown states are named",
		Why:  "An operator goes from the producer id that blocks a partition to the application that holds it.",
		Run: func(c *check.C) {
			p := newProducer(c)
			c.OK(p.tryAdd(kit.NewPartition(c)))
			p.wantListed(true, &kmsg.ListTransactionsRequest{DurationFilterMillis: -1, ProducerIDFilters: []int64{p.id}})
			p.wantListed(false, &kmsg.ListTransactionsRequest{DurationFilterMillis: -1, ProducerIDFilters: []int64{p.id + 1}})
			p.wantListed(false, &kmsg.ListTransactionsRequest{DurationFilterMillis: -1, StateFilters: []string{"Empty"}})
			reply := p.wantListed(true, &kmsg.ListTransactionsRequest{DurationFilterMillis: -1, StateFilters: []string{"Ongoing", "Pondering"}})
			check.EqualList(c, "the unknown states", reply.UnknownStateFilters, []string{"Pondering"})
		},
	},
	check.Case{
		Name: "transactions are listed by how long they have run",
		Why:  "Alerts on stuck transactions ask only for those older than a threshold.",
		Run: func(c *check.C) {
			p := newProducer(c)
			p.pins[kmsg.ListTransactions] = c.Version(kmsg.ListTransactions, check.From(1))
			c.OK(p.tryAdd(kit.NewPartition(c)))
			p.wantListed(false, &kmsg.ListTransactionsRequest{DurationFilterMillis: time.Hour.Milliseconds()})
			c.Eventually(func() { p.wantListed(true, &kmsg.ListTransactionsRequest{DurationFilterMillis: 1}) })
		},
	},
	check.Case{
		Name: "a partition describes where a producer's open transaction starts, and no start once it has ended",
		Why:  "An operator finds by this which producer holds back the last stable offset.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c)
			to.Append(kit.Values("plain"))
			start := p.write(to, "a")
			p.write(to, "b")
			check.Equal(c, "the transaction's start", p.describedBy(to).CurrentTxnStartOffset, start)
			p.end(commit)
			awaitSettled(c, to)
			check.Equal(c, "the transaction's start", p.describedBy(to).CurrentTxnStartOffset, -1)
		},
	},
	check.Case{
		Name: "describing producers fails for unknown partitions alone",
		Why:  "A scan for hanging transactions covers many partitions, and some may be deleted while it runs.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			answers := describeProducers(c, p, check.From(0), 0, 1)
			check.Equal(c, "the number of partitions", len(answers), 2)
			for _, answer := range answers {
				c.Code(answer.ErrorCode, []*kerr.Error{nil, kerr.UnknownTopicOrPartition}[answer.Partition])
				check.Equal(c, "the number of producers", len(answer.ActiveProducers), 0)
			}
		},
	},
)

func (p *producer) tryDescribe() (described kmsg.DescribeTransactionsResponseTransactionState) {
	kit.UntilLoaded(p.c, func() int16 {
		reply := check.Do(p.conn(), &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{p.name}}, p.versions(kmsg.DescribeTransactions))
		described = check.One(p.c, "transactions", reply.TransactionStates)
		return described.ErrorCode
	})
	check.Equal(p.c, "the transactional id", described.TransactionalID, p.name)
	return described
}

func (p *producer) describe() kmsg.DescribeTransactionsResponseTransactionState {
	described := p.tryDescribe()
	p.c.OK(described.ErrorCode)
	return described
}

// wantListed fails the case unless the coordinator lists the producer's open transaction, or leaves it out, as given.
func (p *producer) wantListed(want bool, request *kmsg.ListTransactionsRequest) (reply *kmsg.ListTransactionsResponse) {
	c := p.c
	c.OK(kit.UntilLoaded(c, func() int16 {
		reply = check.Do(p.conn(), request, p.versions(kmsg.ListTransactions))
		return reply.ErrorCode
	}))
	listed := false
	for _, entry := range reply.TransactionStates {
		if entry.TransactionalID == p.name {
			listed = true
			check.Equal(c, "the producer id", entry.ProducerID, p.id)
			check.Equal(c, "the state", entry.TransactionState, "Ongoing")
		}
	}
	check.Equal(c, "whether the transaction is listed", listed, want)
	return reply
}

// describeProducers asks a partition's leader about these partitions of its topic.
func describeProducers(c *check.C, p *kit.Partition, versions check.Versions, indexes ...int32) []kmsg.DescribeProducersResponseTopicPartition {
	request := &kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{{Topic: p.Topic.Name, Partitions: indexes}}}
	return check.One(c, "topics", check.Do(p.Conn(), request, versions).Topics).Partitions
}

// describedBy returns what a partition says of the producer, which must be the only one that it knows.
func (p *producer) describedBy(partition *kit.Partition) kmsg.DescribeProducersResponseTopicPartitionActiveProducer {
	c := p.c
	answer := check.One(c, "partitions", describeProducers(c, partition, p.versions(kmsg.DescribeProducers), partition.Index))
	c.OK(answer.ErrorCode)
	described := check.One(c, "producers", answer.ActiveProducers)
	check.Equal(c, "the producer id", described.ProducerID, p.id)
	return described
}
