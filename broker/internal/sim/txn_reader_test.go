package sim

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
)

const (
	readCommitted = 1
	// The bits of a batch's attributes.
	transactionalBit, controlBit = 0x10, 0x20
)

// txnReader reads the data topics with read_committed at one node, whether that leads or follows.
type txnReader struct {
	*client
	ledger *txnLedger
	passes map[string]*pass
}

func (c *cluster) txnReader(id int32, l *txnLedger) *txnReader {
	r := &txnReader{client: c.client(id), ledger: l, passes: map[string]*pass{}}
	for _, name := range dataTopics {
		r.passes[name] = l.beginPass(name, id, 0)
	}
	return r
}

// run starts over now and then, and so meets what compaction has left.
func (r *txnReader) run(ctx context.Context, random *rand.Rand) {
	defer r.close()
	for peer.Pause(ctx, pick(random, ms, backOff, 4*backOff)) {
		if name := pick(random, dataTopics...); random.IntN(40) == 0 {
			r.passes[name] = r.ledger.beginPass(name, r.id, 0)
		}
		r.poll(requestMillis, pick[int32](random, 200, 1000, 1<<20))
	}
}

// poll returns how many topics have been read up to its high watermark.
func (r *txnReader) poll(waitMillis, maxBytes int32) (ended int) {
	req := &kmsg.FetchRequest{Version: 11, ReplicaID: -1, MaxWaitMillis: waitMillis, MinBytes: 1, MaxBytes: 1 << 20, SessionEpoch: -1, IsolationLevel: readCommitted}
	for _, name := range dataTopics {
		req.Topics = append(req.Topics, kmsg.FetchRequestTopic{Topic: name, Partitions: []kmsg.FetchRequestTopicPartition{
			{FetchOffset: r.passes[name].to, CurrentLeaderEpoch: -1, PartitionMaxBytes: maxBytes},
		}})
	}
	resp, err := call[*kmsg.FetchResponse](r.client, req)
	if err != nil {
		return 0
	}
	for _, t := range resp.Topics {
		switch p, got := r.passes[t.Topic], t.Partitions[0]; got.ErrorCode {
		case 0:
			if r.deliver(p, got); p.to >= got.HighWatermark {
				ended++
			}
		case kerr.OffsetOutOfRange.Code:
			r.passes[t.Topic] = r.ledger.beginPass(t.Topic, r.id, r.cluster.startOf(r.id, t.Topic))
		}
	}
	return ended
}

// deliver drops aborted records as a consumer does: from the first offset that the reply lists, up to the next abort marker.
func (r *txnReader) deliver(p *pass, got kmsg.FetchResponseTopicPartition) {
	listed, aborting := got.AbortedTransactions, map[int64]bool{}
	for _, b := range batchtest.Decode(got.RecordBatches) {
		next := b.FirstOffset + int64(b.LastOffsetDelta) + 1
		listed = slices.DeleteFunc(listed, func(a kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
			aborting[a.ProducerID] = aborting[a.ProducerID] || a.FirstOffset < next
			return a.FirstOffset < next
		})
		for _, stored := range batchtest.RecordsOf(b) {
			switch {
			case b.Attributes&controlBit != 0:
				if stored.Key[3] == byte(kmsg.ControlRecordKeyTypeAbort) {
					delete(aborting, b.ProducerID)
				}
			case b.Attributes&transactionalBit != 0 && aborting[b.ProducerID]:
				r.cluster.took(droppedAborted)
			case stored.Offset >= p.to && stored.Value != filler:
				r.ledger.sawRecord(p, record{stored.Offset, stored.Value})
			}
		}
		if b.FirstOffset > p.to || b.NumRecords <= b.LastOffsetDelta {
			r.cluster.took(compactedRead)
		}
		p.to = max(p.to, next)
	}
}

// startOf returns where a replica's log starts, or 0 if its node is down.
func (c *cluster) startOf(id int32, name string) (start int64) {
	if _, n := c.lifeOf(id); n != nil {
		if replica := n.Replica(c.only(name).id); replica != nil {
			start = replica.Bounds().Start
		}
	}
	if start > 0 {
		c.took(trimmedRead)
	}
	return start
}
