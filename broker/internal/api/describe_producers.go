package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/txn"
)

func (s *session) describeProducers(req *kmsg.DescribeProducersRequest) *kmsg.DescribeProducersResponse {
	resp := kmsg.NewPtrDescribeProducersResponse()
	seen := map[txn.Partition]bool{}
	for _, topic := range req.Topics {
		answer := kmsg.DescribeProducersResponseTopic{Topic: topic.Topic}
		for _, index := range topic.Partitions {
			if at := (txn.Partition{Topic: topic.Topic, Index: index}); !seen[at] {
				seen[at] = true
				active, err := s.activeProducers(at)
				answer.Partitions = append(answer.Partitions, kmsg.DescribeProducersResponseTopicPartition{
					Partition: index, ErrorCode: refusal.Code(err), ErrorMessage: refusal.Message(err), ActiveProducers: active,
				})
			}
		}
		resp.Topics = append(resp.Topics, answer)
	}
	return resp
}

func (s *session) activeProducers(at txn.Partition) (active []kmsg.DescribeProducersResponseTopicPartitionActiveProducer, err error) {
	p, err := s.Partitions.Get(at.Topic, at.Index)
	if err != nil {
		return nil, err
	}
	producers, err := p.Producers()
	for _, d := range producers {
		active = append(active, kmsg.DescribeProducersResponseTopicPartitionActiveProducer{
			ProducerID: d.ID, ProducerEpoch: int32(d.Epoch), LastSequence: d.LastSequence, LastTimestamp: d.LastTimestamp,
			CoordinatorEpoch: d.CoordinatorEpoch, CurrentTxnStartOffset: d.TransactionStart,
		})
	}
	return active, err
}
