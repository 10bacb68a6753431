package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/group"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

func (s *session) offsetDelete(req *kmsg.OffsetDeleteRequest) *kmsg.OffsetDeleteResponse {
	var doomed []group.Offset
	for _, topic := range req.Topics {
		for _, p := range topic.Partitions {
			doomed = append(doomed, group.Offset{Partition: group.Partition{Topic: topic.Topic, Index: p.Partition}})
		}
	}
	err := s.onGroup(req.Group, func(m *group.Machine, step *coordinator.Step) error { return m.DeleteOffsets(step, req.Group, doomed) })
	if err != nil {
		return &kmsg.OffsetDeleteResponse{ErrorCode: refusal.Code(err)}
	}
	resp := kmsg.NewPtrOffsetDeleteResponse()
	for topic, offsets := range byTopic(doomed) {
		answers := kmsg.OffsetDeleteResponseTopic{Topic: topic}
		for _, o := range offsets {
			answers.Partitions = append(answers.Partitions, kmsg.OffsetDeleteResponseTopicPartition{Partition: o.Index, ErrorCode: refusal.Code(o.Err)})
		}
		resp.Topics = append(resp.Topics, answers)
	}
	return resp
}
