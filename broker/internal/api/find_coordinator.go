package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

const groupCoordinator = 0

// findCoordinator is listed because librdkafka takes it as the sign that a broker
// can store lz4. It names this node for every group: the client then finds no
// group requests in ApiVersions and says so, where an error would have it retry for ever.
func (s *session) findCoordinator(req *kmsg.FindCoordinatorRequest) *kmsg.FindCoordinatorResponse {
	found := kmsg.FindCoordinatorResponseCoordinator{NodeID: s.NodeID, Host: s.self.Host, Port: s.self.Port}
	if req.CoordinatorType != groupCoordinator {
		err := refusal.New(kerr.UnsupportedVersion, "this broker supports neither transactions nor share groups")
		found = kmsg.FindCoordinatorResponseCoordinator{NodeID: -1, Port: -1, ErrorCode: refusal.Code(err), ErrorMessage: refusal.Message(err)}
	}
	// Up to version 3 the answer is at the top level; later there is one for each key.
	resp := &kmsg.FindCoordinatorResponse{
		ErrorCode: found.ErrorCode, ErrorMessage: found.ErrorMessage, NodeID: found.NodeID, Host: found.Host, Port: found.Port,
	}
	for _, found.Key = range firstOfEach(req.CoordinatorKeys, func(key string) string { return key }) {
		resp.Coordinators = append(resp.Coordinators, found)
	}
	return resp
}
