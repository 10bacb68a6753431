package api

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/quorum"
	"github.com/brokerlab/brokerlab/broker/internal/txn"
)

const firstFencedInitVersion = 4

func (s *session) initProducerID(req *kmsg.InitProducerIDRequest) *kmsg.InitProducerIDResponse {
	grant := s.grantProducer(req)
	return &kmsg.InitProducerIDResponse{
		ErrorCode: fencedCode(grant.Err, req.Version >= firstFencedInitVersion), ProducerID: grant.Producer.ID, ProducerEpoch: grant.Producer.Epoch,
	}
}

func (s *session) grantProducer(req *kmsg.InitProducerIDRequest) txn.Grant {
	was := txn.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch}
	if id := req.TransactionalID; id != nil && (!txn.ValidID(*id) || was != txn.Nobody && (was.ID < 0 || was.Epoch < 0)) {
		return txn.Grant{Producer: txn.Nobody, Err: kerr.InvalidRequest}
	}
	ctx, cancel := s.within(0)
	defer cancel()
	spare, err := s.producerIDs.take(ctx, s.Quorum)
	switch {
	case err != nil:
		return txn.Grant{Producer: txn.Nobody, Err: err}
	case req.TransactionalID == nil:
		return txn.Grant{Producer: txn.Producer{ID: spare}}
	}
	return s.Transactions.Init(ctx, txn.Init{
		TransactionalID: *req.TransactionalID, TimeoutMillis: req.TransactionTimeoutMillis, Producer: was, SpareID: spare,
	})
}

// producerIDs hands out ids from a reserved block. A restart abandons the rest of it.
type producerIDs struct {
	// block holds the block while nobody is taking from it.
	block chan controller.IDBlock
}

func newProducerIDs() *producerIDs {
	ids := &producerIDs{block: make(chan controller.IDBlock, 1)}
	ids.block <- controller.IDBlock{}
	return ids
}

func (ids *producerIDs) take(ctx context.Context, q *quorum.Quorum) (int64, error) {
	var block controller.IDBlock
	select {
	case block = <-ids.block:
	case <-ctx.Done():
		return 0, kerr.CoordinatorLoadInProgress
	}
	defer func() { ids.block <- block }()
	if block.Next == block.End {
		var reserved controller.IDBlock
		err := q.Commit(ctx, func(state *controller.State) (records []controller.Record) {
			records, reserved = state.DecideProducerIDs()
			return records
		})
		if errors.Is(err, kerr.RequestTimedOut) {
			// This is the code on which clients try again.
			return 0, kerr.CoordinatorLoadInProgress
		} else if err != nil {
			return 0, err
		}
		block = reserved
	}
	block.Next++
	return block.Next - 1, nil
}
