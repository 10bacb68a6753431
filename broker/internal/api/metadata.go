package api

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

// firstOptionalCreationVersion is the version from which a client can decline auto-creation.
const firstOptionalCreationVersion = 4

func (s *session) metadata(req *kmsg.MetadataRequest) *kmsg.MetadataResponse {
	resp := kmsg.NewPtrMetadataResponse()
	resp.ClusterID = new(s.Quorum.ClusterID())

	var refs []controller.TopicRef
	for _, asked := range req.Topics {
		refs = append(refs, topicRef(asked.TopicID, asked.Topic))
	}
	refs = firstOfEach(refs, func(ref controller.TopicRef) controller.TopicRef {
		if ref.ID != (controller.TopicID{}) {
			ref.Name = ""
		}
		return ref
	})
	var outcomes []controller.Outcome
	s.Quorum.View(func(state *controller.State) {
		resp.Brokers, resp.ControllerID = s.liveBrokers(state), s.controllerAmong(s.brokers(state))
		if req.Topics == nil || req.Version == 0 && len(req.Topics) == 0 {
			for _, topic := range state.Topics() {
				refs = append(refs, controller.TopicRef{ID: topic.ID})
			}
		}
		for _, ref := range refs {
			outcomes = append(outcomes, resolveLegal(state, ref))
		}
	})
	if s.Settings.AutoCreateTopics && (req.AllowAutoTopicCreation || req.Version < firstOptionalCreationVersion) {
		s.createMissing(refs, outcomes)
	}
	live := func(id int32) bool {
		return slices.ContainsFunc(resp.Brokers, func(b kmsg.MetadataResponseBroker) bool { return b.NodeID == id })
	}
	for i, outcome := range outcomes {
		resp.Topics = append(resp.Topics, s.describeTopic(refs[i], outcome, live))
	}
	return resp
}

// brokers counts this one as live even while it is fenced, since it evidently answers.
func (s *session) brokers(state *controller.State) []controller.Broker {
	brokers := state.Brokers()
	for i := range brokers {
		if b := &brokers[i]; b.ID == s.NodeID {
			b.Endpoint, b.Fenced = s.self, false
		}
	}
	return brokers
}

func (s *session) liveBrokers(state *controller.State) (brokers []kmsg.MetadataResponseBroker) {
	for _, b := range s.brokers(state) {
		if !b.Fenced {
			brokers = append(brokers, kmsg.MetadataResponseBroker{NodeID: b.ID, Host: b.Host, Port: b.Port})
		}
	}
	return brokers
}

// controllerAmong names the quorum's leader if that is live. Any node takes
// admin requests, but tools that look for the controller find the real one.
func (s *session) controllerAmong(brokers []controller.Broker) int32 {
	leader, known := s.Quorum.Leader()
	if known && slices.ContainsFunc(brokers, func(b controller.Broker) bool { return b.ID == leader && !b.Fenced }) {
		return leader
	}
	return s.NodeID
}

func topicRef(id [16]byte, name *string) controller.TopicRef {
	if name == nil {
		return controller.TopicRef{ID: id}
	}
	return controller.TopicRef{ID: id, Name: *name}
}

// resolveLegal tells a name that no topic has from one that no topic can have.
func resolveLegal(state *controller.State, ref controller.TopicRef) controller.Outcome {
	if ref.ID == (controller.TopicID{}) {
		if err := controller.CheckName(ref.Name); err != nil {
			return controller.Outcome{Err: err}
		}
	}
	return state.Resolve(ref)
}

// createMissing replaces the outcomes of unknown names with those of creating them.
func (s *session) createMissing(refs []controller.TopicRef, outcomes []controller.Outcome) {
	var missing []int
	var specs []controller.TopicSpec
	for i, outcome := range outcomes {
		switch {
		case !errors.Is(outcome.Err, kerr.UnknownTopicOrPartition):
		case controller.IsInternal(refs[i].Name):
			if outcomes[i] = s.internalTopic(refs[i].Name); outcomes[i].Err != nil {
				outcomes[i].Err = kerr.LeaderNotAvailable
			}
		default:
			missing = append(missing, i)
			specs = append(specs, controller.TopicSpec{
				ID: newTopicID(), Name: refs[i].Name, Partitions: controller.Unspecified, Replicas: controller.Unspecified,
			})
		}
	}
	if len(specs) == 0 {
		return
	}
	for i, created := range s.create(specs, false, 0) {
		if errors.Is(created.Err, kerr.TopicAlreadyExists) { // another client was faster
			s.Quorum.View(func(state *controller.State) { created = state.Resolve(refs[missing[i]]) })
		}
		if errors.Is(created.Err, kerr.RequestTimedOut) {
			created.Err = kerr.LeaderNotAvailable
		}
		outcomes[missing[i]] = created
	}
}

func (s *session) describeTopic(ref controller.TopicRef, outcome controller.Outcome, live func(int32) bool) kmsg.MetadataResponseTopic {
	described := kmsg.NewMetadataResponseTopic()
	if outcome.Err != nil {
		described.ErrorCode, described.TopicID = refusal.Code(outcome.Err), ref.ID
		if ref.ID == (controller.TopicID{}) {
			described.Topic = &ref.Name
		}
		return described
	}
	topic := outcome.Topic
	described.Topic, described.TopicID = &topic.Name, topic.ID
	described.IsInternal = controller.IsInternal(topic.Name)
	described.Partitions = make([]kmsg.MetadataResponseTopicPartition, len(topic.Partitions))
	for i, assigned := range topic.Partitions {
		answer := kmsg.MetadataResponseTopicPartition{
			Partition: int32(i), Leader: assigned.Leader, LeaderEpoch: assigned.LeaderEpoch,
			Replicas: assigned.Replicas, ISR: assigned.InSync,
		}
		// This node knows of its own storage failures before the controller does.
		own := s.Partitions.ByID(controller.PartitionID{Topic: topic.ID, Index: int32(i)})
		for _, id := range assigned.Replicas {
			if !live(id) || slices.Contains(assigned.Offline, id) || id == s.NodeID && own != nil && own.Err() != nil {
				answer.OfflineReplicas = append(answer.OfflineReplicas, id)
			}
		}
		if answer.Leader == controller.NoLeader || slices.Contains(answer.OfflineReplicas, answer.Leader) {
			answer.ErrorCode, answer.Leader = kerr.LeaderNotAvailable.Code, controller.NoLeader
		}
		described.Partitions[i] = answer
	}
	return described
}
