package testbed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	goredis "github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/internal/redisinfo"
)

// redisRoles are those of the first shard, where the driver puts the first partition.
// Groups live with their stream and nothing controls the whole, so the primary has those roles too.
type redisRoles struct {
	*redis
	cluster *Cluster
}

func (r *redis) roles(c *Cluster, _, _ string) chaos.Roles { return &redisRoles{r, c} }

func (r *redisRoles) Find(ctx context.Context, role chaos.Selector, healthy func() []string) ([]string, error) {
	var primary *member
	err := until(ctx, func() (err error) {
		primary, err = r.agreedPrimary(ctx, 0, healthy())
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case role == chaos.Followers:
		return slices.DeleteFunc(r.cluster.Nodes()[:r.copies], func(name string) bool { return name == primary.name }), nil
	default:
		return []string{primary.name}, nil
	}
}

// Evict waits only for another primary, since Redis keeps no set of replicas that are in sync.
func (r *redisRoles) Evict(ctx context.Context, evicted []string, healthy func() []string) error {
	return until(ctx, func() error {
		primary, err := r.agreedPrimary(ctx, 0, healthy())
		if err == nil && slices.Contains(evicted, primary.name) {
			return fmt.Errorf("%s is still the primary", primary.label)
		}
		return err
	})
}

func (r *redisRoles) Settle(ctx context.Context) error {
	goals := replicationGoals{}
	return until(ctx, func() error { return r.checkSettled(ctx, goals) })
}

// agreedPrimary is the one of these nodes that all of them name, and that acts as such.
func (r *redisRoles) agreedPrimary(ctx context.Context, shard int, nodes []string) (primary *member, _ error) {
	for _, name := range nodes {
		n, err := r.cluster.node(name)
		if err != nil {
			return nil, err
		}
		address, err := r.primaryAccordingTo(ctx, n, shard)
		if err != nil {
			return nil, fmt.Errorf("asking %s: %w", n.label, err)
		}
		i := slices.Index(r.cluster.Addresses(), address)
		switch {
		case i < 0 || !slices.Contains(nodes, r.cluster.plan.nodes[i].name):
			return nil, fmt.Errorf("%s names %q, which is not a healthy node", n.label, address)
		case primary != nil && primary != r.cluster.plan.nodes[i]:
			return nil, fmt.Errorf("nodes %s and %s disagree", nodes[0], name)
		}
		primary = r.cluster.plan.nodes[i]
	}
	if primary == nil {
		return nil, errors.New("no node is up")
	}
	info, err := redisInfo(ctx, r.cluster, primary, "replication")
	if err == nil && info["role"] != "master" {
		err = fmt.Errorf("%s is named as the primary, but acts as a replica", primary.label)
	}
	return primary, err
}

func (r *redisRoles) primaryAccordingTo(ctx context.Context, n *member, shard int) (address string, err error) {
	switch r.system {
	case redisSentinel:
		err = talkToRedis(ctx, r.cluster.dial, n.otherAddresses[0], func(ctx context.Context, sentinel *goredis.Client) error {
			reply, err := sentinel.Do(ctx, "sentinel", "get-master-addr-by-name", redisService).StringSlice()
			if len(reply) == 2 {
				address = net.JoinHostPort(reply[0], reply[1])
			}
			return err
		})
	case redisCluster:
		err = talkToRedis(ctx, r.cluster.dial, n.address, func(ctx context.Context, server *goredis.Client) error {
			text, err := server.ClusterNodes(ctx).Result()
			for _, known := range redisinfo.Nodes(text) {
				if known.Owns(shard * redisSlots / r.shards) {
					address = known.Address
				}
			}
			return err
		})
	default:
		address = n.address
	}
	return address, err
}

// replicationGoals holds the offset that a primary had when its replicas were first all online,
// by its replication id. Under load they may never be level with it, so the goal stays put.
type replicationGoals map[string]int64

func (r *redisRoles) checkSettled(ctx context.Context, goals replicationGoals) error {
	for shard := range r.shards {
		primary, err := r.agreedPrimary(ctx, shard, r.cluster.Nodes())
		if err == nil {
			err = r.checkReplicas(ctx, primary, r.cluster.plan.nodes[shard*r.copies:][:r.copies], goals)
		}
		if err != nil {
			return err
		}
	}
	for _, n := range r.cluster.plan.nodes {
		var err error
		switch r.system {
		case redisSentinel:
			err = talkToRedis(ctx, r.cluster.dial, n.otherAddresses[0], r.checkSentinel)
		case redisCluster:
			err = talkToRedis(ctx, r.cluster.dial, n.address, r.checkClusterNode)
		}
		if err != nil {
			return fmt.Errorf("asking %s: %w", n.label, err)
		}
	}
	return nil
}

func (r *redisRoles) checkReplicas(ctx context.Context, primary *member, shard []*member, goals replicationGoals) error {
	lead, err := redisInfo(ctx, r.cluster, primary, "replication")
	if err != nil {
		return fmt.Errorf("asking %s: %w", primary.label, err)
	} else if lead.OnlineReplicas() < r.copies-1 {
		return fmt.Errorf("%s has %d of %d replicas online", primary.label, lead.OnlineReplicas(), r.copies-1)
	}
	history := lead["master_replid"]
	if _, set := goals[history]; !set {
		goals[history] = lead.Number("master_repl_offset")
	}
	for _, n := range shard {
		if n == primary {
			continue
		}
		switch info, err := redisInfo(ctx, r.cluster, n, "replication"); {
		case err != nil:
			return fmt.Errorf("asking %s: %w", n.label, err)
		case info["master_link_status"] != "up" || info["master_port"] != portOf(primary.address):
			return fmt.Errorf("%s does not follow %s", n.label, primary.label)
		case info.Number("slave_repl_offset") < goals[history]:
			return fmt.Errorf("%s is behind %s", n.label, primary.label)
		}
	}
	return nil
}

// checkSentinel wants it able to fail over at once.
func (r *redisRoles) checkSentinel(ctx context.Context, sentinel *goredis.Client) error {
	primary := goredis.NewMapStringStringCmd(ctx, "sentinel", "master", redisService)
	replicas := goredis.NewMapStringStringSliceCmd(ctx, "sentinel", "replicas", redisService)
	if err := sentinel.Process(ctx, primary); err != nil {
		return err
	}
	if err := sentinel.Process(ctx, replicas); err != nil {
		return err
	}
	fit := slices.DeleteFunc(replicas.Val(), func(replica map[string]string) bool {
		return replica["flags"] != "slave" || replica["master-link-status"] != "ok"
	})
	state := primary.Val()
	if others, _ := strconv.Atoi(state["num-other-sentinels"]); state["flags"] != "master" || min(others, len(fit)) < r.copies-1 {
		return fmt.Errorf("its sentinel sees the primary as %q, with %d fit replicas and %d other sentinels", state["flags"], len(fit), others)
	}
	return nil
}

// checkClusterNode wants it to know every node's part, since it votes only for a replica that it knows as one.
func (r *redisRoles) checkClusterNode(ctx context.Context, server *goredis.Client) error {
	text, err := server.ClusterNodes(ctx).Result()
	if err != nil {
		return err
	}
	flags := map[string]int{}
	for _, known := range redisinfo.Nodes(text) {
		for _, flag := range known.Flags {
			flags[flag]++
		}
	}
	if flags["master"] != r.shards || flags["slave"] != r.shards*(r.copies-1) || flags["fail"]+flags["fail?"] > 0 {
		return fmt.Errorf("it counts the nodes as %v", flags)
	}
	if text, err = server.ClusterInfo(ctx).Result(); err == nil && redisinfo.Parse(text)["cluster_state"] != "ok" {
		return errors.New("it says that the cluster is down")
	}
	return err
}
