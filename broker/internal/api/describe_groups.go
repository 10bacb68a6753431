package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/group"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

// allGroupOperations is what anyone may do to a group, there being no access control.
const allGroupOperations = 1<<kmsg.ACLOperationRead | 1<<kmsg.ACLOperationDelete | 1<<kmsg.ACLOperationDescribe

func (s *session) describeGroups(req *kmsg.DescribeGroupsRequest) *kmsg.DescribeGroupsResponse {
	ctx, cancel := s.withinCommitTimeout()
	defer cancel()
	resp := kmsg.NewPtrDescribeGroupsResponse()
	for _, id := range firstOfEach(req.Groups, func(id string) string { return id }) {
		var described group.Description
		var found bool
		err := s.Groups.Do(ctx, id, func(m *group.Machine, _ *coordinator.Step) { described, found = m.Describe(id) })
		answer := kmsg.NewDescribeGroupsResponseGroup()
		switch {
		case err != nil:
		case found:
			answer.State, answer.ProtocolType, answer.Protocol = string(described.State), described.ProtocolType, described.Protocol
			for _, member := range described.Members {
				answer.Members = append(answer.Members, kmsg.DescribeGroupsResponseGroupMember{
					MemberID: member.ID, InstanceID: member.InstanceID, ClientID: member.ClientID, ClientHost: member.ClientHost,
					ProtocolMetadata: member.Metadata, MemberAssignment: member.Assignment,
				})
			}
		default:
			if answer.State = "Dead"; req.Version >= 6 {
				err = refusal.New(kerr.GroupIDNotFound, "there is no group %q", id)
			}
		}
		if err == nil && req.IncludeAuthorizedOperations {
			answer.AuthorizedOperations = allGroupOperations
		}
		answer.Group, answer.ErrorCode, answer.ErrorMessage = id, refusal.Code(err), refusal.Message(err)
		resp.Groups = append(resp.Groups, answer)
	}
	return resp
}
