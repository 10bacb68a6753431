package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/group"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

func (s *session) txnOffsetCommit(req *kmsg.TxnOffsetCommitRequest) *kmsg.TxnOffsetCommitResponse {
	commit := group.Commit{
		Claim:         group.Claim{Group: req.Group, MemberID: req.MemberID, InstanceID: req.InstanceID, Generation: req.Generation},
		Transactional: true, RetentionMillis: group.DefaultRetention,
	}
	for _, topic := range req.Topics {
		for _, p := range topic.Partitions {
			commit.Offsets = append(commit.Offsets, offsetOf(topic.Topic, p.Partition, p.Offset, p.LeaderEpoch, p.Metadata))
		}
	}
	err := s.commitWithin(req, commit)
	if req.Version < 2 {
		err = withoutLoading(err)
	}
	group.Refuse(commit.Offsets, err)

	resp := kmsg.NewPtrTxnOffsetCommitResponse()
	for topic, offsets := range byTopic(commit.Offsets) {
		answers := kmsg.TxnOffsetCommitResponseTopic{Topic: topic}
		for _, o := range offsets {
			answers.Partitions = append(answers.Partitions, kmsg.TxnOffsetCommitResponseTopicPartition{
				Partition: o.Index, ErrorCode: refusal.Code(withoutNotFound(o.Err)),
			})
		}
		resp.Topics = append(resp.Topics, answers)
	}
	return resp
}

// commitWithin writes nothing that no marker would settle. From version 5 the request adds its group to the transaction itself.
func (s *session) commitWithin(req *kmsg.TxnOffsetCommitRequest, commit group.Commit) error {
	if req.Group == "" {
		return kerr.InvalidGroupID
	}
	ctx, cancel := s.withinCommitTimeout()
	defer cancel()
	tx, err := s.enrollOffsets(ctx, req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Group, req.Version >= 5)
	if err != nil {
		return err
	}
	return s.Groups.DoWithin(ctx, req.Group, tx, func(m *group.Machine, step *coordinator.Step) { m.Commit(step, commit) })
}
