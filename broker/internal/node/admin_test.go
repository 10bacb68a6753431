package node

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func TestCreateTopicsRefusals(t *testing.T) {
	c := start(t, vfs.NewMem(), nil).dial()
	existing := freshName() + ".x"
	wantCode(t, "good", c.tryCreate(topicOf(existing, 1, nil))[0].ErrorCode, nil)
	assigned := func(partition int32, brokers ...int32) kmsg.CreateTopicsRequestTopic {
		return kmsg.CreateTopicsRequestTopic{
			Topic: freshName(), NumPartitions: -1, ReplicationFactor: -1,
			ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Partition: partition, Replicas: brokers}},
		}
	}
	nullConfig := topicOf(freshName(), 1, nil)
	nullConfig.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: "retention.ms"}}
	for name, asked := range map[string]struct {
		topic kmsg.CreateTopicsRequestTopic
		want  error
	}{
		"exists":          {topicOf(existing, 1, nil), kerr.TopicAlreadyExists},
		"collides":        {topicOf(strings.ReplaceAll(existing, ".", "_"), 1, nil), kerr.InvalidTopicException},
		"path":            {topicOf("../escape", 1, nil), kerr.InvalidTopicException},
		"long":            {topicOf(strings.Repeat("x", 250), 1, nil), kerr.InvalidTopicException},
		"no partitions":   {topicOf(freshName(), 0, nil), kerr.InvalidPartitions},
		"huge":            {topicOf(freshName(), 1<<30, nil), kerr.PolicyViolation},
		"replicas":        {kmsg.CreateTopicsRequestTopic{Topic: freshName(), NumPartitions: 1, ReplicationFactor: 3}, kerr.InvalidReplicationFactor},
		"unknown config":  {topicOf(freshName(), 1, configs{"retension.ms": "1"}), kerr.InvalidConfig},
		"null config":     {nullConfig, kerr.InvalidConfig},
		"assigned":        {assigned(0, 1), nil},
		"assigned gap":    {assigned(1, 1), kerr.InvalidReplicaAssignment},
		"assigned twice":  {assigned(0, 1, 1), kerr.InvalidReplicaAssignment},
		"assigned astray": {assigned(0, 9), kerr.InvalidReplicaAssignment},
	} {
		wantCode(t, name, c.tryCreate(asked.topic)[0].ErrorCode, asked.want)
	}
	topic := topicOf(freshName(), 1, nil)
	wantCode(t, "named twice", c.tryCreate(topic, topic)[0].ErrorCode, kerr.InvalidRequest)
	trial := &kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: 30_000, ValidateOnly: true, Topics: []kmsg.CreateTopicsRequestTopic{topic}}
	wantCode(t, "validate only", ask[*kmsg.CreateTopicsResponse](c, trial).Topics[0].ErrorCode, nil)
	wantCode(t, "afterwards", c.metadata(topic.Topic, false).ErrorCode, kerr.UnknownTopicOrPartition)
}

func TestMetadataListsAndCreates(t *testing.T) {
	c := start(t, vfs.NewMem(), configs{"num.partitions": "3"}).dial()
	wantCode(t, "illegal name", c.metadata("a b", true).ErrorCode, kerr.InvalidTopicException)
	if got := c.metadata("auto", true); got.ErrorCode != 0 || len(got.Partitions) != 3 || got.Partitions[2].Leader != 1 {
		t.Errorf("auto-creation gave %+v", got)
	}
	none, twice := []kmsg.MetadataRequestTopic{}, []kmsg.MetadataRequestTopic{{Topic: new("auto")}, {Topic: new("auto")}}
	for req, want := range map[*kmsg.MetadataRequest]int{
		{Version: 0, Topics: none}: 1, {Version: 1, Topics: none}: 0, {Version: 1}: 1, {Version: 13, Topics: twice}: 1,
	} {
		if got := ask[*kmsg.MetadataResponse](c, req).Topics; len(got) != want {
			t.Errorf("%+v: %d topics, want %d", req, len(got), want)
		}
	}
	byID := &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{TopicID: [16]byte{1}}}}
	wantCode(t, "unknown id", ask[*kmsg.MetadataResponse](c, byID).Topics[0].ErrorCode, kerr.UnknownTopicID)

	c = start(t, vfs.NewMem(), configs{"auto.create.topics.enable": "false"}).dial()
	wantCode(t, "auto-creation off", c.metadata("auto", true).ErrorCode, kerr.UnknownTopicOrPartition)
}

func TestDeletedTopicLeavesTheDiskAndItsNameStartsAfresh(t *testing.T) {
	disk := vfs.NewMem()
	c := start(t, disk, configs{"flush.messages": "1"}).dial()
	topic := c.create(1, nil)
	c.produce(topic, values("old"))
	byID := kmsg.DeleteTopicsRequestTopic{TopicID: c.metadata(topic, false).TopicID}
	wantCode(t, "first deletion", c.deleteTopic(byID), nil)
	wantCode(t, "second deletion", c.deleteTopic(byID), kerr.UnknownTopicID)

	afterCut := disk.PowerCut(nil) // which brings the files back
	start(t, afterCut, nil)
	for _, disk := range []vfs.FS{disk, afterCut} {
		// Files are deleted in the background, after the reply.
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
			if logs, _ := disk.List(logsName); len(logs) == 0 {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("%v remain", logs)
			}
		}
	}
	c.metadata(topic, true)
	if offset := c.produce(topic, values("new")); offset != 0 {
		t.Errorf("the new topic begins at %d", offset)
	}
}

func TestDescribeConfigsGivesEffectiveValues(t *testing.T) {
	c := start(t, vfs.NewMem(), configs{"log.retention.bytes": "5000", "fetch.path": "portable"}).dial()
	topic := c.create(1, configs{"flush.messages": "1", "flush.ms": "0"})
	describe := func(kind kmsg.ConfigResourceType, name string, want configs) int16 {
		asked := kmsg.DescribeConfigsRequestResource{ResourceType: kind, ResourceName: name}
		for name := range want {
			asked.ConfigNames = append(asked.ConfigNames, name)
		}
		answer := ask[*kmsg.DescribeConfigsResponse](c, &kmsg.DescribeConfigsRequest{Version: 4, Resources: []kmsg.DescribeConfigsRequestResource{asked}}).Resources[0]
		got := configs{}
		for _, config := range answer.Configs {
			got[config.Name] = *config.Value
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
		return answer.ErrorCode
	}
	describe(kmsg.ConfigResourceTypeTopic, topic, configs{
		"flush.messages": "1", "flush.ms": "0", "retention.bytes": "5000", "min.insync.replicas": "1", "cleanup.policy": "delete",
		"unclean.leader.election.enable": "false", "retention.ms": "604800000", "segment.bytes": "1073741824",
		"max.message.bytes": "1048588", "compression.type": "producer",
	})
	describe(kmsg.ConfigResourceTypeBroker, "1", configs{"fetch.path": "portable", "log.retention.bytes": "5000"})
	wantCode(t, "other broker", describe(kmsg.ConfigResourceTypeBroker, "2", nil), kerr.InvalidRequest)
	wantCode(t, "no topic", describe(kmsg.ConfigResourceTypeTopic, "none", nil), kerr.UnknownTopicOrPartition)
}
