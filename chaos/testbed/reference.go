package testbed

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/broker"
	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/internal/host"
	"github.com/brokerlab/brokerlab/internal/target"
)

// reference is brokerlab's own broker, with a process for each node.
type reference struct {
	binary     string
	nodes      int
	proxied    bool
	journalled bool
	settings   map[string]string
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
	return &reference{binary: o.Binary, nodes: max(1, o.Nodes), proxied: o.proxied(), journalled: o.journalled(), settings: settings}, nil
}

func validateReference(settings map[string]string) error {
	return broker.Config{DataDir: "data", Settings: settings}.Validate()
}

func (r *reference) plan(dataDir string) (*plan, error) {
	if r.binary == "" {
		return nil, errors.New("launching the reference broker needs the path of the brokerlab command")
	}
	addresses, err := freeAddresses(2 * r.nodes)
	if err != nil {
		return nil, err
	}
	p := &plan{software: "brokerlab reference broker", version: host.Version(), settings: r.settings, readyTimeout: time.Minute}
	for i, address := range addresses[:r.nodes] {
		id := strconv.Itoa(i + 1)
		p.nodes = append(p.nodes, &member{
			name: id, label: "node " + id, address: address, otherAddresses: []string{addresses[r.nodes+i]},
			dir: filepath.Join(dataDir, "node-"+id), ready: seesBrokers(address, 1),
		})
	}
	for _, n := range p.nodes {
		if n.command, err = r.command(p, n); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// command gives each node its own addresses for the others, so that a proxy
// knows both ends of a link without a network namespace.
func (r *reference) command(p *plan, n *member) (command []string, err error) {
	command = []string{r.binary, "serve", "--data-dir", n.dir}
	if r.journalled {
		n.disk.journalDir = n.dir + "-journal"
		command = append(command, "--journal-dir", n.disk.journalDir)
	}
	if r.proxied {
		if n.bound, err = freeAddress(); err != nil {
			return nil, err
		}
		p.routes = append(p.routes, route(chaos.Clients, nil, n.address, n, n.bound))
		command = append(command, "--advertise", n.address)
	}
	command = append(command, "--listen", cmp.Or(n.bound, n.address))
	var peers []string
	for _, other := range p.nodes {
		address := other.otherAddresses[0]
		if r.proxied && other != n {
			if address, err = freeAddress(); err != nil {
				return nil, err
			}
			p.routes = append(p.routes, route(n.name, nil, address, other, other.otherAddresses[0]))
		}
		peers = append(peers, other.name+"="+address)
	}
	if r.nodes > 1 {
		command = append(command, "--node-id", n.name, "--peers", strings.Join(peers, ","))
	}
	for _, name := range slices.Sorted(maps.Keys(r.settings)) {
		command = append(command, "--set="+name+"="+r.settings[name])
	}
	return command, nil
}
