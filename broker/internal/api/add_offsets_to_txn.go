package api

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/txn"
)

func (s *session) addOffsetsToTxn(req *kmsg.AddOffsetsToTxnRequest) *kmsg.AddOffsetsToTxnResponse {
	topic, err := s.coordinatorTopic(groupCoordinator)
	if err == nil {
		ctx, cancel := s.within(0)
		defer cancel()
		err = s.Transactions.EnrollHere(ctx, txn.Enrollment{
			TransactionalID: req.TransactionalID, ProducerID: req.ProducerID, ProducerEpoch: req.ProducerEpoch,
			Partitions: []txn.Partition{offsetsPartition(topic, req.Group)}, Add: true,
		})[0]
	}
	return &kmsg.AddOffsetsToTxnResponse{ErrorCode: fencedCode(err, req.Version >= firstFencedVersion)}
}

func offsetsPartition(topic *controller.Topic, group string) txn.Partition {
	return txn.Partition{Topic: topic.Name, Index: coordinator.PartitionFor(group, len(topic.Partitions))}
}

// enrollOffsets sees to it that a group's offsets, which this node must
// coordinate, are part of a producer's open transaction. Add is the second protocol.
func (s *session) enrollOffsets(ctx context.Context, transactionalID string, producerID int64, epoch int16, group string, add bool) (coordinator.Transaction, error) {
	tx := coordinator.Transaction{ProducerID: producerID, ProducerEpoch: epoch, SecondProtocol: add}
	var topic *controller.Topic
	s.Quorum.View(func(state *controller.State) { topic = state.TopicByName(controller.OffsetsTopic) })
	if topic == nil {
		return tx, kerr.NotCoordinator
	}
	at := offsetsPartition(topic, group)
	p, err := s.Partitions.Get(at.Topic, at.Index)
	if err != nil || topic.Partitions[at.Index].Leader != s.NodeID {
		return tx, kerr.NotCoordinator
	}
	if producerID < 0 {
		return tx, kerr.InvalidProducerIDMapping
	}
	var open bool
	if tx.Guard, open = p.GuardProducer(producerID, epoch); open {
		return tx, nil
	}
	err = s.Transactions.Enroll(ctx, txn.Enrollment{
		TransactionalID: transactionalID, ProducerID: producerID, ProducerEpoch: epoch, Partitions: []txn.Partition{at}, Add: add,
	})[0]
	if errors.Is(err, kerr.NotEnoughReplicas) {
		// On this code a client tries again, without looking for another group coordinator.
		err = kerr.CoordinatorLoadInProgress
	}
	return tx, err
}
