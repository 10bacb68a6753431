package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/group"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

func (s *session) leaveGroup(req *kmsg.LeaveGroupRequest) *kmsg.LeaveGroupResponse {
	if req.Version < 3 {
		req.Members = []kmsg.LeaveGroupRequestMember{{MemberID: req.MemberID}}
	}
	resp := kmsg.NewPtrLeaveGroupResponse()
	err := s.onGroup(req.Group, func(m *group.Machine, step *coordinator.Step) error {
		for _, leaving := range req.Members {
			resp.Members = append(resp.Members, kmsg.LeaveGroupResponseMember{
				MemberID: leaving.MemberID, InstanceID: leaving.InstanceID, ErrorCode: refusal.Code(m.Leave(step, req.Group, leaving.MemberID, leaving.InstanceID)),
			})
		}
		return nil
	})
	if err != nil {
		return &kmsg.LeaveGroupResponse{ErrorCode: refusal.Code(err)}
	} else if req.Version < 3 {
		resp.ErrorCode = resp.Members[0].ErrorCode
	}
	return resp
}
