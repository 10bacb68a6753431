package sim

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/txn"
)

// txnProducer makes the requests of one process. Its transactional id is also the name of its group.
type txnProducer struct {
	*cluster
	ledger *txnLedger
	random *rand.Rand
	id     string
	// second is the protocol in which each transaction has its own epoch.
	second   bool
	attempts int
	// informant is the node whose metadata it believes. If that is 0 they take turns, stale ones too.
	informant int32
	// echo, unless nil, is shown each request of a transaction, and may send it again or put it in withinNext.
	echo func(send func() error)
	// withinNext are sent once the next transaction has written.
	withinNext []func() error

	self      txn.Producer
	sequences map[string]int32
}

// version picks a request's version by the protocol.
func (p *txnProducer) version(first, second int16) int16 {
	if p.second {
		return second
	}
	return first
}

// ask sends a request, on a connection of its own, to the leader of a topic's only partition.
// Clients tell a stale leader by its epoch, but have to take a node's word for who coordinates.
func ask[R kmsg.Response](p *txnProducer, name string, req kmsg.Request) (resp R, err error) {
	c := p.cluster
	leader := c.only(name).Leader
	if _, n := c.lifeOf(cmp.Or(p.informant, c.ids[int(time.Now().UnixMilli()/10)%len(c.ids)])); n != nil && !slices.Contains(dataTopics, name) {
		n.View(func(state *controller.State) { leader = state.TopicByName(name).Partitions[0].Leader })
	}
	if leader == controller.NoLeader {
		return resp, kerr.LeaderNotAvailable
	}
	node := c.client(leader)
	defer node.close()
	return call[R](node, req)
}

// retry ends at an answer that settles the matter, or when the attempts are used up.
func (p *txnProducer) retry(send func() error) (err error) {
	for attempt := 1; ; attempt++ {
		err = send()
		refused, isRefusal := errors.AsType[*kerr.Error](err)
		if isRefusal && !refused.Retriable && refused != kerr.ConcurrentTransactions {
			if refused != kerr.ProducerFenced && refused != kerr.InvalidProducerEpoch && refused != kerr.InvalidTxnState {
				p.ledger.anomalyf("%s at %v got an error that stops a producer: %v", p.id, p.self, err)
			}
			return err
		}
		if err == nil || attempt >= p.attempts {
			return err
		}
		time.Sleep(backOff*time.Duration(attempt) + 10*ms)
	}
}

func (p *txnProducer) retryAndEcho(send func() error) error {
	if p.echo != nil {
		defer p.echo(send)
	}
	return p.retry(send)
}

// init goes on from the epoch that it has, or takes the id over if it has none.
func (p *txnProducer) init() error {
	req := &kmsg.InitProducerIDRequest{
		Version: 4, TransactionalID: &p.id, TransactionTimeoutMillis: int32(txnTimeout / ms), ProducerID: p.self.ID, ProducerEpoch: p.self.Epoch,
	}
	err := p.retry(func() error {
		resp, err := ask[*kmsg.InitProducerIDResponse](p, controller.TransactionsTopic, req)
		if err == nil {
			if err = kerr.ErrorForCode(resp.ErrorCode); err == nil {
				p.self, p.sequences = txn.Producer{ID: resp.ProducerID, Epoch: resp.ProducerEpoch}, map[string]int32{}
				p.ledger.sawInit(p.id, p.self)
			}
		}
		return err
	})
	if errors.Is(err, kerr.ProducerFenced) {
		p.self = txn.Nobody
	}
	return err
}

// fill writes to each of the topics, and perhaps commits the transaction's number as the group's offset.
func (p *txnProducer) fill(t *transaction, topics []string, withOffset bool) error {
	delayed := p.withinNext
	p.withinNext = nil
	for _, name := range topics {
		if err := p.enroll(name); err != nil {
			return err
		}
		if err := p.retryAndEcho(p.writeOf(t, name)); err != nil {
			return err
		}
		for _, send := range delayed {
			if send() != nil {
				p.took(lateCopy)
			}
		}
		delayed = nil
	}
	if withOffset {
		return p.commitOffset(t)
	}
	return nil
}

func (p *txnProducer) enroll(name string) error {
	if p.second {
		return nil
	}
	return p.retry(func() error {
		resp, err := ask[*kmsg.AddPartitionsToTxnResponse](p, controller.TransactionsTopic, &kmsg.AddPartitionsToTxnRequest{
			Version: 3, TransactionalID: p.id, ProducerID: p.self.ID, ProducerEpoch: p.self.Epoch,
			Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: name, Partitions: []int32{0}}},
		})
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
	})
}

