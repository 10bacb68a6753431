package api

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

var errNoConfigs = refusal.New(kerr.InvalidRequest, "only topics and brokers have configs")

type resource struct {
	kind kmsg.ConfigResourceType
	name string
}

func resourceOf(asked kmsg.DescribeConfigsRequestResource) resource {
	return resource{asked.ResourceType, asked.ResourceName}
}

func (s *session) describeConfigs(req *kmsg.DescribeConfigsRequest) *kmsg.DescribeConfigsResponse {
	resp := kmsg.NewPtrDescribeConfigsResponse()
	for _, asked := range firstOfEach(req.Resources, resourceOf) {
		configs, err := s.configsOf(resourceOf(asked))
		answer := kmsg.DescribeConfigsResponseResource{
			ResourceType: asked.ResourceType, ResourceName: asked.ResourceName,
			ErrorCode: refusal.Code(err), ErrorMessage: refusal.Message(err),
		}
		for _, config := range configs {
			if len(asked.ConfigNames) == 0 || slices.Contains(asked.ConfigNames, config.Name) {
				described := describeConfig(config, req.IncludeSynonyms)
				described.ReadOnly = asked.ResourceType == kmsg.ConfigResourceTypeBroker
				answer.Configs = append(answer.Configs, described)
			}
		}
		resp.Resources = append(resp.Resources, answer)
	}
	return resp
}

func (s *session) configsOf(r resource) ([]settings.Description, error) {
	switch {
	case r.kind == kmsg.ConfigResourceTypeTopic:
		var found controller.Outcome
		s.Quorum.View(func(state *controller.State) { found = resolveLegal(state, controller.TopicRef{Name: r.name}) })
		if found.Err != nil {
			return nil, found.Err
		}
		return s.Settings.DescribeTopic(found.Topic.EffectiveConfigs(s.Settings)), nil
	case r.kind != kmsg.ConfigResourceTypeBroker:
		return nil, errNoConfigs
	case r.name == "":
		return nil, nil // the defaults set at run time for all brokers, of which there are none
	case r.name == strconv.Itoa(int(s.NodeID)):
		return s.Settings.Describe(), nil
	default:
		return nil, refusal.New(kerr.InvalidRequest, "this is broker %d, not %q", s.NodeID, r.name)
	}
}

func describeConfig(config settings.Description, withSynonyms bool) kmsg.DescribeConfigsResponseResourceConfig {
	effective := config.Layers[0]
	described := kmsg.DescribeConfigsResponseResourceConfig{
		Name: config.Name, Value: &effective.Value, Source: effective.Source, ConfigType: config.Kind,
	}
	if withSynonyms {
		for _, layer := range config.Layers {
			described.ConfigSynonyms = append(described.ConfigSynonyms, kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{
				Name: layer.Name, Value: &layer.Value, Source: layer.Source,
			})
		}
	}
	return described
}
