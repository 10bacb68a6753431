package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/group"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

func (s *session) heartbeat(req *kmsg.HeartbeatRequest) *kmsg.HeartbeatResponse {
	err := s.onGroup(req.Group, func(m *group.Machine, step *coordinator.Step) error {
		return m.Heartbeat(step, group.Claim{Group: req.Group, MemberID: req.MemberID, InstanceID: req.InstanceID, Generation: req.Generation})
	})
	return &kmsg.HeartbeatResponse{ErrorCode: refusal.Code(withoutLoading(err))}
}
