package api

import (
	"sync"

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
		id, err = s.producerIDs.take(s.Quorum)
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
	mu    sync.Mutex
	block controller.IDBlock
}

func (ids *producerIDs) take(q *quorum.Quorum) (int64, error) {
	ids.mu.Lock()
	defer ids.mu.Unlock()
	if ids.block.Next == ids.block.End {
		var block controller.IDBlock
		err := q.Commit(func(state *controller.State) (records []controller.Record) {
			records, block = state.DecideProducerIDs()
			return records
		})
		if err != nil {
			return 0, err
		}
		ids.block = block
	}
	ids.block.Next++
	return ids.block.Next - 1, nil
}
