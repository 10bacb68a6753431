package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/txn"
)

// firstRaisingEndVersion is that of the second protocol.
const firstRaisingEndVersion = 5

func (s *session) endTxn(req *kmsg.EndTxnRequest) *kmsg.EndTxnResponse {
	ctx, cancel := s.within(0)
	defer cancel()
	end := txn.End{
		TransactionalID: req.TransactionalID, Producer: txn.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch},
		Commit: req.Commit, Raise: req.Version >= firstRaisingEndVersion,
	}
	grant := txn.Grant{Producer: txn.Nobody}
	if end.NeedsSpareID() {
		end.SpareID, grant.Err = s.producerIDs.take(ctx, s.Quorum)
	}
	if grant.Err == nil {
		grant = s.Transactions.End(ctx, end)
	}
	return &kmsg.EndTxnResponse{
		ErrorCode: fencedCode(grant.Err, req.Version >= firstFencedVersion), ProducerID: grant.Producer.ID, ProducerEpoch: grant.Producer.Epoch,
	}
}
