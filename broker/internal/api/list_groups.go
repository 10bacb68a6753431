package api

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/group"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

const classicGroup = "classic"

func (s *session) listGroups(req *kmsg.ListGroupsRequest) *kmsg.ListGroupsResponse {
	resp := kmsg.NewPtrListGroupsResponse()
	if !filterOf(req.TypesFilter)(classicGroup) {
		return resp
	}
	ctx, cancel := s.withinCommitTimeout()
	defer cancel()
	var all []group.Summary
	if err := s.Groups.Each(ctx, func(m *group.Machine, _ *coordinator.Step) { all = append(all, m.List()...) }); err != nil {
		resp.ErrorCode = refusal.Code(err)
		return resp
	}
	wanted := filterOf(req.StatesFilter)
	for _, g := range all {
		if wanted(string(g.State)) {
			resp.Groups = append(resp.Groups, kmsg.ListGroupsResponseGroup{Group: g.ID, ProtocolType: g.ProtocolType, GroupState: string(g.State), GroupType: classicGroup})
		}
	}
	return resp
}

// filterOf passes these names in any letter case, or all if there are none.
func filterOf(names []string) func(string) bool {
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[strings.ToLower(strings.TrimSpace(name))] = true
	}
	return func(name string) bool { return len(wanted) == 0 || wanted[strings.ToLower(name)] }
}
