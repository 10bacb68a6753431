package redis

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/redisinfo"
)

// persistence is what a server keeps on disk. Each level keeps more than the last.
type persistence int

const (
	inMemory persistence = iota
	snapshots
	syncedEverySecond
	neverSynced
	syncedAlways
)

// version is the major version times 100, plus the minor.
type version int

// The versions that brought what the driver uses.
const (
	withSequenceIDs   version = 700
	withAckDelete     version = 802
	withDeduplication version = 806
	withNack          version = 808
)

var configNames = []string{
	"appendonly", "appendfsync", "no-appendfsync-on-rewrite", "save", "maxmemory", "maxmemory-policy",
	"min-replicas-to-write", "min-replicas-max-lag", "io-threads",
}

// server is what the primaries say of themselves, and of several the weakest.
type server struct {
	version     version
	persistence persistence
	evicts      bool
	// copies counts a primary with its replicas, and nodes does so over all shards.
	copies, nodes int
	settings      map[string]string
	// secretive means that CONFIG was refused, as managed services do.
	secretive bool
}

// describe tries only once, so that a wrong address fails at once.
func (d *driver) describe(ctx context.Context) (weakest server, _ error) {
	for shard := range d.desks {
		var s server
		l := d.topology.line(shard)
		err := l.do(ctx, func(l *link) (err error) {
			s, err = describeOne(ctx, l, d.topology.form)
			return err
		})
		if l.close(); err != nil {
			return s, fmt.Errorf("%s: %w", d.topology.primary(shard).address, err)
		}
		if shard > 0 {
			s = s.with(weakest)
		}
		weakest = s
	}
	return weakest, nil
}

func describeOne(ctx context.Context, l *link, f form) (server, error) {
	text, err := l.Info(ctx).Result()
	if err != nil {
		return server{}, err
	}
	info := redisinfo.Parse(text)
	switch {
	case info["redis_mode"] == "sentinel":
		return server{}, errors.New("it is a sentinel; write redis+sentinel://HOST:PORT/NAME")
	case info["cluster_enabled"] == "1" && f != cluster:
		return server{}, errors.New("it is a node of a cluster; write redis+cluster://HOST:PORT")
	case info["role"] != "master" && f == alone:
		return server{}, errors.New("it is a replica; give the primary's address")
	}
	args := []any{"config", "get"}
	for _, name := range configNames {
		args = append(args, name)
	}
	config := goredis.NewMapStringStringCmd(ctx, args...)
	if err := l.Process(ctx, config); err != nil && !isReply(err) {
		return server{}, err
	}
	return serverOf(info, config.Val()), nil
}

func serverOf(info redisinfo.Fields, config map[string]string) server {
	s := server{copies: 1 + info.OnlineReplicas(), secretive: len(config) == 0, settings: map[string]string{"redis_version": info["redis_version"]}}
	s.nodes = s.copies
	maps.Copy(s.settings, config)
	var major, minor version
	_, _ = fmt.Sscanf(info["redis_version"], "%d.%d", &major, &minor) // What is unreadable counts as old.
	s.version = 100*major + minor
	s.evicts = info.Number("maxmemory") > 0 && strings.HasPrefix(info["maxmemory_policy"], "allkeys")
	switch fsync := config["appendfsync"]; {
	case config["appendonly"] != "yes" && config["save"] == "":
		s.persistence = inMemory
	case config["appendonly"] != "yes":
		s.persistence = snapshots
	case fsync == "everysec":
		s.persistence = syncedEverySecond
	case fsync == "always" && config["no-appendfsync-on-rewrite"] != "yes":
		s.persistence = syncedAlways
	default:
		s.persistence = neverSynced
	}
	return s
}

func (s server) with(other server) server {
	if other.persistence < s.persistence {
		s, other = other, s
	}
	s.version, s.copies, s.nodes = min(s.version, other.version), min(s.copies, other.copies), s.nodes+other.nodes
	s.evicts, s.secretive = s.evicts || other.evicts, s.secretive || other.secretive
	return s
}

func (s server) settingNames() []string { return slices.Sorted(maps.Keys(s.settings)) }

// asStated takes the user's word for what a server will not tell.
func (s server) asStated(level client.Durability) server {
	if s.secretive && level == client.DurabilityDisk {
		s.persistence = syncedAlways
	}
	return s
}
