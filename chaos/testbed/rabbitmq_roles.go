package testbed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/internal/rabbitinfo"
)

// askRabbit gives talk a session with one node, for a limited time.
func askRabbit(ctx context.Context, dial dialer, address string, talk func(context.Context, *rabbitinfo.Session) error) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return err
	}
	session, err := rabbitinfo.Open(ctx, conn, rabbitinfo.Login{User: "guest", Password: "guest", VirtualHost: "/"})
	if err != nil {
		return err
	}
	defer session.Close(ctx)
	return talk(ctx, session)
}

// admitsRabbitClients is ready once a client can log in, which is the last step of a node's start.
func admitsRabbitClients(address string) probe {
	return func(ctx context.Context, dial dialer) error {
		return askRabbit(ctx, dial, address, func(context.Context, *rabbitinfo.Session) error { return nil })
	}
}

// form has nothing to make, since a node joins the others before it serves.
func (*rabbitMQ) form(ctx context.Context, c *Cluster) error {
	// A new node does not sync its list of feature flags, and cannot start with an empty
	// one. A real disk would have it long before a power cut, so the first start counts as synced.
	for _, n := range c.plan.nodes {
		if err := n.disk.settle(); err != nil {
			return err
		}
	}
	first := c.plan.nodes[0]
	return c.await(ctx, first, func(ctx context.Context, dial dialer) error {
		return askRabbit(ctx, dial, first.address, func(_ context.Context, s *rabbitinfo.Session) error {
			c.plan.version = s.Version()
			return nil
		})
	})
}

func (r *rabbitMQ) roles(c *Cluster, destination, subscription string) chaos.Roles {
	// These are the driver's names for a subscription's queue, and for a log's first stream.
	return &rabbitRoles{c, r.erlCall, []string{destination + "." + subscription, destination + "-0"}}
}

// rabbitRoles are those of whichever of the queues exists.
type rabbitRoles struct {
	cluster *Cluster
	erlCall string
	queues  []string
}

// agreed returns the leader and the followers that all these nodes name. The leader is one of them.
func (r *rabbitRoles) agreed(ctx context.Context, nodes []string) (leader string, followers []string, err error) {
	if len(nodes) == 0 {
		return "", nil, errors.New("no node is up")
	}
	for i, node := range nodes {
		q, err := r.ask(ctx, node)
		switch named := rabbitID(q.Leader); {
		case err != nil:
			return "", nil, fmt.Errorf("asking node %s: %w", node, err)
		case !slices.Contains(nodes, named):
			return "", nil, fmt.Errorf("node %s names %q, which is not a healthy node", node, named)
		case i > 0 && named != leader:
			return "", nil, fmt.Errorf("nodes %s and %s disagree", nodes[0], node)
		}
		leader, followers = rabbitID(q.Leader), nil
		for _, replica := range q.Replicas {
			if replica != q.Leader {
				followers = append(followers, rabbitID(replica))
			}
		}
	}
	return leader, followers, nil
}

func rabbitID(nodeName string) string {
	return strings.TrimSuffix(strings.TrimPrefix(nodeName, "rabbit"), "@localhost")
}

func (r *rabbitRoles) ask(ctx context.Context, node string) (q rabbitinfo.Queue, err error) {
	n, err := r.cluster.node(node)
	if err != nil {
		return q, err
	}
	err = askRabbit(ctx, r.cluster.dial, n.address, func(ctx context.Context, s *rabbitinfo.Session) (err error) {
		for _, name := range r.queues {
			if q, err = s.Queue(ctx, name); !errors.Is(err, rabbitinfo.ErrNoQueue) {
				break
			}
		}
		return err
	})
	return q, err
}

func (r *rabbitRoles) Find(ctx context.Context, role chaos.Selector, healthy func() []string) (found []string, err error) {
	if role != chaos.Leader && role != chaos.Followers {
		return nil, fmt.Errorf("%w: RabbitMQ has no %s; use leader, followers or a node's number", errors.ErrUnsupported, role)
	}
	err = until(ctx, func() error {
		leader, followers, err := r.agreed(ctx, healthy())
		if found = []string{leader}; role == chaos.Followers {
			found = followers
		}
		return err
	})
	return found, err
}

// Evict waits only for a leader among the others, since RabbitMQ keeps no set of replicas that are in sync.
func (r *rabbitRoles) Evict(ctx context.Context, evicted []string, healthy func() []string) error {
	return until(ctx, func() error {
		leader, _, err := r.agreed(ctx, healthy())
		if err == nil && slices.Contains(evicted, leader) {
			return fmt.Errorf("node %s still leads", leader)
		}
		return err
	})
}
