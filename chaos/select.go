package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
)

func (r *Runner) healthy() []string { return r.holds.free(r.cluster.Nodes()) }

// choose resolves a selector. Where it has a choice, it passes over the nodes
// that are taken, and prefers one that no other fault holds.
func (r *Runner) choose(ctx context.Context, s Selector, taken []string, random *rand.Rand) (nodes []string, err error) {
	all := r.cluster.Nodes()
	switch s {
	case "":
		return nil, nil
	case All, Random:
		nodes = all
	case Previous:
		nodes = r.previous
	case First, Second, Third:
		if r.replicas == nil {
			r.replicas, err = r.findReplicas(ctx)
		}
		if place := slices.Index(succession, s); place < len(r.replicas) {
			nodes = []string{r.replicas[place]}
		}
	case Follower:
		nodes, err = r.options.Roles.Find(ctx, Followers, r.healthy)
	case Leader, Followers, Controller, Coordinator:
		nodes, err = r.options.Roles.Find(ctx, s, r.healthy)
	default:
		return []string{string(s)}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("finding the %s: %w", s, err)
	}
	if s == Random || s == Follower {
		nodes = without(nodes, taken)
		if free := r.holds.free(nodes); len(free) > 0 {
			nodes = free
		}
		if len(nodes) > 0 {
			nodes = []string{nodes[random.IntN(len(nodes))]}
		}
	}
	if len(nodes) == 0 {
		return nil, fmt.Errorf("no node is %q", s)
	}
	return nodes, nil
}

// findReplicas returns the leader and then the followers.
func (r *Runner) findReplicas(ctx context.Context) ([]string, error) {
	for {
		leader, err := r.options.Roles.Find(ctx, Leader, r.healthy)
		if err != nil {
			return nil, err
		}
		followers, err := r.options.Roles.Find(ctx, Followers, r.healthy)
		if err != nil {
			return nil, err
		}
		// Otherwise an election came between the two questions.
		if !slices.Contains(followers, leader[0]) {
			return slices.Concat(leader, followers), nil
		} else if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
}