// writeOf makes the next write to a topic, and returns what sends it. The filler is there for compaction to drop.
func (p *txnProducer) writeOf(t *transaction, name string) (send func() error) {
	l, now := p.ledger, time.Now().UnixMilli()
	key, value := l.beginWrite(t, name)
	b := batchtest.Of(batchtest.Record{Timestamp: now, Key: key, Value: value}, batchtest.Record{Timestamp: now, Key: filler, Value: filler})
	req := produceRequest(name, 0, acksAll, batchtest.Transactional(p.self.ID, p.self.Epoch, p.sequences[name], b))
	req.Version, req.TransactionID = p.version(11, 12), new(p.id)
	p.sequences[name] += b.NumRecords
	return func() error {
		resp, err := ask[*kmsg.ProduceResponse](p, name, req)
		if err != nil {
			return err
		}
		answer := resp.Topics[0].Partitions[0]
		if answer.ErrorCode == 0 {
			l.sawAck(value, answer.BaseOffset)
		}
		return kerr.ErrorForCode(answer.ErrorCode)
	}
}

func (p *txnProducer) commitOffset(t *transaction) error {
	if !p.second {
		if err := p.retry(func() error {
			resp, err := ask[*kmsg.AddOffsetsToTxnResponse](p, controller.TransactionsTopic, &kmsg.AddOffsetsToTxnRequest{
				Version: 3, TransactionalID: p.id, ProducerID: p.self.ID, ProducerEpoch: p.self.Epoch, Group: p.id,
			})
			if err != nil {
				return err
			}
			return kerr.ErrorForCode(resp.ErrorCode)
		}); err != nil {
			return err
		}
	}
	p.ledger.beginOffset(t)
	req := &kmsg.TxnOffsetCommitRequest{
		Version: p.version(3, 5), TransactionalID: p.id, Group: p.id, ProducerID: p.self.ID, ProducerEpoch: p.self.Epoch, Generation: -1,
		Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: topic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: t.number, LeaderEpoch: -1}}}},
	}
	return p.retryAndEcho(func() error {
		resp, err := ask[*kmsg.TxnOffsetCommitResponse](p, controller.OffsetsTopic, req)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
	})
}

func (p *txnProducer) end(t *transaction, commit bool) error {
	req := &kmsg.EndTxnRequest{Version: p.version(3, 5), TransactionalID: p.id, ProducerID: p.self.ID, ProducerEpoch: p.self.Epoch, Commit: commit}
	send := func() (resp *kmsg.EndTxnResponse, err error) {
		if resp, err = ask[*kmsg.EndTxnResponse](p, controller.TransactionsTopic, req); err == nil {
			err = kerr.ErrorForCode(resp.ErrorCode)
		}
		return resp, err
	}
	if commit {
		p.ledger.beginCommit(t, p.self)
	}
	err := p.retry(func() error {
		resp, err := send()
		if err == nil && p.second {
			p.self, p.sequences = txn.Producer{ID: resp.ProducerID, Epoch: resp.ProducerEpoch}, map[string]int32{}
		}
		return err
	})
	p.notef("%s at epoch %d ends transaction %d (commit: %t): %v", p.id, req.ProducerEpoch, t.number, commit, err)
	if commit && err == nil {
		p.ledger.sawCommit(t)
	}
	if p.echo != nil {
		p.echo(func() error { _, err := send(); return err })
	}
	return err
}

// readOffset asks for the group's stable offset. A coordinator that has been replaced may give an old one.
func (p *txnProducer) readOffset() error {
	before, floor := p.only(controller.OffsetsTopic), p.ledger.offsetFloor(p.id)
	if before.Leader == controller.NoLeader {
		return kerr.CoordinatorNotAvailable
	}
	node := p.client(before.Leader)
	defer node.close()
	resp, err := call[*kmsg.OffsetFetchResponse](node, &kmsg.OffsetFetchRequest{
		Version: 7, Group: p.id, RequireStable: true, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: topic, Partitions: []int32{0}}},
	})
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err == nil {
		err = kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
	}
	switch {
	case errors.Is(err, kerr.UnstableOffsetCommit):
		p.took(unstableOffset)
	case err != nil:
	case p.only(controller.OffsetsTopic).LeaderEpoch != before.LeaderEpoch:
		return fmt.Errorf("node %d has been replaced", before.Leader)
	default:
		p.ledger.sawOffset(p.id, resp.Topics[0].Partitions[0].Offset, floor)
	}
	return err
}
