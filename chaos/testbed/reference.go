package testbed

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/broker"
	"github.com/brokerlab/brokerlab/internal/host"
	"github.com/brokerlab/brokerlab/internal/target"
)

// reference is brokerlab's own broker, with a process for each node.
type reference struct {
	binary   string
	nodes    int
	settings map[string]string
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
	return &reference{binary: o.Binary, nodes: max(1, o.Nodes), settings: settings}, nil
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
	var peers []string
	for i, address := range addresses[r.nodes:] {
		peers = append(peers, fmt.Sprintf("%d=%s", i+1, address))
	}
	p := &plan{software: "brokerlab reference broker", version: host.Version(), settings: r.settings, readyTimeout: time.Minute}
	for i, address := range addresses[:r.nodes] {
		id := strconv.Itoa(i + 1)
		dir := filepath.Join(dataDir, "node-"+id)
		command := []string{r.binary, "serve", "--listen", address, "--data-dir", dir}
		if r.nodes > 1 {
			command = append(command, "--node-id", id, "--peers", strings.Join(peers, ","))
		}
		for _, name := range slices.Sorted(maps.Keys(r.settings)) {
			command = append(command, "--set="+name+"="+r.settings[name])
		}
		p.nodes = append(p.nodes, &member{
			name: id, label: "node " + id, address: address, dir: dir, command: command, ready: seesBrokers(address, 1),
		})
	}
	return p, nil
}
