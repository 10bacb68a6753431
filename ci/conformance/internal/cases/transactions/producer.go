package transactions

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/cases/groups/groupkit"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

const (
	// patience outlasts a case, so that no transaction times out unless the case shortens it.
	patience = 2 * time.Minute

	commit, abort = true, false
)

// secondProtocolFrom has the first version of each request that the second protocol changes.
var secondProtocolFrom = map[kmsg.Key]int16{kmsg.Produce: 12, kmsg.EndTxn: 5, kmsg.TxnOffsetCommit: 5}

// producer is the holder of a transactional id. Its try methods return the
// broker's answer, and the others fail the case unless they succeed.
type producer struct {
	c           *check.C
	name        string
	coordinator int32
	timeout     time.Duration
	// second is set for the second protocol, where a write adds its own partition and each end raises the epoch.
	second bool
	pins   groupkit.Pins

	id        int64
	epoch     int16
	sequences map[*kit.Partition]int32
}

// unregistered picks a transactional id and finds its coordinator.
func unregistered(c *check.C) *producer {
	c.Need(kmsg.InitProducerID, kmsg.EndTxn)
	p := &producer{c: c, name: c.Name(), timeout: patience, pins: groupkit.Pins{}, id: -1, epoch: -1}
	p.coordinator = kit.FindCoordinator(c, kit.TransactionKey, p.name)
	return p
}

// newProducer returns a producer of the first protocol with a transactional id of its own.
func newProducer(c *check.C) *producer { return unregistered(c).register() }

// newSecondProducer is newProducer for the second protocol, which clients use only if the feature says so.
func newSecondProducer(c *check.C) *producer {
	if !hasSecondProtocol(c) {
		c.Unsupported("it needs the feature transaction.version at level 2 or above")
	}
	p := newProducer(c)
	p.second = true
	return p
}

func hasSecondProtocol(c *check.C) bool { return c.Feature("transaction.version") >= 2 }

// successor starts another process with the same transactional id.
func (p *producer) successor() *producer {
	next := *p
	next.id, next.epoch = -1, -1
	return next.register()
}

func (p *producer) conn() *check.Conn { return p.c.Conn(p.coordinator) }

// versions keeps a request within the producer's protocol, unless the case has pinned it.
func (p *producer) versions(key kmsg.Key) check.Versions {
	first, changed := secondProtocolFrom[key]
	if _, pinned := p.pins[key]; pinned || !changed {
		return p.pins.Of(key)
	}
	if p.second {
		return check.From(first)
	}
	return check.UpTo(first - 1)
}

// untilReady repeats a request, as clients do, while a coordinator is loading
// or is still writing the markers of the transaction before.
func untilReady(c *check.C, request func() (code int16)) int16 {
	return kit.UntilLoaded(c, func() int16 {
		code := request()
		if code == kerr.ConcurrentTransactions.Code {
			c.OK(code)
		}
		return code
	})
}

// tryRegister sends InitProducerId with the id and epoch that the producer has, and takes those that it is given.
func (p *producer) tryRegister() int16 {
	versions := []check.Versions{p.versions(kmsg.InitProducerID)}
	if p.id >= 0 {
		versions = append(versions, check.From(3))
	}
	return untilReady(p.c, func() int16 {
		reply := check.Do(p.conn(), &kmsg.InitProducerIDRequest{
			TransactionalID: &p.name, TransactionTimeoutMillis: int32(p.timeout.Milliseconds()), ProducerID: p.id, ProducerEpoch: p.epoch,
		}, versions...)
		if reply.ErrorCode == 0 {
			p.become(reply.ProducerID, reply.ProducerEpoch)
		}
		return reply.ErrorCode
	})
}

func (p *producer) register() *producer {
	p.c.OK(p.tryRegister())
	return p
}

func (p *producer) become(id int64, epoch int16) {
	p.id, p.epoch, p.sequences = id, epoch, map[*kit.Partition]int32{}
}

// addRequest adds partitions of one topic. It suits any version.
func (p *producer) addRequest(topic string, indexes ...int32) *kmsg.AddPartitionsToTxnRequest {
	return &kmsg.AddPartitionsToTxnRequest{
		TransactionalID: p.name, ProducerID: p.id, ProducerEpoch: p.epoch,
		Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: topic, Partitions: indexes}},
		Transactions: []kmsg.AddPartitionsToTxnRequestTransaction{{
			TransactionalID: p.name, ProducerID: p.id, ProducerEpoch: p.epoch,
			Topics: []kmsg.AddPartitionsToTxnRequestTransactionTopic{{Topic: topic, Partitions: indexes}},
		}},
	}
}

func (p *producer) tryAdd(to *kit.Partition) int16 {
	c := p.c
	return untilReady(c, func() int16 {
		reply := check.Do(p.conn(), p.addRequest(to.Topic.Name, to.Index), p.versions(kmsg.AddPartitionsToTxn))
		if reply.Version < 4 {
			return check.One(c, "partitions", check.One(c, "topics", reply.Topics).Partitions).ErrorCode
		}
		c.OK(reply.ErrorCode)
		topics := check.One(c, "transactions", reply.Transactions).Topics
		return check.One(c, "partitions", check.One(c, "topics", topics).Partitions).ErrorCode
	})
}

