package api

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/quorum"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

func (s *session) initProducerID(req *kmsg.InitProducerIDRequest) *kmsg.InitProducerIDResponse {
	var id int64
	var err error
	switch {
	case req.TransactionalID == nil:
		ctx, cancel := s.within(0)
		defer cancel()
		id, err = s.producerIDs.take(ctx, s.Quorum)
	case *req.TransactionalID == "":
		err = kerr.InvalidRequest
	default:
		err = kerr.UnsupportedVersion
	}
	if err != nil {
		return &kmsg.InitProducerIDResponse{ErrorCode: refusal.Code(err), ProducerID: -1, ProducerEpoch: -1}
	}
	return &kmsg.InitProducerIDResponse{ProducerID: id}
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
