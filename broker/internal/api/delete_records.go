package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

func (s *session) deleteRecords(req *kmsg.DeleteRecordsRequest) *kmsg.DeleteRecordsResponse {
	ctx, cancel := s.within(req.TimeoutMillis)
	defer cancel()
	resp := kmsg.NewPtrDeleteRecordsResponse()
	for _, topic := range req.Topics {
		answers := kmsg.DeleteRecordsResponseTopic{Topic: topic.Topic}
		for _, asked := range topic.Partitions {
			var start int64
			p, err := s.Partitions.Get(topic.Topic, asked.Partition)
			if err == nil {
				start, err = p.DeleteBefore(ctx, asked.Offset)
			}
			if err != nil {
				start = -1
			}
			answers.Partitions = append(answers.Partitions, kmsg.DeleteRecordsResponseTopicPartition{
				Partition: asked.Partition, LowWatermark: start, ErrorCode: refusal.Code(err),
			})
		}
		resp.Topics = append(resp.Topics, answers)
	}
	return resp
}
