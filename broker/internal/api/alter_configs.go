package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// alteration is one resource of AlterConfigs or IncrementalAlterConfigs.
type alteration struct {
	resource
	edits []settings.Edit
	err   error
}

func (a *alteration) add(op kmsg.IncrementalAlterConfigOp, name string, value *string) {
	edit := settings.Edit{Op: op, Name: name}
	if value != nil {
		edit.Value = *value
	} else if op != kmsg.IncrementalAlterConfigOpDelete {
		a.err = refusal.New(kerr.InvalidRequest, "config %q has a null value", name)
	}
	a.edits = append(a.edits, edit)
}

func (s *session) alterConfigs(req *kmsg.AlterConfigsRequest) *kmsg.AlterConfigsResponse {
	asked := make([]alteration, len(req.Resources))
	for i, r := range req.Resources {
		asked[i].resource = resource{r.ResourceType, r.ResourceName}
		for _, config := range r.Configs {
			asked[i].add(kmsg.IncrementalAlterConfigOpSet, config.Name, config.Value)
		}
	}
	resp := kmsg.NewPtrAlterConfigsResponse()
	for _, a := range s.alter(asked, true, req.ValidateOnly) {
		resp.Resources = append(resp.Resources, kmsg.AlterConfigsResponseResource{
			ResourceType: a.kind, ResourceName: a.name, ErrorCode: refusal.Code(a.err), ErrorMessage: refusal.Message(a.err),
		})
	}
	return resp
}

func (s *session) incrementalAlterConfigs(req *kmsg.IncrementalAlterConfigsRequest) *kmsg.IncrementalAlterConfigsResponse {
	asked := make([]alteration, len(req.Resources))
	for i, r := range req.Resources {
		asked[i].resource = resource{r.ResourceType, r.ResourceName}
		for _, config := range r.Configs {
			asked[i].add(config.Op, config.Name, config.Value)
		}
	}
	resp := kmsg.NewPtrIncrementalAlterConfigsResponse()
	for _, a := range s.alter(asked, false, req.ValidateOnly) {
		resp.Resources = append(resp.Resources, kmsg.IncrementalAlterConfigsResponseResource{
			ResourceType: a.kind, ResourceName: a.name, ErrorCode: refusal.Code(a.err), ErrorMessage: refusal.Message(a.err),
		})
	}
	return resp
}

// alter returns each resource once, with its outcome.
func (s *session) alter(asked []alteration, replace, validateOnly bool) []alteration {
	mentions := map[resource]int{}
	for _, a := range asked {
		mentions[a.resource]++
	}
	asked = firstOfEach(asked, func(a alteration) resource { return a.resource })
	var changes []controller.ConfigChange
	var decided []*alteration
	for i := range asked {
		switch a := &asked[i]; {
		case mentions[a.resource] > 1:
			a.err = refusal.New(kerr.InvalidRequest, "the request names the resource more than once")
		case a.err != nil:
		case a.kind == kmsg.ConfigResourceTypeBroker:
			a.err = refusal.New(kerr.InvalidRequest, "a broker's settings are read-only; start it with --set, or alter the topics")
		case a.kind != kmsg.ConfigResourceTypeTopic:
			a.err = errNoConfigs
		default:
			changes, decided = append(changes, controller.ConfigChange{Topic: a.name, Replace: replace, Edits: a.edits}), append(decided, a)
		}
	}
	errs := s.commitEach(len(changes), validateOnly, 0, func(state *controller.State) ([]controller.Record, []error) {
		return state.DecideAlterConfigs(changes, s.Settings)
	})
	for i, err := range errs {
		decided[i].err = err
	}
	return asked
}
