// Package replica owns the work of replication: the connections on which
// followers fetch from leaders, and asking the controller for what the node's
// partitions need. What any of it means is for package partition to say.
package replica

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
	"github.com/brokerlab/brokerlab/broker/internal/quorum"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

const (
	// Each end of a connection sends something every keepAlive, and gives up on the other after silenceLimit.
	keepAlive    = 250 * time.Millisecond
	silenceLimit = 5 * time.Second
)

// Options are what replication needs from its node.
type Options struct {
	Self       controller.Life
	Network    *peer.Network
	Quorum     *quorum.Quorum
	Partitions *partition.Set
	Settings   *settings.Node
	Logger     *slog.Logger
}

// Replicator is safe for concurrent use.
type Replicator struct {
	Options
	// Sent counts the record bytes that went to followers.
	Sent wire.SpanCounters

	fetchers    map[int32]*fetcher
	stop        context.CancelFunc
	stopServing func()
	running     sync.WaitGroup

	mu sync.Mutex
	// sessions has the latest connection from each follower.
	sessions map[int32]*session
}

// Start begins the partitions' life and replicates them until Close. Both have
// to be told of every change to the metadata, the partitions first.
func Start(options Options) *Replicator {
	ctx, stop := context.WithCancel(context.Background())
	r := &Replicator{Options: options, stop: stop, fetchers: map[int32]*fetcher{}, sessions: map[int32]*session{}}
	for _, leader := range r.Network.Others() {
		r.fetchers[leader] = &fetcher{Replicator: r, leader: leader, moved: newMailbox[*partition.Partition]()}
	}
	r.Partitions.Begin(r.Self, func(p *partition.Partition, leader int32) {
		if f := r.fetchers[leader]; f != nil {
			f.moved.add(p)
		}
	})
	r.stopServing = r.Network.Serve(peer.Fetch, r.serveFollower)
	for _, f := range r.fetchers {
		r.running.Go(func() { f.run(ctx) })
	}
	r.running.Go(func() { r.petition(ctx) })
	if len(r.fetchers) > 0 {
		r.running.Go(func() { r.reviewFollowers(ctx) })
		r.running.Go(func() { r.returnLeaders(ctx) })
	}
	return r
}

// Observe has fetches looked at again that came before this node knew it leads.
func (r *Replicator) Observe() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.sessions {
		signal(s.metadataChanged)
	}
}

// Close ends replication in both directions.
func (r *Replicator) Close() error {
	r.stop()
	r.stopServing()
	r.running.Wait()
	return nil
}
