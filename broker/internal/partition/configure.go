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
	for _, p := range held.appendReplicas(nil) {
		p.reconfigured()
	}
}

// reconfigured applies the settings that are not read afresh at each use.
func (p *Partition) reconfigured() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log.SetSegmentLimits(p.config().SegmentBytes, p.config().SegmentMillis)
	if p.syncTimer != nil && p.syncTimer.Stop() {
		p.syncTimer = nil
	}
	if end := p.log.EndOffset(); p.Err() == nil && end > p.log.SyncedOffset() {
		p.syncAsConfigured(end)
	}
	p.advanceHighWatermark()
	p.tellLeader()
}
