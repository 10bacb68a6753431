package api

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

const (
	firstNotAvailableVersion = 5
	firstMaxTimestampVersion = 7
)

func (s *session) listOffsets(req *kmsg.ListOffsetsRequest) *kmsg.ListOffsetsResponse {
	mentions := map[wire.TopicPartition]int{}
	for _, topic := range req.Topics {
		for _, asked := range topic.Partitions {
			mentions[wire.TopicPartition{Topic: topic.Topic, Partition: asked.Partition}]++
		}
	}
	resp := kmsg.NewPtrListOffsetsResponse()
	for _, topic := range req.Topics {
		answers := kmsg.ListOffsetsResponseTopic{Topic: topic.Topic}
		for _, asked := range topic.Partitions {
			found, err := partition.NotFound, error(kerr.InvalidRequest)
			if mentions[wire.TopicPartition{Topic: topic.Topic, Partition: asked.Partition}] == 1 {
				found, err = s.lookUpOffset(req, topic.Topic, asked)
			}
			answers.Partitions = append(answers.Partitions, kmsg.ListOffsetsResponseTopicPartition{
				Partition: asked.Partition, ErrorCode: refusal.Code(err),
				Offset: found.Offset, Timestamp: found.Timestamp, LeaderEpoch: found.LeaderEpoch,
			})
		}
		resp.Topics = append(resp.Topics, answers)
	}
	return resp
}

func (s *session) lookUpOffset(req *kmsg.ListOffsetsRequest, topic string, asked kmsg.ListOffsetsRequestTopicPartition) (partition.Found, error) {
	if asked.Timestamp < partition.MaxTimestamp || asked.Timestamp == partition.MaxTimestamp && req.Version < firstMaxTimestampVersion {
		return partition.NotFound, kerr.UnsupportedVersion
	}
	p, err := s.Partitions.Get(topic, asked.Partition)
	if err != nil {
		return partition.NotFound, err
	}
	found, err := p.Lookup(partition.Consumer{LeaderEpoch: asked.CurrentLeaderEpoch, ReadCommitted: req.IsolationLevel == 1}, asked.Timestamp)
	if errors.Is(err, kerr.OffsetNotAvailable) && req.Version < firstNotAvailableVersion {
		err = kerr.LeaderNotAvailable
	}
	return found, err
}
