package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/txn"
)

func (s *session) describeTransactions(req *kmsg.DescribeTransactionsRequest) *kmsg.DescribeTransactionsResponse {
	ctx, cancel := s.within(0)
	defer cancel()
	resp := kmsg.NewPtrDescribeTransactionsResponse()
	for _, id := range firstOfEach(req.TransactionalIDs, func(id string) string { return id }) {
		described := kmsg.DescribeTransactionsResponseTransactionState{TransactionalID: id}
		state, err := s.transactionState(ctx, id)
		if described.ErrorCode = refusal.Code(err); err == nil {
			described.State, described.TimeoutMillis, described.StartTimestamp = state.Phase.String(), state.TimeoutMillis, state.StartMillis
			described.ProducerID, described.ProducerEpoch = state.Producer.ID, state.Producer.Epoch
			for _, topic := range state.ByTopic() {
				described.Topics = append(described.Topics, kmsg.DescribeTransactionsResponseTransactionStateTopic{Topic: topic.Topic, Partitions: topic.Partitions})
			}
		}
		resp.TransactionStates = append(resp.TransactionStates, described)
	}
	return resp
}

func (s *session) transactionState(ctx context.Context, id string) (state txn.State, err error) {
	if id == "" {
		return state, kerr.InvalidRequest
	}
	var found bool
	err = s.Transactions.Machines.Do(ctx, id, func(m *txn.Machine, _ *coordinator.Step) { state, found = m.Describe(id) })
	if err == nil && !found {
		err = kerr.TransactionalIDNotFound
	}
	return state, err
}
