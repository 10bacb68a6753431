package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

// The kinds of coordinator.
const (
	groupCoordinator       = 0
	transactionCoordinator = 1
)

const firstBatchedFindVersion = 4

func (s *session) findCoordinator(req *kmsg.FindCoordinatorRequest) *kmsg.FindCoordinatorResponse {
	if req.Version >= firstBatchedFindVersion {
		keys := firstOfEach(req.CoordinatorKeys, func(key string) string { return key })
		return &kmsg.FindCoordinatorResponse{Coordinators: s.coordinators(req.CoordinatorType, keys)}
	}
	found := s.coordinators(req.CoordinatorType, []string{req.CoordinatorKey})[0]
	return &kmsg.FindCoordinatorResponse{
		ErrorCode: found.ErrorCode, ErrorMessage: found.ErrorMessage, NodeID: found.NodeID, Host: found.Host, Port: found.Port,
	}
}

func (s *session) coordinators(kind int8, keys []string) []kmsg.FindCoordinatorResponseCoordinator {
	topic, topicErr := s.coordinatorTopic(kind)
	var live []kmsg.MetadataResponseBroker
	s.Quorum.View(func(state *controller.State) { live = s.liveBrokers(state) })
	found := make([]kmsg.FindCoordinatorResponseCoordinator, len(keys))
	for i, key := range keys {
		err := topicErr
		if err == nil {
			index := coordinator.PartitionFor(key, len(topic.Partitions))
			at := slices.IndexFunc(live, func(b kmsg.MetadataResponseBroker) bool { return b.NodeID == topic.Partitions[index].Leader })
			if at >= 0 {
				found[i] = kmsg.FindCoordinatorResponseCoordinator{Key: key, NodeID: live[at].NodeID, Host: live[at].Host, Port: live[at].Port}
				continue
			}
			err = refusal.New(kerr.CoordinatorNotAvailable, "partition %d of %s has no leader", index, topic.Name)
		}
		found[i] = kmsg.FindCoordinatorResponseCoordinator{Key: key, NodeID: -1, Port: -1, ErrorCode: refusal.Code(err), ErrorMessage: refusal.Message(err)}
	}
	return found
}

// coordinatorTopic creates the topic on its first use.
func (s *session) coordinatorTopic(kind int8) (*controller.Topic, error) {
	name := controller.OffsetsTopic
	if kind == transactionCoordinator {
		name = controller.TransactionsTopic
	} else if kind != groupCoordinator {
		return nil, refusal.New(kerr.InvalidRequest, "this broker has coordinators for groups and transactions, and none of type %d", kind)
	}
	outcome := s.internalTopic(name)
	if outcome.Err != nil {
		return nil, refusal.New(kerr.CoordinatorNotAvailable, "cannot create %s: %v", name, outcome.Err)
	}
	return outcome.Topic, nil
}
