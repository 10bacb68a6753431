package node

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// writer is a transactional producer of the first protocol.
type writer struct {
	*client
	name  string
	id    int64
	epoch int16
}

func (c *client) writer() writer {
	c.t.Helper()
	w := writer{client: c, name: freshName()}
	ask[*kmsg.FindCoordinatorResponse](c, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: w.name, CoordinatorType: 1})
	for {
		resp := ask[*kmsg.InitProducerIDResponse](c, &kmsg.InitProducerIDRequest{Version: 1, TransactionalID: &w.name, TransactionTimeoutMillis: forever})
		// The coordinator loads in the background, and the connection's deadline bounds the wait.
		if err := kerr.ErrorForCode(resp.ErrorCode); !errors.Is(err, kerr.CoordinatorLoadInProgress) && !errors.Is(err, kerr.NotCoordinator) {
			must(c.t, err)
			w.id, w.epoch = resp.ProducerID, resp.ProducerEpoch
			return w
		}
	}
}

func (w writer) batch(sequence int32) []byte {
	const transactional = 0x10
	b := batchtest.From(w.id, w.epoch, sequence, values("a"))
	b.Attributes |= transactional
	return batchtest.Encode(b)
}

func (w writer) request(version int16, topic string, batches ...[]byte) *kmsg.ProduceRequest {
	req := produceOf(topic, batches...)
	req.Version, req.TransactionID = version, &w.name
	return req
}

func (w writer) wantCodes(what string, req *kmsg.ProduceRequest, want ...error) {
	w.t.Helper()
	for i, p := range ask[*kmsg.ProduceResponse](w.client, req).Topics[0].Partitions {
		wantCode(w.t, what, p.ErrorCode, want[i])
	}
}

func (w writer) abort() {
	w.t.Helper()
	req := &kmsg.EndTxnRequest{Version: 3, TransactionalID: w.name, ProducerID: w.id, ProducerEpoch: w.epoch}
	must(w.t, kerr.ErrorForCode(ask[*kmsg.EndTxnResponse](w.client, req).ErrorCode))
}

func TestEachTransactionalWriteOfARequestHasItsOwnOutcome(t *testing.T) {
	c := start(t, vfs.NewMem(), nil).dial()
	topic, w, other := c.create(3, nil), c.writer(), c.writer()
	plain := batchtest.Encode(values("a"))
	w.wantCodes("never added", w.request(11, topic, w.batch(0), plain), kerr.InvalidTxnState, nil)
	w.wantCodes("no transactional id", produceOf(topic, w.batch(0)), kerr.TransactionalIDAuthorizationFailed)
	w.wantCodes("two producers", w.request(12, topic, w.batch(0), other.batch(0)), nil, kerr.InvalidProducerIDMapping)
	w.wantCodes("one open and one not", w.request(11, topic, w.batch(1), plain, w.batch(0)), nil, nil, kerr.InvalidTxnState)
	w.wantCodes("internal topic", produceOf(controller.TransactionsTopic, plain), kerr.InvalidTopicException)
}

func TestPipelinedTransactionalWritesKeepTheirOrder(t *testing.T) {
	c := start(t, vfs.NewMem(), nil).dial()
	topic, w := c.create(1, nil), c.writer()
	for sequence := range int32(5) {
		c.send(w.request(12, topic, w.batch(sequence)))
	}
	for offset := range int64(5) {
		if got := receive[*kmsg.ProduceResponse](c, w.request(12, topic)).Topics[0].Partitions[0]; got.ErrorCode != 0 || got.BaseOffset != offset {
			t.Errorf("write %d: %+v", offset, got)
		}
	}
}

func TestAbortWakesASessionWithItsListAndRefusesALateWrite(t *testing.T) {
	n := start(t, vfs.NewMem(), nil)
	consumer, w := n.dial(), n.dial().writer()
	topic := w.create(2, nil)
	w.wantCodes("first write", w.request(12, topic, w.batch(0)), nil)
	full := fetchOf(topic, 0, 0)
	full.IsolationLevel = 1
	session := consumer.openSession(full)
	// The marker alone is smaller, so only the records that it releases can end the poll.
	session.MaxWaitMillis, session.MinBytes = forever, int32(len(w.batch(0))+70)
	consumer.sendNext(session)
	w.abort()
	got := consumer.news(session)
	if len(got) != 1 || got[0].LastStableOffset != 2 || len(got[0].AbortedTransactions) != 1 || got[0].AbortedTransactions[0].ProducerID != w.id {
		t.Errorf("got %+v", got)
	}
	w.wantCodes("late write", w.request(11, topic, w.batch(1)), kerr.InvalidTxnState)
}
