package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/group"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

func (s *session) offsetFetch(req *kmsg.OffsetFetchRequest) *kmsg.OffsetFetchResponse {
	ctx, cancel := s.withinCommitTimeout()
	defer cancel()
	resp := kmsg.NewPtrOffsetFetchResponse()
	if req.Version >= 8 {
		for _, asked := range firstOfEach(req.Groups, func(g kmsg.OffsetFetchRequestGroup) string { return g.Group }) {
			resp.Groups = append(resp.Groups, s.fetchOffsets(ctx, req, asked))
		}
		return resp
	}
	// Older versions are for one group, at the top level.
	asked := kmsg.OffsetFetchRequestGroup{Group: req.Group}
	if req.Topics != nil || req.Version < 2 {
		asked.Topics = make([]kmsg.OffsetFetchRequestGroupTopic, len(req.Topics))
	}
	for i, topic := range req.Topics {
		asked.Topics[i] = kmsg.OffsetFetchRequestGroupTopic{Topic: topic.Topic, Partitions: topic.Partitions}
	}
	answer := s.fetchOffsets(ctx, req, asked)
	resp.ErrorCode = answer.ErrorCode
	for _, topic := range answer.Topics {
		old := kmsg.OffsetFetchResponseTopic{Topic: topic.Topic}
		for _, p := range topic.Partitions {
			old.Partitions = append(old.Partitions, kmsg.OffsetFetchResponseTopicPartition(p))
		}
		resp.Topics = append(resp.Topics, old)
	}
	return resp
}

// fetchOffsets takes null topics to mean all.
func (s *session) fetchOffsets(ctx context.Context, req *kmsg.OffsetFetchRequest, asked kmsg.OffsetFetchRequestGroup) kmsg.OffsetFetchResponseGroup {
	var partitions []group.Partition
	for _, topic := range asked.Topics {
		for _, index := range topic.Partitions {
			partitions = append(partitions, group.Partition{Topic: topic.Topic, Index: index})
		}
	}
	partitions = firstOfEach(partitions, func(p group.Partition) group.Partition { return p })
	var found []group.Offset
	err := s.Groups.Do(ctx, asked.Group, func(m *group.Machine, _ *coordinator.Step) {
		if asked.Topics == nil {
			found = m.FetchAll(asked.Group, req.RequireStable)
		} else {
			found = m.Fetch(asked.Group, partitions, req.RequireStable)
		}
	})
	if err != nil {
		found = nil
	}
	if err != nil && req.Version < 2 {
		// Only partitions have an error code.
		for _, p := range partitions {
			found = append(found, group.Offset{Partition: p, Position: group.NoPosition, Err: err})
		}
	}
	answer := kmsg.OffsetFetchResponseGroup{Group: asked.Group, ErrorCode: refusal.Code(err)}
	for topic, offsets := range byTopic(found) {
		answers := kmsg.OffsetFetchResponseGroupTopic{Topic: topic}
		for i, o := range offsets {
			answers.Partitions = append(answers.Partitions, kmsg.OffsetFetchResponseGroupTopicPartition{
				Partition: o.Index, Offset: o.Offset, LeaderEpoch: o.LeaderEpoch, Metadata: &offsets[i].Metadata, ErrorCode: refusal.Code(o.Err),
			})
		}
		answer.Topics = append(answer.Topics, answers)
	}
	return answer
}
