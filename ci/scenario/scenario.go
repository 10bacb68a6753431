// Package scenario turns a scenario into one run: it launches the target, loads
// it, drains it, checks the history and saves the run folder.
package scenario

import (
	"context"
	"fmt"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/ci/scenario/internal/spec"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers"
	"github.com/brokerlab/brokerlab/internal/badinput"
	"github.com/brokerlab/brokerlab/internal/login"
	"github.com/brokerlab/brokerlab/loadgen"
)

// ErrBadInput is wrapped by errors that the user can fix in what they asked
// for. Any other error means that the run could not be made.
var ErrBadInput = badinput.Err

// Source is what a user gave for one run.
type Source struct {
	// Scenario is a built-in name, a scenario file or an OpenMessaging workload
	// file. Empty means "steady".
	Scenario string
	// Driver is an OpenMessaging driver file, or empty.
	Driver string
	// Overrides win over both files, and later ones over earlier ones.
	Overrides []Override
}

// Override sets one scenario key, such as "workload.rate".
type Override struct {
	// Flag is what an error blames.
	Flag, Key, Value string
}

// Scenario is a run that is ready to be made.
type Scenario struct {
	spec     spec.Scenario
	warnings []string
	// shard is nil unless the spec is one machine's share.
	shard *sharding
	// open is a seam for tests, whose drivers lie.
	open func(ctx context.Context, url string) (client.Driver, error)
	// schedule, if set, runs beside the load. Its context ends when the load has been read back.
	schedule func(context.Context, *loadgen.Generator)
}

// Load reads and checks a source, and starts nothing.
func Load(source Source) (*Scenario, error) {
	from := spec.Source{Scenario: source.Scenario, Driver: source.Driver}
	for _, o := range source.Overrides {
		from.Overrides = append(from.Overrides, spec.Override(o))
	}
	resolved, warnings, err := spec.Load(from)
	if err != nil {
		return nil, badinput.Mark(err)
	}
	access, err := resolved.Target.Login.Access()
	if err != nil {
		return nil, badinput.Mark(fmt.Errorf("target: %w", err))
	}
	s := &Scenario{spec: resolved, warnings: warnings, open: func(ctx context.Context, url string) (client.Driver, error) {
		driver, err := drivers.OpenWith(ctx, url, access)
		return driver, login.Explain(err)
	}}
	if s.launches() {
		if err := testbed.Validate(s.testbedOptions()); err != nil {
			return nil, badinput.Mark(fmt.Errorf("target: %w", err))
		}
	}
	w := resolved.Workload
	consumers := w.Consumers
	if w.Assignment == spec.Fixed {
		consumers = min(consumers, w.Partitions)
	}
	if roles := w.Topics * max(w.Producers, w.Subscriptions*consumers); roles > loadgen.MaxClients && w.Replays() {
		s.warnings = append(s.warnings, fmt.Sprintf(
			"A run has at most %d producer clients and as many consumer clients, so each client serves several of the %d topics.",
			loadgen.MaxClients, w.Topics))
	}
	return s, nil
}

// Warnings say what in the source is ignored or replaced.
func (s *Scenario) Warnings() []string { return s.warnings }

// YAML is the scenario with every default filled in. It loads as the same
// scenario or, for a shard, as the whole.
func (s *Scenario) YAML() []byte {
	if s.shard != nil {
		return s.shard.whole.YAML()
	}
	return s.spec.YAML()
}

func (s *Scenario) launches() bool { return s.spec.Target.URL == "" }

func (s *Scenario) testbedOptions() testbed.Options {
	t := s.spec.Target
	o := testbed.Options{System: t.System, File: t.File, Nodes: t.Nodes, Runtime: t.Runtime, Image: t.Image, Settings: brokerSettingsOf(s.spec)}
	o.Durability = client.Durability(s.spec.Workload.Durability)
	for _, f := range s.spec.Faults {
		o.Faults = append(o.Faults, f.Do)
	}
	return o
}

// Builtin is a scenario that ships with brokerlab.
type Builtin struct {
	Name, Summary string
	// Text is its file.
	Text []byte
}

// Builtins lists the built-in scenarios, the default first.
func Builtins() []Builtin {
	var all []Builtin
	for _, b := range spec.Builtins() {
		all = append(all, Builtin(b))
	}
	return all
}
