package testbed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/brokerlab/brokerlab/chaos"
)

// jetStreamState is what one server's monitoring port says.
type jetStreamState struct {
	Meta     raftGroup `json:"meta_cluster"`
	Accounts []struct {
		Streams []natsStream `json:"stream_detail"`
	} `json:"account_details"`
}

type natsStream struct {
	Name      string
	Cluster   raftGroup
	Consumers []struct {
		Name    string
		Cluster raftGroup
	} `json:"consumer_detail"`
}

// raftGroup lists the members other than the server that was asked. Only a leader knows how they are.
type raftGroup struct {
	Leader   string
	Replicas []struct {
		Name             string
		Current, Offline bool
	}
}

func (g raftGroup) complete(size int) error {
	if len(g.Replicas) < size-1 {
		return fmt.Errorf("the leader knows %d of %d servers", len(g.Replicas)+1, size)
	}
	for _, r := range g.Replicas {
		if !r.Current || r.Offline {
			return fmt.Errorf("node %s is behind", r.Name)
		}
	}
	return nil
}

func askJetStream(ctx context.Context, c *Cluster, node *member) (state jetStreamState, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+node.otherAddresses[0]+"/jsz?consumers=true", nil)
	if err != nil {
		return state, err
	}
	reply, err := (&http.Transport{DisableKeepAlives: true, DialContext: c.dial}).RoundTrip(request)
	if err != nil {
		return state, err
	}
	defer func() { _ = reply.Body.Close() }()
	err = json.NewDecoder(io.LimitReader(reply.Body, 64<<20)).Decode(&state)
	return state, err
}

// natsRoles takes the coordinator to be the leader of the subscription's consumer.
// Core pub/sub has no stream: its leader is the first healthy node, to which its clients connect.
type natsRoles struct {
	cluster              *Cluster
	stream, subscription string
}

var errNoStream = errors.New("no healthy node has the stream")

// group returns what the leader says of it, once the healthy nodes that belong to it agree who that is.
func (r natsRoles) group(ctx context.Context, role chaos.Selector, healthy []string) (found raftGroup, err error) {
	var leaders []string
	for _, node := range r.cluster.plan.nodes {
		if !slices.Contains(healthy, node.name) {
			continue
		}
		state, err := askJetStream(ctx, r.cluster, node)
		if err != nil {
			return found, fmt.Errorf("asking node %s: %w", node.name, err)
		}
		if g, belongs := r.groupIn(state, role); belongs {
			if len(r.cluster.plan.nodes) == 1 {
				g.Leader = node.name
			}
			if leaders = append(leaders, g.Leader); g.Leader == node.name {
				found = g
			}
		}
	}
	switch {
	case len(leaders) == 0:
		return found, errNoStream
	case found.Leader == "" || len(slices.Compact(leaders)) > 1:
		return found, errors.New("the healthy nodes do not agree on one of them as leader")
	}
	return found, nil
}

func (r natsRoles) groupIn(state jetStreamState, role chaos.Selector) (_ raftGroup, belongs bool) {
	if role == chaos.Controller {
		return state.Meta, true
	}
	for _, account := range state.Accounts {
		for _, s := range account.Streams {
			for _, c := range s.Consumers {
				if role == chaos.Coordinator && s.Name == r.stream && c.Name == r.subscription {
					return c.Cluster, true
				}
			}
			if role != chaos.Coordinator && s.Name == r.stream {
				return s.Cluster, true
			}
		}
	}
	return raftGroup{}, false
}

func (r natsRoles) Find(ctx context.Context, role chaos.Selector, healthy func() []string) (found []string, err error) {
	err = until(ctx, func() error {
		nodes := healthy()
		g, err := r.group(ctx, role, nodes)
		found = []string{g.Leader}
		switch {
		case errors.Is(err, errNoStream) && role == chaos.Leader && len(nodes) == len(r.cluster.plan.nodes):
			found, err = nodes[:1], nil
		case role == chaos.Followers:
			found = nil
			for _, replica := range g.Replicas {
				found = append(found, replica.Name)
			}
			slices.Sort(found)
		}
		return err
	})
	return found, err
}

func (r natsRoles) Settle(ctx context.Context) error {
	return until(ctx, func() error {
		g, err := r.group(ctx, chaos.Leader, r.cluster.Nodes())
		if errors.Is(err, errNoStream) {
			return nil
		}
		return errors.Join(err, g.complete(0))
	})
}

// Evict waits for a leader among the others. Raft has no in-sync set to leave.
func (r natsRoles) Evict(ctx context.Context, evicted []string, healthy func() []string) error {
	return until(ctx, func() error {
		g, err := r.group(ctx, chaos.Leader, healthy())
		if err == nil && slices.Contains(evicted, g.Leader) {
			return fmt.Errorf("node %s still leads", g.Leader)
		}
		return err
	})
}
