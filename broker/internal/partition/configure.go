package partition

import (
	"maps"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

// reconfigure gives a topic's replicas its new configs, if it has any.
func (s *Set) reconfigure(held *heldTopic, topic *controller.Topic) {
	if maps.Equal(held.overrides, topic.Configs) {
		return
	}
	held.overrides = topic.Configs
	config, err := s.options.Settings.ForTopic(topic.Configs)
	if err != nil {
		s.options.Logger.Error("a topic keeps its former configs on this node", "topic", topic.Name, "cause", err)
		return
	}
	held.config.Store(&config)
}
