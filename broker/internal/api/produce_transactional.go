package api

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/txn"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

// firstAddingProduceVersion is where a write adds its partition to the transaction, as in the second protocol.
const firstAddingProduceVersion = 12

// enroll has the coordinator vouch for each write that would open a transaction
// in its partition. Otherwise a late write could open one that nothing ever
// ends. The guards, taken first, refuse a write if a marker overtakes the answer.
//
// It holds up the connection, which keeps the writes in order.
func (s *session) enroll(request *wire.ProduceRequest, version int16, targets []target) {
	var first batch.Batch
	var opening []*target
	var partitions []txn.Partition
	for i := range targets {
		t, b := &targets[i], batch.Batch(request.Partitions[i].Records)
		if t.err != nil || len(b) < batch.HeaderBytes || !b.Plausible() || !b.Transactional() {
			continue
		}
		if first == nil {
			first = b
		}
		switch {
		case request.TransactionalID == nil:
			t.err = refusal.New(kerr.TransactionalIDAuthorizationFailed, "the batch is transactional, and the request has no transactional id")
		case b.ProducerID() != first.ProducerID() || b.ProducerEpoch() != first.ProducerEpoch():
			t.err = refusal.New(kerr.InvalidProducerIDMapping, "the request has transactional batches of more than one producer id or epoch")
		default:
			var open bool
			if t.guard, open = t.replica.Guard(b); !open {
				opening = append(opening, t)
				partitions = append(partitions, txn.Partition{Topic: t.topic, Index: request.Partitions[i].Partition})
			}
		}
	}
	if len(opening) == 0 {
		return
	}
	errs := s.Transactions.Enroll(s.Running, txn.Enrollment{
		TransactionalID: string(request.TransactionalID), ProducerID: first.ProducerID(), ProducerEpoch: first.ProducerEpoch(),
		Partitions: partitions, Add: version >= firstAddingProduceVersion,
	})
	for i, t := range opening {
		t.err = errs[i]
	}
}
