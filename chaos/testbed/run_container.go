package testbed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/brokerlab/brokerlab/chaos/testbed/internal/containers"
	"github.com/brokerlab/brokerlab/chaos/testbed/internal/netns"
	"github.com/brokerlab/brokerlab/chaos/testbed/internal/watchdog"
)

// containerRunner gives each job a container, which has the run's data folder
// at its own path and this machine's loopback. So a launch description means
// what it does for a process, and no port is mapped that a restart could change.
type containerRunner struct {
	run      *footprint
	binary   string
	readOnly string
	engine   *containers.Engine
	watchdog *watchdog.Watchdog
	// networks has those of the members that are isolated.
	networks map[*member]containers.Network
}

func (r *containerRunner) prepare(ctx context.Context, p *plan) (err error) {
	r.readOnly = p.sourceDir
	if r.engine, err = containers.Connect(ctx, r.run.manifest.ID()); err != nil {
		return err
	}
	if err := r.run.manifest.AddEngine(r.engine.Address()); err != nil {
		return err
	}
	if r.watchdog, err = watchdog.Start(r.engine.Address(), r.engine.Label()); err != nil {
		return err
	}
	built := ""
	for _, m := range p.members() {
		if m.image != "" {
			err = r.engine.Fetch(ctx, m.image)
		} else if m.image = built; built == "" {
			built, err = r.buildReference()
			m.image = built
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *containerRunner) buildReference() (image string, err error) {
	if r.binary == "" {
		return "", errors.New("the reference broker in containers needs an image, or the path of the brokerlab command to make one of")
	}
	return r.engine.Build(r.binary)
}

// isolate starts a container that only sleeps. Its network outlasts the member's restarts, and has the proxies in it from the first.
func (r *containerRunner) isolate(m *member) (*netns.Namespace, error) {
	holder, err := r.engine.Start(containers.Spec{
		Name: "network-" + m.name, Image: m.image, Command: []string{"sleep", "2147483647"}, Network: containers.LoopbackOnly,
	})
	if err != nil {
		return nil, fmt.Errorf("making the network of %s: %w", m.label, err)
	}
	forget := r.watchdog.Watch(holder.PID)
	go func() {
		// Whatever ends it frees its id for a stranger. The wait ends with the engine at the latest.
		_, _ = holder.Wait(io.Discard)
		forget()
	}()
	r.networks[m] = holder.Network()
	return netns.Of(holder.PID)
}

func (r *containerRunner) close() error {
	r.watchdog.Close()
	if r.engine == nil {
		return nil
	}
	return r.engine.Close()
}

func (r *containerRunner) start(j job, log *os.File) (life, error) {
	network, isolated := r.networks[j.member]
	if !isolated {
		network = containers.MachineNetwork
	}
	c, err := r.engine.Start(containers.Spec{
		Name: strings.ReplaceAll(j.label, " ", "-"), Image: j.image, Command: j.command, Dir: j.dir, Env: j.env,
		Writable: r.run.dataDir, ReadOnly: r.readOnly, Network: network,
	})
	if err != nil && isolated {
		err = fmt.Errorf("%w; under faults of the network, its image must have a sleep command", err)
	}
	if err != nil {
		return nil, err
	}
	return &contained{Container: c, log: log, forget: r.watchdog.Watch(c.PID)}, nil
}

type contained struct {
	*containers.Container
	log    *os.File
	forget func()
}

func (c *contained) wait() (how string, succeeded bool) {
	status, err := c.Wait(c.log)
	c.forget()
	if err = errors.Join(err, c.log.Close(), c.Remove()); err != nil {
		return "its container was lost: " + err.Error(), false
	}
	return fmt.Sprintf("exit status %d", status), status == 0
}

// A signal fails for a container that has ended. Any other failure shows as one that does not end.
func (c *contained) kill() { _ = c.Signal("KILL") }

func (c *contained) terminate() {
	_ = c.Resume()
	_ = c.Signal("TERM")
}

func (c *contained) freeze() error { return c.Pause() }
func (c *contained) thaw() error   { return c.Resume() }
