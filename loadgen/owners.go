package loadgen

import (
	"sync"
	"sync/atomic"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen/internal/ownership"
)

// owners keeps the record of who has which partition, for any goroutine.
type owners struct {
	clock *clock
	// lives numbers the workers.
	lives atomic.Uint32

	mu     sync.Mutex
	record *ownership.Record
}

func (o *owners) newGroup(s *subscription, topics []int32) *ownership.Group {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.record.NewGroup(int(s.id), topics, s.partitions)
}

func (o *owners) newOwner(consumer int) ownership.Owner {
	return ownership.Owner{Consumer: consumer, Life: o.lives.Add(1)}
}

func (o *owners) own(g *ownership.Group, owner ownership.Owner, owned []history.Position) {
	partitions := make([]ownership.Partition, len(owned))
	for i, p := range owned {
		partitions[i] = ownership.Partition{Topic: p.Topic, Partition: p.Partition}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	g.Own(owner, partitions, o.clock.now())
}

func (o *owners) dismiss(g *ownership.Group) {
	o.mu.Lock()
	defer o.mu.Unlock()
	g.End(o.clock.now())
}

func (o *owners) end() *result.Ownership {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.record.End(o.clock.now())
}
