package api

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/group"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

func (s *session) offsetCommit(req *kmsg.OffsetCommitRequest) *kmsg.OffsetCommitResponse {
	commit := group.Commit{
		Claim:           group.Claim{Group: req.Group, MemberID: req.MemberID, InstanceID: req.InstanceID, Generation: req.Generation},
		RetentionMillis: req.RetentionTimeMillis,
	}
	for _, topic := range req.Topics {
		for _, p := range topic.Partitions {
			commit.Offsets = append(commit.Offsets, offsetOf(topic.Topic, p.Partition, p.Offset, p.LeaderEpoch, p.Metadata))
		}
	}
	ctx, cancel := s.withinCommitTimeout()
	defer cancel()
	group.Refuse(commit.Offsets, s.Groups.Do(ctx, req.Group, func(m *group.Machine, step *coordinator.Step) { m.Commit(step, commit) }))

	resp := kmsg.NewPtrOffsetCommitResponse()
	for topic, offsets := range byTopic(commit.Offsets) {
		answers := kmsg.OffsetCommitResponseTopic{Topic: topic}
		for _, o := range offsets {
			if req.Version < 9 {
				o.Err = withoutNotFound(o.Err)
			}
			answers.Partitions = append(answers.Partitions, kmsg.OffsetCommitResponseTopicPartition{Partition: o.Index, ErrorCode: refusal.Code(o.Err)})
		}
		resp.Topics = append(resp.Topics, answers)
	}
	return resp
}

func offsetOf(topic string, index int32, offset int64, leaderEpoch int32, metadata *string) group.Offset {
	o := group.Offset{Partition: group.Partition{Topic: topic, Index: index}, Position: group.Position{Offset: offset, LeaderEpoch: leaderEpoch}}
	if metadata != nil {
		o.Metadata = *metadata
	}
	return o
}

// withoutNotFound is for commits whose clients rejoin on ILLEGAL_GENERATION and do not know GROUP_ID_NOT_FOUND.
func withoutNotFound(err error) error {
	if errors.Is(err, kerr.GroupIDNotFound) {
		return kerr.IllegalGeneration
	}
	return err
}
