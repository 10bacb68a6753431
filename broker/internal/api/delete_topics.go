package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

func (s *session) deleteTopics(req *kmsg.DeleteTopicsRequest) *kmsg.DeleteTopicsResponse {
	asked := req.Topics
	for _, name := range req.TopicNames { // the form before version 6
		asked = append(asked, kmsg.DeleteTopicsRequestTopic{Topic: &name})
	}
	refs := make([]controller.TopicRef, len(asked))
	for i, topic := range asked {
		refs[i] = topicRef(topic.TopicID, topic.Topic)
	}
	var outcomes []controller.Outcome
	err := s.commit(req.TimeoutMillis, func(state *controller.State) (records []controller.Record) {
		records, outcomes = state.DecideDeleteTopics(refs)
		return records
	})
	if err != nil {
		outcomes = slices.Repeat([]controller.Outcome{{Err: err}}, len(refs))
	}
	resp := kmsg.NewPtrDeleteTopicsResponse()
	for i, outcome := range outcomes {
		answer := kmsg.DeleteTopicsResponseTopic{
			Topic: asked[i].Topic, TopicID: asked[i].TopicID,
			ErrorCode: refusal.Code(outcome.Err), ErrorMessage: refusal.Message(outcome.Err),
		}
		if topic := outcome.Topic; topic != nil {
			answer.Topic, answer.TopicID = &topic.Name, topic.ID
		}
		resp.Topics = append(resp.Topics, answer)
	}
	resp.Topics = firstOfEach(resp.Topics, func(t kmsg.DeleteTopicsResponseTopic) controller.TopicRef { return topicRef(t.TopicID, t.Topic) })
	return resp
}
