package brokertest

import (
	"fmt"
	"log/slog"
	"maps"
	"strconv"

	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

// maxNodes is the broker's own bound on the size of a cluster.
const maxNodes = 15

// Option changes a default of [New] or [Launch].
type Option func(*config)

// WithNodes sets the number of nodes, from 1 to 15. The default is 3, the
// fewest that can fail over: that takes a majority.
func WithNodes(n int) Option { return func(c *config) { c.nodes = n } }

// WithSettings gives every node broker settings under Kafka's names, such as
// num.partitions. A topic config, such as flush.messages, sets the default for
// all topics. An unknown name or a bad value is refused.
//
// These defaults differ from the broker's:
//
//	default.replication.factor    3, or the number of nodes if that is less
//	min.insync.replicas           2, or 1 with fewer than three nodes
//	auto.leader.rebalance.enable  false
//	broker.heartbeat.interval.ms  100
//	broker.session.timeout.ms     2000
//	replica.lag.time.max.ms       4000
func WithSettings(settings map[string]string) Option {
	return func(c *config) { maps.Copy(c.settings, settings) }
}

// WithLogger sends the nodes' logs, and a line for each fault, to logger as they happen.
func WithLogger(logger *slog.Logger) Option {
	return func(c *config) {
		if logger != nil {
			c.handlers = append(c.handlers, logger.Handler())
		}
	}
}

type config struct {
	nodes    int
	settings map[string]string
	handlers []slog.Handler
}

func configure(options []Option) config {
	c := config{nodes: 3, settings: map[string]string{}}
	for _, apply := range options {
		apply(&c)
	}
	return c
}

func (c config) resolve() (*settings.Node, error) {
	if c.nodes < 1 || c.nodes > maxNodes {
		return nil, fmt.Errorf("a cluster has 1 to %d nodes, not %d", maxNodes, c.nodes)
	}
	replicas := min(c.nodes, 3)
	all := map[string]string{
		"default.replication.factor": strconv.Itoa(replicas),
		"min.insync.replicas":        strconv.Itoa(max(replicas-1, 1)),
		// A leader stays where the test left it.
		"auto.leader.rebalance.enable": "false",
		// A kill is noticed at once, so these only have to outlast a busy machine's stalls.
		"broker.heartbeat.interval.ms": "100",
		"broker.session.timeout.ms":    "2000",
		"replica.lag.time.max.ms":      "4000",
	}
	maps.Copy(all, c.settings)
	return settings.Parse(all)
}
