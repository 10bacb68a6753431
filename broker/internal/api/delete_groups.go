package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/group"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

func (s *session) deleteGroups(req *kmsg.DeleteGroupsRequest) *kmsg.DeleteGroupsResponse {
	ctx, cancel := s.withinCommitTimeout()
	defer cancel()
	resp := kmsg.NewPtrDeleteGroupsResponse()
	for _, id := range firstOfEach(req.Groups, func(id string) string { return id }) {
		var refused error
		if err := s.Groups.Do(ctx, id, func(m *group.Machine, step *coordinator.Step) { refused = m.Delete(step, id) }); err != nil {
			refused = err
		}
		resp.Groups = append(resp.Groups, kmsg.DeleteGroupsResponseGroup{Group: id, ErrorCode: refusal.Code(refused)})
	}
	return resp
}
