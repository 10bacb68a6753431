package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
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
