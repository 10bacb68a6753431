package testbed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/client"
)

var (
	// natsSettings are those that a user may set, and whether each belongs to JetStream's block.
	natsSettings = map[string]bool{
		"sync_interval": true, "max_memory_store": true, "max_file_store": true, "max_buffered_msgs": true, "max_buffered_size": true,
		"max_payload": false, "max_pending": false, "write_deadline": false, "ping_interval": false, "ping_max": false,
	}
	natsValue = regexp.MustCompile(`^[0-9A-Za-z.]+$`)
)

// natsSystem is NATS with JetStream.
type natsSystem struct {
	nodes    int
	settings map[string]string
}

func newNATS(o Options) (system, error) {
	n := &natsSystem{nodes: max(1, o.Nodes), settings: map[string]string{}}
	if o.Durability == client.DurabilityDisk {
		n.settings["sync_interval"] = "always"
	}
	for _, key := range slices.Sorted(maps.Keys(o.Settings)) {
		if _, known := natsSettings[key]; !known {
			return nil, fmt.Errorf("a NATS that brokerlab launches takes no setting %.60q; it takes %s", key, strings.Join(slices.Sorted(maps.Keys(natsSettings)), ", "))
		} else if !natsValue.MatchString(o.Settings[key]) {
			return nil, fmt.Errorf("%s must be one word or amount, such as always, 10s or 8MB", key)
		}
		n.settings[key] = o.Settings[key]
	}
	return n, nil
}

func (n *natsSystem) plan(run *footprint) (*plan, error) {
	program, err := findProgram("nats-server", "NATS_HOME", "run go install github.com/nats-io/nats-server/v2@latest")
	if err != nil {
		return nil, err
	}
	printed, err := exec.Command(program, "--version").Output()
	if err != nil {
		return nil, fmt.Errorf("asking %s for its version: %w", program, err)
	}
	addresses, err := run.freeAddresses(3 * n.nodes)
	if err != nil {
		return nil, err
	}
	clients, monitors, routes := addresses[:n.nodes], addresses[n.nodes:2*n.nodes], addresses[2*n.nodes:]
	version := strings.TrimPrefix(strings.TrimSpace(string(printed)), "nats-server: v")
	p := &plan{software: "NATS", version: version, settings: n.settings, readyTimeout: 2 * time.Minute}
	for i := range n.nodes {
		id := strconv.Itoa(i + 1)
		dir := filepath.Join(run.dataDir, "node-"+id)
		config := fmt.Sprintf("server_name: %q\nlisten: %q\nhttp: %q\n%s", id, clients[i], monitors[i], n.config())
		if n.nodes > 1 {
			config += fmt.Sprintf("cluster {\nname: brokerlab\nlisten: %q\nroutes: [\"nats://%s\"]\n}\n", routes[i], strings.Join(routes, `", "nats://`))
		}
		p.nodes = append(p.nodes, &member{
			name: id, label: "node " + id, address: clients[i], otherAddresses: []string{monitors[i], routes[i]}, dir: dir,
			files:   map[string]string{filepath.Join(dir, "nats.conf"): config},
			command: []string{program, "--config", "nats.conf"},
			// JetStream's own health needs a majority, which the first of several restarts does not have.
			ready: both(listens(clients[i]), answersHTTP(monitors[i], "/healthz?js-enabled-only=true")),
		})
	}
	return p, nil
}

func (n *natsSystem) config() string {
	blocks := map[bool]string{}
	for _, key := range slices.Sorted(maps.Keys(n.settings)) {
		value := n.settings[key]
		// A size must stand bare, and a duration in quotes.
		if _, err := time.ParseDuration(value); err == nil {
			value = strconv.Quote(value)
		}
		blocks[natsSettings[key]] += key + ": " + value + "\n"
	}
	return blocks[false] + "jetstream {\nstore_dir: data\n" + blocks[true] + "}\n"
}

func (n *natsSystem) form(ctx context.Context, c *Cluster) error {
	for _, node := range c.plan.nodes {
		if err := c.await(ctx, node, answersHTTP(node.otherAddresses[0], "/healthz")); err != nil {
			return err
		}
	}
	if n.nodes == 1 {
		return nil
	}
	// Streams can be placed only on servers that the leader has heard from.
	return c.await(ctx, c.plan.nodes[0], func(ctx context.Context, _ dialer) error {
		for _, node := range c.plan.nodes {
			if state, err := askJetStream(ctx, c, node); err == nil && state.Meta.Leader == node.name {
				return state.Meta.complete(n.nodes)
			}
		}
		return errors.New("JetStream has no leader")
	})
}

func (*natsSystem) url(c *Cluster) string {
	var monitors []string
	for _, node := range c.plan.nodes {
		monitors = append(monitors, node.otherAddresses[0])
	}
	return "nats://" + strings.Join(c.Addresses(), ",") + "?monitor=" + strings.Join(monitors, ",")
}

func (*natsSystem) roles(c *Cluster, destination, subscription string) chaos.Roles {
	return natsRoles{c, destination, subscription}
}
