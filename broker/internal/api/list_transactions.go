package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/txn"
)

func (s *session) listTransactions(req *kmsg.ListTransactionsRequest) *kmsg.ListTransactionsResponse {
	resp := kmsg.NewPtrListTransactionsResponse()
	phases := map[kmsg.TransactionState]bool{}
	for _, name := range req.StateFilters {
		if phase, err := kmsg.ParseTransactionState(name); err == nil && phase.String() == name {
			phases[phase] = true
		} else {
			resp.UnknownStateFilters = append(resp.UnknownStateFilters, name)
		}
	}
	slices.Sort(req.ProducerIDFilters)
	matches := func(state txn.State, nowMillis int64) bool {
		_, named := slices.BinarySearch(req.ProducerIDFilters, state.Producer.ID)
		return (len(req.StateFilters) == 0 || phases[state.Phase]) && (len(req.ProducerIDFilters) == 0 || named) &&
			(req.DurationFilterMillis < 0 || nowMillis-state.StartMillis > req.DurationFilterMillis)
	}
	ctx, cancel := s.within(0)
	defer cancel()
	err := s.Transactions.Machines.Each(ctx, func(m *txn.Machine, step *coordinator.Step) {
		for id, state := range m.All() {
			if matches(state, step.WallMillis) {
				resp.TransactionStates = append(resp.TransactionStates, kmsg.ListTransactionsResponseTransactionState{
					TransactionalID: id, ProducerID: state.Producer.ID, TransactionState: state.Phase.String(),
				})
			}
		}
	})
	if err != nil {
		return &kmsg.ListTransactionsResponse{ErrorCode: refusal.Code(err)}
	}
	return resp
}
