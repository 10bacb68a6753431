package settings

import "github.com/twmb/franz-go/pkg/kmsg"

// Description is one setting, as DescribeConfigs reports it.
type Description struct {
	Name string
	Kind kmsg.ConfigType
	// Layers holds every value that applies. The first is the effective one.
	Layers []Layer
}

// Layer is the value that a setting has from one source.
type Layer struct {
	Name, Value string
	Source      kmsg.ConfigSource
}

// Describe lists the node's settings.
func (n *Node) Describe() []Description {
	var all []Description
	for _, s := range table {
		if s.broker != "" {
			all = append(all, Description{s.broker, s.value.kind, n.appendLayers(nil, s)})
		}
	}
	return all
}

// DescribeTopic lists the settings of a topic that has the given overrides.
func (n *Node) DescribeTopic(overrides map[string]string) []Description {
	var all []Description
	for _, s := range table {
		if s.topic != "" {
			all = append(all, Description{s.topic, s.value.kind, n.topicLayers(overrides, s)})
		}
	}
	return all
}

func (n *Node) topicLayers(overrides map[string]string, s setting) (layers []Layer) {
	if given, ok := overrides[s.topic]; ok {
		layers = append(layers, Layer{s.topic, normalize(s.value.kind, given), kmsg.ConfigSourceDynamicTopicConfig})
	}
	return n.appendLayers(layers, s)
}

func (n *Node) appendLayers(layers []Layer, s setting) []Layer {
	if given, ok := n.given[s.name()]; ok {
		layers = append(layers, Layer{s.name(), normalize(s.value.kind, given), kmsg.ConfigSourceStaticBrokerConfig})
	}
	return append(layers, Layer{s.name(), s.fallback, kmsg.ConfigSourceDefaultConfig})
}
