package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

// logDir is the node's only one, named relative to its data folder.
const logDir = "logs"

func (s *session) describeLogDirs(req *kmsg.DescribeLogDirsRequest) *kmsg.DescribeLogDirsResponse {
	type place struct {
		topic string
		index int32
	}
	asked := map[place]bool{}
	for _, topic := range req.Topics {
		for _, index := range topic.Partitions {
			asked[place{topic.Topic, index}] = true
		}
	}
	var topics []*controller.Topic
	s.Quorum.View(func(state *controller.State) { topics = state.Topics() })

	dir := kmsg.NewDescribeLogDirsResponseDir()
	dir.Dir = logDir
	for _, topic := range topics {
		listed := kmsg.DescribeLogDirsResponseDirTopic{Topic: topic.Name}
		for index := range int32(len(topic.Partitions)) {
			if req.Topics != nil && !asked[place{topic.Name, index}] {
				continue
			}
			if p := s.Partitions.ByID(controller.PartitionID{Topic: topic.ID, Index: index}); p != nil && p.Err() == nil {
				listed.Partitions = append(listed.Partitions, kmsg.DescribeLogDirsResponseDirTopicPartition{Partition: index, Size: p.Size()})
			}
		}
		if len(listed.Partitions) > 0 {
			dir.Topics = append(dir.Topics, listed)
		}
	}
	return &kmsg.DescribeLogDirsResponse{Dirs: []kmsg.DescribeLogDirsResponseDir{dir}}
}
