package api

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/txn"
)

// firstFencedVersion is where AddPartitionsToTxn, AddOffsetsToTxn and EndTxn gain PRODUCER_FENCED.
const firstFencedVersion = 2

// fencedCode returns the code for err, for a client that may be too old to know PRODUCER_FENCED.
func fencedCode(err error, known bool) int16 {
	if !known && errors.Is(err, kerr.ProducerFenced) {
		return kerr.InvalidProducerEpoch.Code
	}
	return refusal.Code(err)
}

func (s *session) addPartitionsToTxn(req *kmsg.AddPartitionsToTxnRequest) *kmsg.AddPartitionsToTxnResponse {
	add := txn.Enrollment{TransactionalID: req.TransactionalID, ProducerID: req.ProducerID, ProducerEpoch: req.ProducerEpoch, Add: true}
	for _, topic := range req.Topics {
		for _, index := range topic.Partitions {
			add.Partitions = append(add.Partitions, txn.Partition{Topic: topic.Topic, Index: index})
		}
	}
	errs := s.refuseUnknown(add.Partitions)
	if errs == nil {
		ctx, cancel := s.within(0)
		defer cancel()
		errs = s.Transactions.EnrollHere(ctx, add)
	}
	resp := kmsg.NewPtrAddPartitionsToTxnResponse()
	for _, topic := range req.Topics {
		answer := kmsg.AddPartitionsToTxnResponseTopic{Topic: topic.Topic}
		for _, index := range topic.Partitions {
			code := fencedCode(errs[0], req.Version >= firstFencedVersion)
			answer.Partitions = append(answer.Partitions, kmsg.AddPartitionsToTxnResponseTopicPartition{Partition: index, ErrorCode: code})
			errs = errs[1:]
		}
		resp.Topics = append(resp.Topics, answer)
	}
	return resp
}

// refuseUnknown returns nil if every partition exists, and otherwise an error for each.
func (s *session) refuseUnknown(partitions []txn.Partition) (errs []error) {
	s.Quorum.View(func(state *controller.State) {
		for i, p := range partitions {
			if txn.Exists(state, p) {
				continue
			}
			if errs == nil {
				errs = slices.Repeat([]error{kerr.OperationNotAttempted}, len(partitions))
			}
			errs[i] = kerr.UnknownTopicOrPartition
		}
	})
	return errs
}
