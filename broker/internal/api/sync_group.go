package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/group"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

func (s *session) syncGroup(ctx context.Context, req *kmsg.SyncGroupRequest) *kmsg.SyncGroupResponse {
	if req.Group == "" {
		return &kmsg.SyncGroupResponse{ErrorCode: kerr.InvalidGroupID.Code}
	}
	sync := group.Sync{
		Claim:        group.Claim{Group: req.Group, MemberID: req.MemberID, InstanceID: req.InstanceID, Generation: req.Generation},
		ProtocolType: req.ProtocolType, Protocol: req.Protocol, Assignments: map[string][]byte{},
	}
	for _, assigned := range req.GroupAssignment {
		sync.Assignments[assigned.MemberID] = assigned.MemberAssignment
	}
	synced, err := coordinator.Ask(ctx, s.Groups, req.Group, func(m *group.Machine, step *coordinator.Step, reply func(group.Synced)) {
		m.Sync(step, sync, reply)
	})
	if err == nil {
		err = synced.Err
	}
	if err != nil {
		return &kmsg.SyncGroupResponse{ErrorCode: refusal.Code(withoutLoading(err))}
	}
	return &kmsg.SyncGroupResponse{ProtocolType: &synced.ProtocolType, Protocol: &synced.Protocol, MemberAssignment: synced.Assignment}
}
