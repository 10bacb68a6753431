package sim

import (
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

// topic is the one whose records are checked.
const topic = "t"

// tracked is the newest state that any node has had of a partition, and what is still promised of it.
//
// A committed record is on at least a quorum of replicas. So it is promised to
// stay while fewer than that have lost data since all were last in sync, and no
// leader has been elected uncleanly.
type tracked struct {
	controller.Partition
	name   string
	id     controller.PartitionID
	quorum int // the lowest that the topic has had
	lossy  []int32
	// excuse is why the promise no longer holds, or empty.
	excuse string
}

// track needs mu.
func (c *cluster) track(state *controller.State) {
	for _, name := range c.watched {
		if t := state.TopicByName(name); t != nil {
			c.trackTopic(state, t)
		}
	}
}

// watch puts other topics under test, before they are created.
func (c *cluster) watch(names ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watched = names
}

// trackedAs returns nil for a partition that is not under test. It needs mu.
func (c *cluster) trackedAs(t *controller.Topic, index int) *tracked {
	for _, p := range c.partitions {
		if p.id == (controller.PartitionID{Topic: t.ID, Index: int32(index)}) {
			return p
		}
	}
	return nil
}

func (c *cluster) trackTopic(state *controller.State, t *controller.Topic) {
	for i, now := range t.Partitions {
		p := c.trackedAs(t, i)
		if p == nil {
			p = &tracked{Partition: now, name: t.Name, id: controller.PartitionID{Topic: t.ID, Index: int32(i)}, quorum: t.Quorum()}
			c.partitions = append(c.partitions, p)
		}
		if t.Quorum() < p.quorum {
			if p.quorum = t.Quorum(); len(p.lossy) >= p.quorum {
				p.excuse = "a quorum lowered to the replicas that lost data"
			}
		}
		if now.Version > p.Version {
			c.notef("  partition %d of %s: %+v", i, t.Name, now)
			c.noteElection(state, p, now, t.UncleanElection)
			p.Partition = now
			close(c.changed)
			c.changed = make(chan struct{})
		}
		if c.whole(state, now) {
			p.lossy = nil
		}
	}
}

// whole reports whether every replica is in sync in the life that it is really in.
func (c *cluster) whole(state *controller.State, p controller.Partition) bool {
	return len(p.InSync) == len(p.Replicas) && !slices.ContainsFunc(p.Replicas, func(id int32) bool {
		return c.lives[id] == nil || c.lives[id].epoch != state.Broker(id).Epoch
	})
}

func (c *cluster) noteElection(state *controller.State, p *tracked, now controller.Partition, mayBeUnclean bool) {
	absent := func(id int32) bool { return state.Broker(id).Fenced || slices.Contains(now.Offline, id) }
	unclean := false
	switch {
	case now.LeaderEpoch == p.LeaderEpoch:
	case now.Version > p.Version+1:
		unclean = true // no node that serves saw how it came about
	case now.Leader == controller.NoLeader || slices.Contains(p.InSync, now.Leader):
	case slices.Contains(p.Eligible, now.Leader):
		c.took(eligibleElection)
	default:
		c.took(reportElection)
		unclean = slices.ContainsFunc(slices.Concat(p.InSync, p.Eligible, p.Crashed), absent)
	}
	if unclean && mayBeUnclean {
		p.excuse = "an unclean election"
	}
}

// breaksWith reports whether it ends the promise if the node loses data.
func (p *tracked) breaksWith(id int32) bool {
	return slices.Contains(p.Replicas, id) && !slices.Contains(p.lossy, id) && len(p.lossy)+1 >= p.quorum
}

// noteLossy needs mu.
func (c *cluster) noteLossy(id int32) {
	for _, p := range c.partitions {
		if p.breaksWith(id) {
			p.excuse = "too many replicas that lost data"
			c.notef("  partition %d is promised nothing more: %v and %d lost data", p.id.Index, p.lossy, id)
		}
		if slices.Contains(p.Replicas, id) && !slices.Contains(p.lossy, id) {
			p.lossy = append(p.lossy, id)
		}
	}
}

// mayLoseData reports whether every promise would outlast that.
func (c *cluster) mayLoseData(id int32) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !slices.ContainsFunc(c.partitions, func(p *tracked) bool { return p.breaksWith(id) })
}

func (c *cluster) partition(index int32) tracked {
	c.mu.Lock()
	defer c.mu.Unlock()
	return *c.partitions[index]
}

// awaitWhole waits until each node serves, and knows that all replicas are in sync under a leader.
func (c *cluster) awaitWhole() {
	c.t.Helper()
	c.awaitServing(c.ids...)
	for _, id := range c.ids {
		c.await(fmt.Sprintf("node %d to see a leader and all replicas in sync everywhere", id), func() (whole bool) {
			if _, n := c.lifeOf(id); n != nil {
				n.View(func(state *controller.State) { whole = c.allWhole(state) })
			}
			return whole
		})
	}
}

func (c *cluster) allWhole(state *controller.State) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for t := range state.AllTopics() {
		for i, p := range t.Partitions {
			if newest := c.trackedAs(t, i); p.Leader == controller.NoLeader || !c.whole(state, p) || newest != nil && p.Version < newest.Version {
				return false
			}
		}
	}
	return state.TopicByName(topic) != nil
}
