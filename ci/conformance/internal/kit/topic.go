// Package kit owns the steps that many cases share: making a topic, writing
// batches to it and reading them back. Each step asserts that it worked.
package kit

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
)

// TimeoutMillis is the timeout for requests that carry one.
const TimeoutMillis = 30_000

// Topic is a topic that a case made. It is deleted when the case ends.
type Topic struct {
	c    *check.C
	Name string
	// ID is zero if the broker has no topic ids.
	ID         [16]byte
	Partitions []*Partition
}

// Partition is one of a Topic's partitions, as of the last Settle.
type Partition struct {
	c        *check.C
	Topic    *Topic
	Index    int32
	Leader   int32
	Epoch    int32
	Replicas []int32
	ISR      []int32
}

// NewPartition makes a topic of one partition and one replica. Each config is "name=value".
func NewPartition(c *check.C, configs ...string) *Partition {
	return NewTopic(c, 1, 1, configs...).Partitions[0]
}

// NewTopic makes a topic and waits until it serves. Each config is "name=value".
func NewTopic(c *check.C, partitions int32, replicas int16, configs ...string) *Topic {
	c.NeedBrokers(int(replicas))
	request := CreateRequest(c.TopicName(), partitions, replicas, configs...)
	c.OK(check.One(c, "topics", check.Do(c.Controller(), request).Topics).ErrorCode)
	return AwaitTopic(c, request.Topics[0].Topic, partitions)
}

// CreateRequest asks for one topic. Each config is "name=value".
func CreateRequest(name string, partitions int32, replicas int16, configs ...string) *kmsg.CreateTopicsRequest {
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: replicas}
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	return &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic}, TimeoutMillis: TimeoutMillis}
}

// AwaitTopic waits for a topic that was asked for in some other way.
func AwaitTopic(c *check.C, name string, partitions int32) *Topic {
	t := &Topic{c: c, Name: name}
	for i := range partitions {
		t.Partitions = append(t.Partitions, &Partition{c: c, Topic: t, Index: i})
	}
	t.Settle()
	return t
}

// MetadataRequest asks about these topics, and creates none.
func MetadataRequest(topics ...string) *kmsg.MetadataRequest {
	request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	return request
}

// Settle waits until the live brokers agree on a live leader for each
// partition, and each leader serves. Metadata spreads in the background, so
// until then even Kafka may deny that the topic exists.
func (t *Topic) Settle() {
	c := t.c
	c.Eventually(func() {
		for i, broker := range c.Live() {
			topic := check.One(c, "topics", check.Do(c.Conn(broker), MetadataRequest(t.Name)).Topics)
			c.OK(topic.ErrorCode)
			check.Equal(c, "the number of partitions", len(topic.Partitions), len(t.Partitions))
			t.ID = topic.TopicID
			for _, listed := range topic.Partitions {
				p := t.Partitions[listed.Partition]
				check.That(c, "the leader", listed.Leader, slices.Contains(c.Live(), listed.Leader), "a live broker")
				if i > 0 {
					check.Equal(c, "the leader, as another broker has it", listed.Leader, p.Leader)
				}
				p.Leader, p.Epoch, p.Replicas, p.ISR = listed.Leader, listed.LeaderEpoch, listed.Replicas, listed.ISR
			}
		}
		for _, p := range t.Partitions {
			p.End()
		}
	})
}

// Conn returns the case's connection to the partition's leader.
func (p *Partition) Conn() *check.Conn { return p.c.Conn(p.Leader) }
