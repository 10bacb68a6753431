package testbed

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/broker"
	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/chaos/testbed/internal/containers"
	"github.com/brokerlab/brokerlab/internal/host"
	"github.com/brokerlab/brokerlab/internal/target"
)

// reference is brokerlab's own broker.
type reference struct {
	program, image string
	nodes          int
	proxied        bool
	journalled     bool
	settings       map[string]string
}

func newReference(o Options) (system, error) {
	if o.Nodes > target.MaxNodes {
		return nil, fmt.Errorf("cannot launch %d nodes; the limit is %d", o.Nodes, target.MaxNodes)
	}
	if err := validateReference(o.Settings); err != nil {
		return nil, err
	}
	settings := map[string]string{}
	for name, value := range shortTimers {
		if validateReference(map[string]string{name: value}) == nil {
			settings[name] = value
		}
	}
	maps.Copy(settings, o.Settings)
	r := &reference{program: o.Binary, image: o.Image, nodes: max(1, o.Nodes), proxied: o.proxied(), journalled: o.journalled(), settings: settings}
	if o.Runtime == ContainerRuntime {
		r.program = containers.Program
	}
	return r, nil
}

func validateReference(settings map[string]string) error {
	return broker.Config{DataDir: "data", Settings: settings}.Validate()
}

func (r *reference) plan(run *footprint) (*plan, error) {
	addresses, err := run.freeAddresses(2 * r.nodes)
	if err != nil {
		return nil, err
	}
	p := &plan{software: "brokerlab reference broker", version: cmp.Or(r.image, host.Version()), settings: r.settings, readyTimeout: time.Minute}
	for i, address := range addresses[:r.nodes] {
		id := strconv.Itoa(i + 1)
		p.nodes = append(p.nodes, &member{
			name: id, label: "node " + id, address: address, otherAddresses: []string{addresses[r.nodes+i]},
			dir: filepath.Join(run.dataDir, "node-"+id), image: r.image, ready: seesBrokers(address, 1),
		})
	}
	for i, n := range p.nodes {
		n.config = broker.Config{NodeID: i + 1, Peers: map[int]string{}, DataDir: n.dir, Settings: r.settings}
		if r.journalled {
			n.disk.journalDir = n.dir + "-journal"
			n.config.JournalDir = n.disk.journalDir
		}
		if err := r.connect(run, p, n); err != nil {
			return nil, err
		}
		n.command = serveCommand(r.program, n.config)
	}
	return p, nil
}

// connect gives each node its own addresses for the others, so that a proxy
// knows both ends of a link without a network namespace.
func (r *reference) connect(run *footprint, p *plan, n *member) (err error) {
	if r.proxied {
		if n.bound, err = run.freeAddress(); err != nil {
			return err
		}
		p.routes = append(p.routes, route(chaos.Clients, nil, n.address, n, n.bound))
		n.config.Advertise = n.address
	}
	n.config.Listen = cmp.Or(n.bound, n.address)
	if r.nodes == 1 {
		return nil
	}
	for i, other := range p.nodes {
		address := other.otherAddresses[0]
		if r.proxied && other != n {
			if address, err = run.freeAddress(); err != nil {
				return err
			}
			p.routes = append(p.routes, route(n.name, nil, address, other, other.otherAddresses[0]))
		}
		n.config.Peers[i+1] = address
	}
	return nil
}

func serveCommand(program string, c broker.Config) []string {
	command := []string{program, "serve", "--data-dir", c.DataDir, "--listen", c.Listen}
	if c.JournalDir != "" {
		command = append(command, "--journal-dir", c.JournalDir)
	}
	if c.Advertise != "" {
		command = append(command, "--advertise", c.Advertise)
	}
	var peers []string
	for _, id := range slices.Sorted(maps.Keys(c.Peers)) {
		peers = append(peers, fmt.Sprintf("%d=%s", id, c.Peers[id]))
	}
	if len(peers) > 0 {
		command = append(command, "--node-id", strconv.Itoa(c.NodeID), "--peers", strings.Join(peers, ","))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Settings)) {
		command = append(command, "--set="+name+"="+c.Settings[name])
	}
	return command
}
