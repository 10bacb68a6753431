// Package testbed launches brokers on loopback ports, as processes, in containers
// or inside this process. It controls them, and leaves nothing behind but their logs.
package testbed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/chaos/testbed/internal/links"
	"github.com/brokerlab/brokerlab/client"
)

// stopGrace is how long a node has to end by itself before it is killed.
const stopGrace = 30 * time.Second

// Options say what to launch.
type Options struct {
	// System is a name such as "reference", "kafka" or "redis-sentinel". With File it is empty.
	System string
	// File is the path of a target file.
	File string
	// Runtime is ProcessRuntime or ContainerRuntime. If it is empty, nodes are
	// processes, unless the target file names an image.
	Runtime string
	// Image replaces the system's own image, in containers.
	Image string
	// Nodes of zero means one, or as many as the target file says.
	Nodes int
	// Settings are the broker's own.
	Settings map[string]string
	// Durability chooses those of the server's settings that a level needs, and Settings leaves open.
	Durability client.Durability
	// QuickStart gives up a JVM's peak speed for a faster start, where nothing is measured.
	QuickStart bool
	// Faults are those that the cluster must be able to take. Those of the network
	// and the protocol put a proxy, and its latency, on every link.
	Faults []chaos.Action
	// Binary is the brokerlab command, which serves the reference broker. Without
	// it the nodes run inside this process, where they take fewer kinds of fault.
	Binary string
	// Dir gets a folder for the nodes' data, which Close deletes.
	Dir string
	// LogDir gets a log for each node, which stays.
	LogDir string
}

// Cluster is a launched system. Its methods may be called from any goroutine.
type Cluster struct {
	plan *plan
	*footprint
	// foreign is nil for a system that speaks Kafka's protocol.
	foreign foreign
	runner  runner
	logDir  string
	crashed chan error
	// links has no routes unless a fault needs them.
	links *links.Network

	// spawning is shared by the starts under way, which Close waits for.
	spawning sync.RWMutex
	closing  func() error

	mu      sync.Mutex
	running map[string]*process
	closed  bool
}

// Validate finds what is wrong with the options, or which of their faults this machine
// cannot give, and starts nothing.
func Validate(o Options) error {
	system, err := systemFor(o)
	if err != nil {
		return err
	}
	return checkFaults(system, o)
}

func checkFaults(s system, o Options) error {
	if err := checkRuntime(s, o); err != nil {
		return err
	}
	return errors.Join(checkPause(o), checkNetwork(s, o), checkDisk(s, o))
}

// Launch returns once every node serves. After an error nothing is left running.
func Launch(ctx context.Context, o Options) (*Cluster, error) {
	system, err := systemFor(o)
	if err != nil {
		return nil, err
	}
	if err := checkInProcess(system, o); err != nil {
		return nil, err
	}
	if err := checkFaults(system, o); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(o.LogDir, 0o777); err != nil {
		return nil, fmt.Errorf("making the folder for logs: %w", err)
	}
	run, err := newFootprint(ctx, o.Dir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		footprint: run, runner: runnerFor(system, o, run), logDir: o.LogDir,
		crashed: make(chan error, 1), running: map[string]*process{}, links: links.New(),
	}
	c.foreign, _ = system.(foreign)
	c.closing = sync.OnceValue(c.close)
	if c.plan, err = system.plan(run); err == nil {
		err = c.runner.prepare(ctx, c.plan)
	}
	if err == nil {
		err = errors.Join(c.wire(o), c.fitDisks(system, o))
	}
	if err == nil {
		err = c.launch(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) launch(ctx context.Context) error {
	for _, companion := range c.plan.companions {
		if err := c.prepareAndStart(ctx, companion); err != nil {
			return err
		}
	}
	// Nodes start together, since none serves without a quorum.
	starting, startCtx := errgroup.WithContext(ctx)
	for _, n := range c.plan.nodes {
		starting.Go(func() error { return c.prepareAndStart(startCtx, n) })
	}
	if err := starting.Wait(); err != nil {
		return err
	}
	return c.form(ctx)
}

// Addresses returns where clients reach each node, in the order of Nodes.
func (c *Cluster) Addresses() []string {
	var addresses []string
	for _, n := range c.plan.nodes {
		addresses = append(addresses, n.address)
	}
	return addresses
}

// Nodes returns the nodes' names, which are their broker ids.
func (c *Cluster) Nodes() []string {
	var names []string
	for _, n := range c.plan.nodes {
		names = append(names, n.name)
	}
	return names
}

// Software names what was launched, and its version if that is known.
func (c *Cluster) Software() (name, version string) { return c.plan.software, c.plan.version }

// Settings returns the settings that differ from the system's defaults: the
// user's, and those that the testbed chose.
func (c *Cluster) Settings() map[string]string { return c.plan.settings }

// Crashed delivers the first exit of a process that nobody asked for, and no fault of its disk explains.
func (c *Cluster) Crashed() <-chan error { return c.crashed }

// Start starts a stopped node on its old data and ports, and waits until it
// serves. A node that is running is left alone.
func (c *Cluster) Start(ctx context.Context, node string) error {
	n, err := c.node(node)
	if err != nil {
		return err
	}
	return n.disk.explainStart(c.start(ctx, n))
}

// Kill ends a node as kill -9 does, and waits until it is gone.
func (c *Cluster) Kill(ctx context.Context, node string) error { return c.end(ctx, node, 0) }

// Stop asks a node to shut down, and kills it if it takes too long.
func (c *Cluster) Stop(ctx context.Context, node string) error { return c.end(ctx, node, stopGrace) }

func (c *Cluster) end(ctx context.Context, node string, grace time.Duration) error {
	n, err := c.node(node)
	if err != nil {
		return err
	}
	// A start that is under way comes first.
	n.starting.Lock()
	p := c.processOf(n)
	n.starting.Unlock()
	if grace == 0 && n.disk.fuse != nil {
		n.disk.fuse.Doom()
	}
	if p != nil {
		err = p.end(ctx, grace)
	}
	return errors.Join(err, c.links.SetDown(node, true))
}

func (c *Cluster) node(name string) (*member, error) {
	i := slices.IndexFunc(c.plan.nodes, func(n *member) bool { return n.name == name })
	if i < 0 {
		return nil, fmt.Errorf("no node %q; the nodes are %s", name, strings.Join(c.Nodes(), ", "))
	}
	return c.plan.nodes[i], nil
}

// DataBytes returns the size of what the nodes keep on disk, and for Redis in memory too.
func (c *Cluster) DataBytes() (total int64) {
	if r, inMemory := c.foreign.(*redis); inMemory {
		total = r.memoryBytes(c)
	}
	// Files come and go during the walk, so errors are expected.
	_ = filepath.WalkDir(c.dataDir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				total += bytesOnDisk(info)
			}
		}
		return nil
	})
	return total
}

// Close kills every node and deletes the data, which nobody will read again.
func (c *Cluster) Close() error { return c.closing() }

func (c *Cluster) close() error {
	c.spawning.Lock()
	c.mu.Lock()
	running := c.running
	c.running, c.closed = nil, true
	c.mu.Unlock()
	c.spawning.Unlock()
	var ending errgroup.Group
	for _, p := range running {
		ending.Go(func() error { return p.end(context.Background(), 0) })
	}
	err := ending.Wait()
	c.unwire()
	c.closeDisks()
	return c.clear(errors.Join(err, c.runner.close()))
}
