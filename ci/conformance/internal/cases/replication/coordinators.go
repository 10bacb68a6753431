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

var commitCases = check.InArea("commits", check.Case{
	Name:       "a committed offset survives the death of its coordinator",
	Why:        "A group that loses an acknowledged commit processes records again, or skips to the end.",
	StopsNodes: true,
	Run:        commitSurvives,
})

var transactionCases = check.InArea("transactions", check.Case{
	Name:       "an open transaction survives the death of its coordinator, and can be committed",
	Why:        "A transaction that the next coordinator does not know blocks read_committed consumers for good.",
	StopsNodes: true,
	Run:        transactionSurvives,
})

// askCoordinator finds the coordinator anew for each try, as clients do while one is moving.
func askCoordinator(c *check.C, kind int8, key string, request func(*check.Conn) (code int16)) {
	c.OK(kit.UntilLoaded(c, func() int16 { return request(c.Conn(kit.FindCoordinator(c, kind, key))) }))
}

func commitSurvives(c *check.C) {
	c.Need(kmsg.FindCoordinator, kmsg.OffsetCommit, kmsg.OffsetFetch)
	p, group := replicated(c, 3), c.GroupName()
	commit(c, group, p, 3)
	commit(c, group, p, 7)
	c.Kill(kit.FindCoordinator(c, kit.GroupKey, group))
	// Kafka's new coordinator serves the commit before last until its high watermark catches up.
	c.Eventually(func() { check.Equal(c, "the offset from before the death", committed(c, group, p), 7) })
	commit(c, group, p, 9)
	check.Equal(c, "the offset from after the death", committed(c, group, p), 9)
}

func commit(c *check.C, group string, p *kit.Partition, offset int64) {
	request := &kmsg.OffsetCommitRequest{Group: group, Generation: -1, RetentionTimeMillis: -1, Topics: []kmsg.OffsetCommitRequestTopic{{
		Topic: p.Topic.Name, TopicID: p.Topic.ID,
		Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: p.Index, Offset: offset, LeaderEpoch: noEpoch}},
	}}}
	askCoordinator(c, kit.GroupKey, group, func(conn *check.Conn) int16 {
		return check.One(c, "partitions", check.One(c, "topics", check.Do(conn, request, check.From(2)).Topics).Partitions).ErrorCode
	})
}

func committed(c *check.C, group string, p *kit.Partition) int64 {
	request := &kmsg.OffsetFetchRequest{Group: group, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: p.Topic.Name, Partitions: []int32{p.Index}}}}
	var reply *kmsg.OffsetFetchResponse
	askCoordinator(c, kit.GroupKey, group, func(conn *check.Conn) int16 {
		reply = check.Do(conn, request, check.Versions{Min: 2, Max: 7})
		return reply.ErrorCode
	})
	answer := check.One(c, "partitions", check.One(c, "topics", reply.Topics).Partitions)
	c.OK(answer.ErrorCode)
	return answer.Offset
}

func transactionSurvives(c *check.C) {
	c.Need(kmsg.FindCoordinator, kmsg.InitProducerID, kmsg.AddPartitionsToTxn, kmsg.EndTxn)
	c.Version(kmsg.ListOffsets, check.From(2))
	c.NeedBrokers(3)
	name := c.Name()
	var producer *kmsg.InitProducerIDResponse
	askCoordinator(c, kit.TransactionKey, name, func(conn *check.Conn) int16 {
		producer = check.Do(conn, &kmsg.InitProducerIDRequest{
			TransactionalID: &name, TransactionTimeoutMillis: transactionTimeoutMillis, ProducerID: -1, ProducerEpoch: -1,
		})
		return producer.ErrorCode
	})
	// The coordinator leads the partition too, so that one death takes both memories of the transaction.
	coordinator := kit.FindCoordinator(c, kit.TransactionKey, name)
	p := ledBy(c, coordinator)
	askCoordinator(c, kit.TransactionKey, name, func(conn *check.Conn) int16 {
		reply := check.Do(conn, &kmsg.AddPartitionsToTxnRequest{
			TransactionalID: name, ProducerID: producer.ProducerID, ProducerEpoch: producer.ProducerEpoch,
			Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: p.Topic.Name, Partitions: []int32{p.Index}}},
		}, check.UpTo(3))
		return check.One(c, "partitions", check.One(c, "topics", reply.Topics).Partitions).ErrorCode
	})
	batch := kit.Values("a", "b").From(producer.ProducerID, producer.ProducerEpoch, 0)
	batch.Header.Attributes |= kit.Transactional
	write := p.ProduceRequest(batch.Bytes())
	write.TransactionID = &name
	c.OK(p.Produce(write).ErrorCode)

	c.Kill(coordinator)
	p.Topic.Settle()
	check.Equal(c, "the last stable offset while the transaction is open", lastStable(c, p), 0)
	askCoordinator(c, kit.TransactionKey, name, func(conn *check.Conn) int16 {
		return check.Do(conn, &kmsg.EndTxnRequest{
			TransactionalID: name, ProducerID: producer.ProducerID, ProducerEpoch: producer.ProducerEpoch, Commit: true,
		}).ErrorCode
	})
	c.Eventually(func() { check.Equal(c, "the last stable offset after the commit", lastStable(c, p), 3) })
	request := p.FetchRequest(0)
	request.IsolationLevel = readCommitted
	answer := p.Fetch(request)
	c.OK(answer.ErrorCode)
	check.Equal(c, "the number of aborted transactions", len(answer.AbortedTransactions), 0)
	check.EqualList(c, "the committed values", kit.ValuesOf(kit.Decode(c, answer.RecordBatches)), []string{"a", "b"})
}

// ledBy makes a partition of three replicas, with this broker first.
func ledBy(c *check.C, leader int32) *kit.Partition {
	request := kit.CreateRequest(c.TopicName(), -1, -1)
	replicas := append([]int32{leader}, without(c.Brokers(), leader)[:2]...)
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