// batch makes the producer's next batch for a partition.
func (p *producer) batch(to *kit.Partition, values ...string) *kit.Batch {
	b := kit.Values(values...).From(p.id, p.epoch, p.sequences[to])
	b.Header.Attributes |= kit.Transactional
	return b
}

// trySend produces a batch without adding the partition first.
func (p *producer) trySend(to *kit.Partition, b *kit.Batch) (answer kmsg.ProduceResponseTopicPartition) {
	request := to.ProduceRequest(b.Bytes())
	request.TransactionID = &p.name
	untilReady(p.c, func() int16 {
		// A leader that cannot yet check with the coordinator says this, since every client retries it.
		if answer = to.Produce(request, p.versions(kmsg.Produce)); answer.ErrorCode == kerr.NotEnoughReplicas.Code {
			p.c.OK(answer.ErrorCode)
		}
		return answer.ErrorCode
	})
	return answer
}

func (p *producer) tryWrite(to *kit.Partition, value string) int16 {
	return p.trySend(to, p.batch(to, value)).ErrorCode
}

// write puts one batch in the transaction, beginning one if need be, and returns its base offset.
func (p *producer) write(to *kit.Partition, values ...string) int64 {
	if !p.second {
		p.c.OK(p.tryAdd(to))
	}
	answer := p.trySend(to, p.batch(to, values...))
	p.c.OK(answer.ErrorCode)
	p.sequences[to] += int32(len(values))
	return answer.BaseOffset
}

func (p *producer) tryEnd(outcome bool) int16 {
	return untilReady(p.c, func() int16 {
		request := &kmsg.EndTxnRequest{TransactionalID: p.name, ProducerID: p.id, ProducerEpoch: p.epoch, Commit: outcome}
		reply := check.Do(p.conn(), request, p.versions(kmsg.EndTxn))
		if p.second && reply.ErrorCode == 0 {
			p.become(reply.ProducerID, reply.ProducerEpoch)
		}
		return reply.ErrorCode
	})
}

// end commits or aborts. The markers may be written after it returns.
func (p *producer) end(outcome bool) { p.c.OK(p.tryEnd(outcome)) }

// transact runs a whole transaction of one batch, and returns its base offset.
func (p *producer) transact(outcome bool, to *kit.Partition, values ...string) int64 {
	offset := p.write(to, values...)
	p.end(outcome)
	return offset
}

func (p *producer) tryAddGroup(g *groupkit.Group) int16 {
	return untilReady(p.c, func() int16 {
		request := &kmsg.AddOffsetsToTxnRequest{TransactionalID: p.name, ProducerID: p.id, ProducerEpoch: p.epoch, Group: g.ID}
		return check.Do(p.conn(), request, p.versions(kmsg.AddOffsetsToTxn)).ErrorCode
	})
}

// offsetRequest commits an offset in the transaction, in no member's name. It suits any version.
func (p *producer) offsetRequest(g *groupkit.Group, of *kit.Partition, offset int64) *kmsg.TxnOffsetCommitRequest {
	return &kmsg.TxnOffsetCommitRequest{
		TransactionalID: p.name, Group: g.ID, ProducerID: p.id, ProducerEpoch: p.epoch, Generation: -1,
		Topics: []kmsg.TxnOffsetCommitRequestTopic{{
			Topic: of.Topic.Name, TopicID: of.Topic.ID,
			Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Partition: of.Index, Offset: offset, LeaderEpoch: -1}},
		}},
	}
}

// trySendOffset sends the request without adding the group first.
func (p *producer) trySendOffset(g *groupkit.Group, request *kmsg.TxnOffsetCommitRequest, versions ...check.Versions) int16 {
	return untilReady(p.c, func() int16 {
		reply := check.Do(g.Conn(), request, append([]check.Versions{p.versions(kmsg.TxnOffsetCommit)}, versions...)...)
		return check.One(p.c, "partitions", check.One(p.c, "topics", reply.Topics).Partitions).ErrorCode
	})
}

// writeOffset puts a group's offset in the transaction, beginning one if need be.
func (p *producer) writeOffset(g *groupkit.Group, of *kit.Partition, offset int64) {
	if !p.second {
		p.c.OK(p.tryAddGroup(g))
	}
	p.c.OK(p.trySendOffset(g, p.offsetRequest(g, of, offset)))
}

// wantFenced fails the case unless the coordinator's code is the one for a stale epoch.
// Versions before 2 of these requests have an older code for it.
func (p *producer) wantFenced(key kmsg.Key, code int16) {
	if p.c.Version(key, p.versions(key)) < 2 {
		p.c.Code(code, kerr.InvalidProducerEpoch)
	} else {
		p.c.Code(code, kerr.ProducerFenced)
	}
}

// wantOutsideTransaction fails the case unless a write was refused as belonging to no open
// transaction. Kafka mostly picks the code by the request's version, but beside other
// producers it has given TRANSACTION_ABORTABLE to a version that predates it.
func wantOutsideTransaction(c *check.C, code int16) {
	c.Code(code, kerr.InvalidTxnState, kerr.TransactionAbortable)
}
