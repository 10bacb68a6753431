package node

import (
	"context"
	"sync"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/coordinator"
	"github.com/brokerlab/brokerlab/broker/internal/group"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// groups is the node's group coordinator, which also hears of deleted topics.
type groups struct {
	*coordinator.Runtime[*group.Machine]
	topics   map[controller.TopicID]struct{}
	deleted  chan struct{}
	stop     context.CancelFunc
	sweeping sync.WaitGroup
}

func (n *Node) startGroups() *groups {
	config := &n.config
	topics := func(name string) (topic *controller.Topic) {
		n.quorum.View(func(state *controller.State) { topic = state.TopicByName(name) })
		return topic
	}
	g := &groups{topics: map[controller.TopicID]struct{}{}, deleted: make(chan struct{}, 1)}
	g.Runtime = coordinator.Start(coordinator.Options[*group.Machine]{
		Topic: controller.OffsetsTopic, Partitions: n.partitions, Wall: config.Wall, Logger: config.Logger,
		New: func(*coordinator.Term[*group.Machine]) *group.Machine {
			return group.New(&config.Settings.Groups, topics)
		},
	})
	var ctx context.Context
	ctx, g.stop = context.WithCancel(context.Background())
	g.sweeping.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-g.deleted:
			}
			bounded, cancel := context.WithTimeout(ctx, settings.Millis(config.Settings.Groups.CommitTimeoutMillis))
			// A machine that this misses is about to be loaded, and looks for itself then.
			_ = g.Each(bounded, (*group.Machine).TopicsDeleted)
			cancel()
		}
	})
	return g
}

// Observe follows the metadata, after the partitions have.
func (g *groups) Observe(state *controller.State) {
	g.Runtime.Observe(state)
	for id := range g.topics {
		if state.TopicByID(id) == nil {
			delete(g.topics, id)
			select {
			case g.deleted <- struct{}{}:
			default:
			}
		}
	}
	for topic := range state.AllTopics() {
		g.topics[topic.ID] = struct{}{}
	}
}

func (g *groups) Close() error {
	g.stop()
	g.sweeping.Wait()
	return g.Runtime.Close()
}

// CommittedOffsets visits the offsets of the groups that this node coordinates.
// It leaves out those that are still loading, and waits for no other node, so
// an offset may be one whose commit is yet to be acknowledged.
func (n *Node) CommittedOffsets(visit func(groupID, topic string, partition int32, offset int64)) {
	offsets := map[string][]group.Offset{}
	n.groups.Peek(func(m *group.Machine) {
		for _, g := range m.List() {
			offsets[g.ID] = m.FetchAll(g.ID, false)
		}
	})
	for id, committed := range offsets {
		for _, o := range committed {
			visit(id, o.Topic, o.Index, o.Offset)
		}
	}
}
