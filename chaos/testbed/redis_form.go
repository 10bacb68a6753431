package testbed

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/brokerlab/brokerlab/internal/redisinfo"
)

const (
	redisSlots = 16384
	// memoryTimeout is short, since a node may be paused and the disk guard must not wait for it.
	memoryTimeout = 200 * time.Millisecond
)

// sentinelTimers are in milliseconds. With Sentinel's own, a restarted primary takes over
// 10 s to be made a replica, and a pause of 2 s stops all failovers for 30 s.
var sentinelTimers = []any{"info-period", 1000, "publish-period", 500, "ping-period", 250, "ask-period", 250, "tilt-period", 2000}

// talkToRedis gives talk one connection, for a limited time. It dials first, since the library logs dials that fail.
func talkToRedis(ctx context.Context, dial dialer, address string, talk func(context.Context, *goredis.Client) error) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	server := goredis.NewClient(&goredis.Options{
		Addr: address, Dialer: func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		Protocol: 2, MaxRetries: -1, PoolSize: 1, PipelinePoolSize: -1, ContextTimeoutEnabled: true, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
	defer func() { _ = server.Close() }()
	return talk(ctx, server)
}

// accepts is ready once the command succeeds.
func accepts(address string, command ...any) probe {
	return func(ctx context.Context, dial dialer) error {
		return talkToRedis(ctx, dial, address, func(ctx context.Context, server *goredis.Client) error { return server.Do(ctx, command...).Err() })
	}
}

// answersPing is ready once the server has loaded its data.
func answersPing(address string) probe { return accepts(address, "ping") }

// hastensSentinel is part of every start, since no file can hold these timers.
func hastensSentinel(address string) probe {
	return accepts(address, append([]any{"sentinel", "debug"}, sentinelTimers...)...)
}

func redisInfo(ctx context.Context, c *Cluster, n *member, section string) (info redisinfo.Fields, err error) {
	err = talkToRedis(ctx, c.dial, n.address, func(ctx context.Context, server *goredis.Client) error {
		text, err := server.Info(ctx, section).Result()
		info = redisinfo.Parse(text)
		return err
	})
	return info, err
}

func (r *redis) form(ctx context.Context, c *Cluster) error {
	if r.system == redisCluster {
		for i, n := range c.plan.nodes {
			if err := c.await(ctx, n, r.introduces(c.plan.nodes, i)); err != nil {
				return err
			}
		}
		for i, n := range c.plan.nodes {
			if i%r.copies == 0 {
				continue
			}
			if err := c.await(ctx, n, follows(n, c.plan.nodes[i-i%r.copies])); err != nil {
				return err
			}
		}
	}
	roles, goals := &redisRoles{r, c}, replicationGoals{}
	return c.await(ctx, c.plan.nodes[0], func(ctx context.Context, _ dialer) error { return roles.checkSettled(ctx, goals) })
}

// introduces gives a node its slots, and has it meet every node before it, which is faster than gossip.
func (r *redis) introduces(nodes []*member, i int) probe {
	return func(ctx context.Context, dial dialer) error {
		return talkToRedis(ctx, dial, nodes[i].address, func(ctx context.Context, server *goredis.Client) error {
			text, err := server.ClusterInfo(ctx).Result()
			if err != nil {
				return err
			}
			// An earlier try may have got part of the way.
			info, pipe := redisinfo.Parse(text), server.Pipeline()
			if info.Number("cluster_my_epoch") == 0 && info.Number("cluster_known_nodes") == 1 {
				pipe.Do(ctx, "cluster", "set-config-epoch", i+1)
				if shard := i / r.copies; i%r.copies == 0 {
					pipe.Do(ctx, "cluster", "addslotsrange", shard*redisSlots/r.shards, (shard+1)*redisSlots/r.shards-1)
				}
			}
			for _, other := range nodes[:i] {
				pipe.Do(ctx, "cluster", "meet", loopback, portOf(other.address), portOf(other.otherAddresses[0]))
			}
			_, err = pipe.Exec(ctx)
			return err
		})
	}
}

func follows(replica, primary *member) probe {
	return func(ctx context.Context, dial dialer) error {
		var id string
		err := talkToRedis(ctx, dial, primary.address, func(ctx context.Context, server *goredis.Client) (err error) {
			id, err = server.ClusterMyID(ctx).Result()
			return err
		})
		if err != nil {
			return fmt.Errorf("asking %s: %w", primary.label, err)
		}
		if err = accepts(replica.address, "cluster", "replicate", id)(ctx, dial); err != nil {
			// A meeting is given up after the node timeout, which a starved machine can miss.
			_ = accepts(replica.address, "cluster", "meet", loopback, portOf(primary.address), portOf(primary.otherAddresses[0]))(ctx, dial)
		}
		return err
	}
}

// memoryBytes is what the servers hold in memory, which is where Redis keeps its data.
func (r *redis) memoryBytes(c *Cluster) (total int64) {
	ctx, cancel := context.WithTimeout(context.Background(), memoryTimeout)
	defer cancel()
	var asking sync.WaitGroup
	for _, n := range c.plan.nodes {
		asking.Go(func() {
			if info, err := redisInfo(ctx, c, n, "memory"); err == nil {
				r.memory.Store(n, info.Number("used_memory"))
			}
		})
	}
	asking.Wait()
	for _, bytes := range r.memory.Range {
		total += bytes.(int64)
	}
	return total
}
