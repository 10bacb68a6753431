package testbed

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/broker"
	"github.com/brokerlab/brokerlab/internal/host"
)

// reference is brokerlab's own broker.
type reference struct {
	binary   string
	settings map[string]string
}

func newReference(o Options) (system, error) {
	if o.Nodes > 1 {
		return nil, errors.New("the reference broker runs on one node")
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
	return &reference{binary: o.Binary, settings: settings}, nil
}

func validateReference(settings map[string]string) error {
	return broker.Config{DataDir: "data", Settings: settings}.Validate()
}

func (r *reference) plan(dataDir string) (*plan, error) {
	if r.binary == "" {
		return nil, errors.New("launching the reference broker needs the path of the brokerlab command")
	}
	addresses, err := freeAddresses(1)
	if err != nil {
		return nil, err
	}
	node := &member{
		name: "1", label: "node 1", address: addresses[0], dir: filepath.Join(dataDir, "node-1"),
		ready: seesBrokers(addresses[0], 1),
	}
	node.command = []string{r.binary, "serve", "--listen", node.address, "--data-dir", node.dir}
	for _, name := range slices.Sorted(maps.Keys(r.settings)) {
		node.command = append(node.command, "--set="+name+"="+r.settings[name])
	}
	return &plan{
		software: "brokerlab reference broker", version: host.Version(), settings: r.settings,
		nodes: []*member{node}, readyTimeout: time.Minute,
	}, nil
}
