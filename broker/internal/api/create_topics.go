package api

import (
	"crypto/rand"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

func (s *session) createTopics(req *kmsg.CreateTopicsRequest) *kmsg.CreateTopicsResponse {
	specs := make([]controller.TopicSpec, len(req.Topics))
	for i, asked := range req.Topics {
		specs[i] = topicSpec(asked)
	}
	resp := kmsg.NewPtrCreateTopicsResponse()
	for i, outcome := range s.create(specs, req.ValidateOnly, req.TimeoutMillis) {
		answer := kmsg.NewCreateTopicsResponseTopic()
		answer.Topic, answer.ErrorCode, answer.ErrorMessage = specs[i].Name, refusal.Code(outcome.Err), refusal.Message(outcome.Err)
		if topic := outcome.Topic; topic != nil {
			answer.TopicID = topic.ID
			answer.NumPartitions, answer.ReplicationFactor = int32(len(topic.Partitions)), int16(len(topic.Partitions[0].Replicas))
			for _, config := range s.Settings.DescribeTopic(topic.Configs) {
				answer.Configs = append(answer.Configs, kmsg.CreateTopicsResponseTopicConfig{
					Name: config.Name, Value: &config.Layers[0].Value, Source: int8(config.Layers[0].Source),
				})
			}
		}
		resp.Topics = append(resp.Topics, answer)
	}
	resp.Topics = firstOfEach(resp.Topics, func(t kmsg.CreateTopicsResponseTopic) string { return t.Topic })
	return resp
}

func topicSpec(asked kmsg.CreateTopicsRequestTopic) controller.TopicSpec {
	spec := controller.TopicSpec{
		ID: newTopicID(), Name: asked.Topic, Configs: map[string]*string{},
		Partitions: int(asked.NumPartitions), Replicas: int(asked.ReplicationFactor),
	}
	for _, placed := range asked.ReplicaAssignment {
		spec.Assignment = append(spec.Assignment, controller.Placement{Partition: placed.Partition, Brokers: placed.Replicas})
	}
	for _, config := range asked.Configs {
		spec.Configs[config.Name] = config.Value
	}
	return spec
}

func newTopicID() (id controller.TopicID) {
	rand.Read(id[:])
	return id
}

// create commits all the topics together.
func (s *session) create(specs []controller.TopicSpec, validateOnly bool, timeoutMillis int32) (outcomes []controller.Outcome) {
	err := s.commit(timeoutMillis, func(state *controller.State) (records []controller.Record) {
		records, outcomes = state.DecideCreateTopics(specs, s.Settings)
		if validateOnly {
			return nil
		}
		return records
	})
	if err != nil {
		return slices.Repeat([]controller.Outcome{{Err: err}}, len(specs))
	}
	return outcomes
}

// internalTopic returns one of the coordinators' topics, and creates it if it is missing.
func (s *session) internalTopic(name string) (outcome controller.Outcome) {
	s.Quorum.View(func(state *controller.State) { outcome.Topic = state.TopicByName(name) })
	if outcome.Topic != nil {
		return outcome
	}
	id := newTopicID()
	err := s.commit(0, func(state *controller.State) (records []controller.Record) {
		records, outcome = state.DecideCreateInternal(name, id, s.Quorum.Nodes(), s.Settings)
		return records
	})
	if err != nil {
		return controller.Outcome{Err: err}
	}
	return outcome
}
