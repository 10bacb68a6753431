package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/internal/redisinfo"
)

const (
	tagsAtOnce = 256
	// maxTags is enough to hit a shard that has a single slot.
	maxTags = 1 << 18
)

// askSentinel asks for the epoch first. The other way round, a failover in
// between would give the old primary the new epoch.
func (t *topology) askSentinel(ctx context.Context, l *link) ([]claim, error) {
	state := goredis.NewMapStringStringCmd(ctx, "sentinel", "master", t.service)
	address := goredis.NewStringSliceCmd(ctx, "sentinel", "get-master-addr-by-name", t.service)
	if err := l.send(ctx, state, address); err != nil {
		return nil, fmt.Errorf("asking the sentinel about %q: %w", t.service, err)
	}
	epoch, err := strconv.ParseInt(state.Val()["config-epoch"], 10, 64)
	if err != nil || len(address.Val()) != 2 {
		return nil, fmt.Errorf("the sentinel names no primary of %q", t.service)
	}
	return []claim{{net.JoinHostPort(address.Val()[0], address.Val()[1]), epoch}}, nil
}

func (t *topology) askCluster(ctx context.Context, l *link) ([]claim, error) {
	nodes, err := clusterNodes(ctx, l)
	if err != nil {
		return nil, err
	}
	claims := make([]claim, len(t.slots))
	for shard, slot := range t.slots {
		i := slices.IndexFunc(nodes, func(n redisinfo.Node) bool { return n.Owns(slot) })
		if i < 0 {
			return nil, fmt.Errorf("nobody serves slot %d", slot)
		}
		claims[shard] = claim{nodes[i].Address, nodes[i].Epoch}
	}
	return claims, nil
}

// chooseSlots finds a hash tag for each shard, in the order of their slots, and
// returns every node's address. Left to the hash, six partitions would seldom load three
// shards evenly; and keys that share a tag can be read by one command.
func (t *topology) chooseSlots(ctx context.Context, l *link) (addresses []string, err error) {
	nodes, err := clusterNodes(ctx, l)
	if err != nil {
		return nil, err
	}
	for _, n := range nodes {
		addresses = append(addresses, n.Address)
	}
	nodes = slices.DeleteFunc(nodes, func(n redisinfo.Node) bool { return len(n.Slots) == 0 })
	if len(nodes) == 0 {
		return nil, errors.New("the cluster has no slots assigned")
	}
	slices.SortFunc(nodes, func(a, b redisinfo.Node) int { return cmp.Compare(a.Slots[0][0], b.Slots[0][0]) })
	tags, slots := make([]string, len(nodes)), make([]int, len(nodes))
	for first := 0; slices.Contains(tags, ""); first += tagsAtOnce {
		if first >= maxTags {
			return nil, errors.New("found no hash tag for one of the shards")
		}
		pipe := l.Pipeline()
		var found [tagsAtOnce]*goredis.IntCmd
		for i := range found {
			found[i] = pipe.ClusterKeySlot(ctx, strconv.Itoa(first+i))
		}
		if _, err := pipe.Exec(ctx); err != nil {
			return nil, err
		}
		for i, reply := range found {
			slot := int(reply.Val())
			if shard := slices.IndexFunc(nodes, func(n redisinfo.Node) bool { return n.Owns(slot) }); shard >= 0 && tags[shard] == "" {
				tags[shard], slots[shard] = "{"+strconv.Itoa(first+i)+"}", slot
			}
		}
	}
	t.tags, t.slots = tags, slots
	return addresses, nil
}

func clusterNodes(ctx context.Context, l *link) ([]redisinfo.Node, error) {
	text, err := l.ClusterNodes(ctx).Result()
	if err != nil {
		return nil, fmt.Errorf("listing the cluster's nodes: %w", err)
	}
	nodes := redisinfo.Nodes(text)
	for i, n := range nodes {
		// A node that has met no other does not know its own host.
		if host, _, err := net.SplitHostPort(l.Options().Addr); err == nil && strings.HasPrefix(n.Address, ":") {
			nodes[i].Address = net.JoinHostPort(host, n.Address[1:])
		}
	}
	return nodes, nil
}
