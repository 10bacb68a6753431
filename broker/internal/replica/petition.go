package replica

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

const (
	commitTimeout = 5 * time.Second
	// petitionRest keeps a request that is refused from being made in a tight loop.
	petitionRest = 10 * time.Millisecond
	reviewEvery  = 100 * time.Millisecond
)

// petition takes the partitions' requests to the controller, all in one commit.
func (r *Replicator) petition(ctx context.Context) {
	for {
		select {
		case <-r.Partitions.DecisionWanted():
		case <-ctx.Done():
			return
		}
		for {
			requests, answered := r.Partitions.Requests()
			if requests.Empty() {
				break
			}
			if err := r.ask(ctx, requests); err == nil {
				answered()
			} else if r.Quorum.Err() != nil {
				return
			}
			if !peer.Pause(ctx, petitionRest) {
				return
			}
		}
	}
}

func (r *Replicator) ask(ctx context.Context, requests controller.Requests) error {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	return r.Quorum.Commit(ctx, func(state *controller.State) []controller.Record { return state.DecideRequests(requests) })
}

func (r *Replicator) reviewFollowers(ctx context.Context) {
	maxLag := settings.Millis(r.Settings.ReplicaLagMillis)
	for last := time.Now(); peer.Pause(ctx, min(reviewEvery, maxLag/4)); {
		now := time.Now()
		r.Partitions.Review(now, now.Sub(last) > maxLag/2)
		last = now
	}
}
