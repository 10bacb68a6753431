package replication

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

const (
	readCommitted = 1
	// transactionTimeoutMillis outlasts the case, so that no failover is slow enough to abort it.
	transactionTimeoutMillis = 300_000
)

var transactionCases = check.InArea("transactions",
	check.Case{
		Name:       "an open transaction survives the death of its coordinator, and can be committed",
		Why:        "A transaction that the next coordinator does not know blocks read_committed consumers for good.",
		StopsNodes: true,
		Run:        transactionSurvives,
	},
	check.Case{
		Name:       "a commit that was acknowledged is completed after the death of its coordinator",
		Why:        "Its producer never asks again, so a partition that missed the marker would hide its part of the transaction for good.",
		StopsNodes: true,
		Run:        commitIsCompleted,
	},
)

func transactionSurvives(c *check.C) {
	t := newTransaction(c)
	// The coordinator leads the partition too, so that one death takes both memories of the transaction.
	coordinator := t.coordinator()
	p := placedOn(c, append([]int32{coordinator}, without(c.Brokers(), coordinator)[:2]...))
	t.write(p, "a", "b")

	c.Kill(coordinator)
	p.Topic.Settle()
	check.Equal(c, "the last stable offset while the transaction is open", lastStable(c, p), 0)
	t.commit()
	wantCommitted(c, p, "a", "b")
	check.Equal(c, "the last stable offset after the one marker", lastStable(c, p), 3)
}

// commitIsCompleted holds the marker up for want of replicas. A partition with no
// leader would not do: Kafka 4.4 takes it for deleted, and never writes its marker (KAFKA-20734).
func commitIsCompleted(c *check.C) {
	t := newTransaction(c)
	replicas := without(c.Brokers(), t.coordinator())[:2]
	p := placedOn(c, replicas, "min.insync.replicas=2")
	t.write(p, "a", "b")

	c.Kill(replicas[1])
	awaitInSync(c, p, replicas[:1])
	t.commit()
	coordinator := t.coordinator()
	c.Kill(coordinator)
	c.Start(coordinator)
	c.Start(replicas[1])
	p.Topic.Settle()
	wantCommitted(c, p, "a", "b")
}

// transaction is the first of a new transactional id, in the first protocol.
type transaction struct {
	c     *check.C
	name  string
	id    int64
	epoch int16
}

func newTransaction(c *check.C) *transaction {
	c.Need(kmsg.FindCoordinator, kmsg.InitProducerID, kmsg.AddPartitionsToTxn, kmsg.EndTxn)
	c.Version(kmsg.ListOffsets, check.From(2))
	c.NeedBrokers(3)
	t := &transaction{c: c, name: c.Name()}
	askCoordinator(c, kit.TransactionKey, t.name, func(conn *check.Conn) int16 {
		reply := check.Do(conn, &kmsg.InitProducerIDRequest{
			TransactionalID: &t.name, TransactionTimeoutMillis: transactionTimeoutMillis, ProducerID: -1, ProducerEpoch: -1,
		})
		t.id, t.epoch = reply.ProducerID, reply.ProducerEpoch
		return reply.ErrorCode
	})
	return t
}

func (t *transaction) coordinator() int32 {
	return kit.FindCoordinator(t.c, kit.TransactionKey, t.name)
}

// write adds a partition, and sends it the transaction's one batch.
func (t *transaction) write(p *kit.Partition, values ...string) {
	c := t.c
	askCoordinator(c, kit.TransactionKey, t.name, func(conn *check.Conn) int16 {
		reply := check.Do(conn, &kmsg.AddPartitionsToTxnRequest{
			TransactionalID: t.name, ProducerID: t.id, ProducerEpoch: t.epoch,
			Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: p.Topic.Name, Partitions: []int32{p.Index}}},
		}, check.UpTo(3))
		return check.One(c, "partitions", check.One(c, "topics", reply.Topics).Partitions).ErrorCode
	})
	batch := kit.Values(values...).From(t.id, t.epoch, 0)
	batch.Header.Attributes |= kit.Transactional
	write := p.ProduceRequest(batch.Bytes())
	write.TransactionID = &t.name
	c.OK(p.Produce(write).ErrorCode)
}

func (t *transaction) commit() {
	askCoordinator(t.c, kit.TransactionKey, t.name, func(conn *check.Conn) int16 {
		return check.Do(conn, &kmsg.EndTxnRequest{TransactionalID: t.name, ProducerID: t.id, ProducerEpoch: t.epoch, Commit: true}).ErrorCode
	})
}

// placedOn makes a partition with these replicas, led by the first.
func placedOn(c *check.C, replicas []int32, configs ...string) *kit.Partition {
	request := kit.CreateRequest(c.TopicName(), -1, -1, configs...)
	request.Topics[0].ReplicaAssignment = []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: replicas}}
	c.OK(check.One(c, "topics", check.Do(c.Controller(), request).Topics).ErrorCode)
	return kit.AwaitTopic(c, request.Topics[0].Topic, 1).Partitions[0]
}

func lastStable(c *check.C, p *kit.Partition) int64 {
	request := p.ListOffsetsRequest(kit.Latest)
	request.IsolationLevel = readCommitted
	answer := p.ListOffsets(request)
	c.OK(answer.ErrorCode)
	return answer.Offset
}

// wantCommitted waits for the marker of a partition's only transaction, which a second coordinator may repeat.
func wantCommitted(c *check.C, p *kit.Partition, values ...string) {
	c.Eventually(func() {
		stable := lastStable(c, p)
		check.That(c, "the last stable offset after the commit", stable, stable > int64(len(values)), "past the marker")
	})
	request := p.FetchRequest(0)
	request.IsolationLevel = readCommitted
	answer := p.Fetch(request)
	c.OK(answer.ErrorCode)
	check.Equal(c, "the number of aborted transactions", len(answer.AbortedTransactions), 0)
	check.EqualList(c, "the committed values", kit.ValuesOf(kit.Decode(c, answer.RecordBatches)), values)
}
