package testbed

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/client"
)

const (
	redisAlone, redisSentinel, redisCluster = "redis", "redis-sentinel", "redis-cluster"

	// redisShards is the fewest with which a majority of the primaries outlives one of them.
	redisShards    = 3
	maxRedisCopies = 3
	// redisService is the sentinels' name for the primary.
	redisService = "brokerlab"
	// sentinelPrefix starts a setting that is the sentinels', and not the servers'.
	sentinelPrefix = "sentinel."
	// sentinelBeside runs both in one process group, so that a fault strikes them as it would their machine.
	sentinelBeside = `"$0" sentinel.conf --sentinel & exec "$0" redis.conf`
)

var (
	// redisOwnKeys place a node or would lock the testbed out, so it alone sets them.
	redisOwnKeys = []string{
		"bind", "port", "dir", "replicaof", "slaveof", "daemonize", "include", "logfile", "pidfile", "unixsocket",
		"requirepass", "tls-port", "cluster-enabled", "cluster-port", "cluster-config-file", "sentinel.monitor",
	}
	redisSettingName = regexp.MustCompile(`^(sentinel\.)?[a-z][a-z0-9_-]*$`)
	redisVersion     = regexp.MustCompile(`v=(\S+)`)

	redisDurability = map[client.Durability]map[string]string{
		client.DurabilityNone:       {"save": ""},
		client.DurabilityDisk:       {"save": "", "appendonly": "yes", "appendfsync": "always"},
		client.DurabilityReplicated: {"save": "", "appendonly": "yes", "appendfsync": "everysec"},
	}
)

// redis is Redis in one of its three forms. Options.Nodes is how many servers hold
// each key, so a cluster has three times as many, numbered shard by shard.
type redis struct {
	system         string
	shards, copies int
	settings       map[string]string
	// memory holds the last that each node was known to use.
	memory sync.Map
}

func newRedis(o Options) (system, error) {
	r := &redis{system: o.System, shards: 1, copies: max(1, o.Nodes), settings: map[string]string{}}
	switch o.System {
	case redisAlone:
		if r.copies > 1 {
			return nil, fmt.Errorf("%w: redis is one server, not %d; use redis-sentinel or redis-cluster", errors.ErrUnsupported, r.copies)
		}
	case redisSentinel:
		r.settings = map[string]string{"sentinel.down-after-milliseconds": "1000", "sentinel.failover-timeout": "3000", "sentinel.parallel-syncs": strconv.Itoa(r.copies)}
	case redisCluster:
		if r.shards = redisShards; r.copies > maxRedisCopies {
			return nil, fmt.Errorf("redis-cluster has %d shards, and nodes is the servers in each: at most %d, not %d", redisShards, maxRedisCopies, r.copies)
		}
		r.settings = map[string]string{"cluster-node-timeout": "1000", "cluster-allow-replica-migration": "no"}
	}
	if r.copies > 1 {
		r.settings["repl-diskless-sync-delay"] = "0"
	}
	maps.Copy(r.settings, redisDurability[o.Durability])
	for name, value := range o.Settings {
		switch {
		case slices.Contains(redisOwnKeys, name):
			return nil, fmt.Errorf("%s is chosen by brokerlab for a Redis that it launches; use a URL instead", name)
		case !redisSettingName.MatchString(name), strings.HasPrefix(name, sentinelPrefix) && o.System != redisSentinel:
			return nil, fmt.Errorf("%.60q is not a setting of %s, whose names are like appendfsync", name, o.System)
		case strings.ContainsAny(value, "\r\n\x00"):
			return nil, fmt.Errorf("the value of %s must be one line", name)
		}
		r.settings[name] = value
	}
	return r, nil
}

func (r *redis) plan(run *footprint) (*plan, error) {
	program, err := findProgram("redis-server", "REDIS_HOME", "install Redis 7 or later (on Debian: apt-get install redis-server)")
	if err != nil {
		return nil, err
	}
	banner, err := exec.Command(program, "--version").Output()
	if err != nil {
		return nil, fmt.Errorf("running %s: %w", program, err)
	}
	p := &plan{software: "Redis", settings: r.settings, readyTimeout: 2 * time.Minute}
	if match := redisVersion.FindSubmatch(banner); match != nil {
		p.version = string(match[1])
	}
	// A node's second address is its sentinel's, or that of the cluster's bus.
	addresses, err := run.freeAddresses(2 * r.shards * r.copies)
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(addresses, 2) {
		id := strconv.Itoa(len(p.nodes) + 1)
		n := &member{
			name: id, label: "node " + id, address: pair[0], dir: filepath.Join(run.dataDir, "node-"+id),
			command: []string{program, "redis.conf"}, ready: answersPing(pair[0]), files: map[string]string{},
		}
		config := r.config(pair[0], false)
		switch r.system {
		case redisSentinel:
			if len(p.nodes) > 0 {
				config += fmt.Sprintf("replicaof %s %s\n", loopback, portOf(addresses[0]))
			}
			monitor := fmt.Sprintf("sentinel monitor %s %s %s %d\n", redisService, loopback, portOf(addresses[0]), r.copies/2+1)
			n.files[filepath.Join(n.dir, "sentinel.conf")] = monitor + r.config(pair[1], true)
			n.otherAddresses, n.command, n.ready = pair[1:], []string{"sh", "-c", sentinelBeside, program}, both(n.ready, hastensSentinel(pair[1]))
		case redisCluster:
			n.otherAddresses = pair[1:]
			config += fmt.Sprintf("cluster-enabled yes\ncluster-port %s\n", portOf(pair[1]))
		}
		n.files[filepath.Join(n.dir, "redis.conf")] = config
		p.nodes = append(p.nodes, n)
	}
	return p, nil
}

// config is that of a server, or of a sentinel. A value is written as it is, since some are several words.
func (r *redis) config(address string, ofSentinel bool) string {
	text := fmt.Sprintf("bind %s\nport %s\n", loopback, portOf(address))
	for _, name := range slices.Sorted(maps.Keys(r.settings)) {
		value := cmp.Or(r.settings[name], `""`)
		if option, isSentinels := strings.CutPrefix(name, sentinelPrefix); isSentinels && ofSentinel {
			text += fmt.Sprintf("sentinel %s %s %s\n", option, redisService, value)
		} else if !isSentinels && !ofSentinel {
			text += name + " " + value + "\n"
		}
	}
	return text
}

func (r *redis) url(c *Cluster) string {
	switch r.system {
	case redisSentinel:
		var sentinels []string
		for _, n := range c.plan.nodes {
			sentinels = append(sentinels, n.otherAddresses[0])
		}
		return "redis+sentinel://" + strings.Join(sentinels, ",") + "/" + redisService
	case redisCluster:
		return "redis+cluster://" + strings.Join(c.Addresses(), ",")
	default:
		return "redis://" + c.Addresses()[0]
	}
}
