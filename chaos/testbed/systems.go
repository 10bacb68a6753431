package testbed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/chaos"
)

// systems check the options of what can be launched by name.
var systems = map[string]func(Options) (system, error){
	"http":      newBrokerless,
	"kafka":     newKafka,
	"nats":      newNATS,
	"rabbitmq":  newRabbitMQ,
	"reference": newReference,

	redisAlone: newRedis, redisSentinel: newRedis, redisCluster: newRedis,
}

// foreign is a system that does not speak Kafka's protocol.
type foreign interface {
	system
	// form runs once every node serves, and returns once they are one cluster.
	form(context.Context, *Cluster) error
	url(*Cluster) string
	roles(c *Cluster, destination, subscription string) chaos.Roles
}

func systemFor(o Options) (system, error) {
	check, known := systems[o.System]
	switch {
	case o.Nodes < 0:
		return nil, fmt.Errorf("cannot launch %d nodes", o.Nodes)
	case o.File != "":
		return newFromFile(o)
	case !known:
		return nil, fmt.Errorf("cannot launch %q; the systems are %s", o.System, strings.Join(slices.Sorted(maps.Keys(systems)), ", "))
	}
	s, err := check(o)
	if _, isForeign := s.(foreign); err != nil || !isForeign {
		return s, err
	}
	if fault := o.firstFault(chaos.ProtocolLayer); fault != "" {
		return nil, fmt.Errorf("%w: the fault %s needs Kafka's protocol, which %s does not speak", errors.ErrUnsupported, fault, o.System)
	}
	if o.Runtime == ContainerRuntime {
		return nil, fmt.Errorf("%w: %s is launched only as processes; start its containers yourself, and give its URL", errors.ErrUnsupported, o.System)
	}
	return s, nil
}

// findProgram looks under the folder that the variable home names, or else on the PATH.
func findProgram(program, home, howToGet string) (path string, err error) {
	name := program
	if dir := os.Getenv(home); dir != "" {
		name = filepath.Join(dir, "bin", program)
	}
	if path, err = exec.LookPath(name); err != nil {
		return "", fmt.Errorf(`cannot find %s: %s, or set %s to the folder that holds bin/%s, or in a brokerlab checkout run: eval "$(ci/peers/install)"`,
			name, howToGet, home, program)
	}
	return filepath.Abs(path)
}

func (c *Cluster) form(ctx context.Context) error {
	if c.foreign != nil {
		return c.foreign.form(ctx, c)
	}
	for _, n := range c.plan.nodes {
		if err := c.await(ctx, n, seesBrokers(n.address, len(c.plan.nodes))); err != nil {
			return err
		}
	}
	return nil
}

// URL is the cluster's address for a driver.
func (c *Cluster) URL() string {
	if c.foreign != nil {
		return c.foreign.url(c)
	}
	return "kafka://" + strings.Join(c.Addresses(), ",")
}

// Roles returns what the nodes are to the first partition of a destination, and
// to a consumer group or subscription.
func (c *Cluster) Roles(destination, subscription string) chaos.Roles {
	if c.foreign != nil {
		return c.foreign.roles(c, destination, subscription)
	}
	return &roles{c, destination, subscription}
}
