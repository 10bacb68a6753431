package metrics

import (
	"slices"
	"sync/atomic"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

var electionsWon = counter("leader_elections_total", "Partitions of which the node became the leader, by its standing until then.", "from")

// electionCounter counts the elections that one node has won, so that the nodes' counts add up.
type electionCounter struct {
	self                         int32
	inSync, eligible, fullestLog atomic.Int64
	// before is the metadata of the last call. Only observe uses it.
	before map[controller.TopicID]*controller.Topic
}

func (c *electionCounter) observe(state *controller.State) {
	now := make(map[controller.TopicID]*controller.Topic, len(c.before))
	for topic := range state.AllTopics() {
		if old := c.before[topic.ID]; old != nil && old != topic {
			for i, p := range old.Partitions {
				c.count(p, topic.Partitions[i])
			}
		}
		now[topic.ID] = topic
	}
	c.before = now
}

func (c *electionCounter) count(before, after controller.Partition) {
	switch {
	case after.Leader != c.self || after.LeaderEpoch == before.LeaderEpoch:
	case slices.Contains(before.InSync, c.self):
		c.inSync.Add(1)
	case slices.Contains(before.Eligible, c.self):
		c.eligible.Add(1)
	default:
		c.fullestLog.Add(1)
	}
}

func (s *scrape) elections(c *electionCounter) {
	s.emit(electionsWon, c.inSync.Load(), "in_sync")
	s.emit(electionsWon, c.eligible.Load(), "eligible")
	s.emit(electionsWon, c.fullestLog.Load(), "fullest_log")
}
