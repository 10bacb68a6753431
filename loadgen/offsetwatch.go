package loadgen

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	probeEvery = 250 * time.Millisecond
	// A probe lists every partition, so large runs have fewer.
	probePauseEachPartition = 100 * time.Microsecond
)

// probe asks the groups in turn what they have committed. That gives the
// checker something to compare, and tells of commits whose answer was lost.
func (g *Generator) probe(ctx context.Context) {
	every := max(probeEvery, time.Duration(len(g.readBack.next))*probePauseEachPartition)
	for turn := 0; retry.Pause(ctx, every); turn++ {
		for i, c := range g.groups {
			if (c.unsure.Swap(false) || i == turn%len(g.groups)) && !c.probe(ctx) {
				c.unsure.Store(true)
				break
			}
		}
	}
}

// probeAll looks once more at as many groups as there is time for.
func (g *Generator) probeAll(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	for _, c := range g.groups {
		c.probe(ctx)
	}
}

func (c *consumerGroup) probe(ctx context.Context) (answered bool) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	began := c.g.clock.now()
	committed, err := c.g.coordinator.Committed(ctx, c.name)
	if err != nil {
		return false
	}
	at := c.g.clock.now()
	c.g.counts.probes.Add(1)
	for _, found := range committed {
		// A cohort's topics are consecutive.
		if topic := found.Next.Topic; topic >= c.topics[0] && topic <= c.topics[len(c.topics)-1] {
			c.g.marks.record(history.Event{Kind: history.OffsetFetch, At: at, Began: began, View: c.sub.id, Pos: found.Next, Tag: found.Tag})
			c.sub.advance(found.Next)
		}
	}
	return true
}
