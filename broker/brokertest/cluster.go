// Package brokertest gives a Go test a replicated cluster that speaks the Kafka
// protocol, and the means to break it. It needs no Docker, Java or files.
//
//	cluster := brokertest.New(t)
//	err := cluster.CreateTopic(ctx, "orders", 1, nil)
//	// Point any Kafka client at cluster.Addrs(), then:
//	leader, err := cluster.Leader(ctx, "orders", 0)
//	err = cluster.Kill(ctx, leader)
//
// The nodes are brokerlab's reference broker, running in the test's process.
// They listen on loopback TCP ports, so other processes can connect too. Their
// disks are in memory and know what has been synced, so a write that a real
// cluster would lose is lost here as well.
//
// A node is named by its broker id: "1", "2", "3". A method that waits gives up
// when its context ends, or after a minute, and says what it was waiting for. A
// fault that takes no time, such as [Cluster.Kill], ignores its context.
package brokertest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/settings"
)

var errClosed = errors.New("the cluster is closed")

// Cluster is a set of nodes on loopback. Its methods are safe for concurrent use.
type Cluster struct {
	settings *settings.Node
	logger   *slog.Logger
	network  *network
	members  []*member  // in order of id, from 1
	wiping   sync.Mutex // keeps two wipes from each counting on the other's disk

	// open ends when Close begins.
	open  context.Context
	close func() error
}

// New starts a cluster, of three nodes by default, and returns once all of them
// serve. It fails the test if it cannot. The cluster is closed when the test
// ends, and if the test has failed, the nodes' logs are added to its own.
func New(t testing.TB, options ...Option) *Cluster {
	t.Helper()
	logs := new(tail)
	config := configure(options)
	config.handlers = append(config.handlers, slog.NewTextHandler(logs, nil))
	t.Cleanup(func() {
		if text := logs.String(); t.Failed() && text != "" {
			t.Logf("brokertest: the cluster's log:\n%s", text)
		}
	})
	c, err := launch(t.Context(), config)
	if err != nil {
		t.Fatalf("brokertest: %v", err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Errorf("brokertest: %v", err)
		}
	})
	return c
}

// Launch is [New] for where there is no test at hand, as in TestMain or an
// example. The caller closes the cluster. Ctx bounds only the start.
func Launch(ctx context.Context, options ...Option) (*Cluster, error) {
	return launch(ctx, configure(options))
}

func launch(ctx context.Context, config config) (*Cluster, error) {
	resolved, err := config.resolve()
	if err != nil {
		return nil, err
	}
	open, end := context.WithCancelCause(context.Background())
	c := &Cluster{settings: resolved, logger: slog.New(slog.NewMultiHandler(config.handlers...)), network: newNetwork(), open: open}
	c.close = sync.OnceValue(func() error {
		end(errClosed)
		return c.dismantle()
	})
	if err := c.found(ctx, config.nodes); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) found(ctx context.Context, nodes int) error {
	for id := range int32(nodes) {
		m, err := newMember(id + 1)
		if err != nil {
			return err
		}
		c.members = append(c.members, m)
	}
	for _, m := range c.members {
		if err := c.boot(m); err != nil {
			return err
		}
	}
	if err := c.awaitStarts(ctx); err != nil {
		return err
	}
	// Until then the first node to serve would tell clients of too few brokers.
	return c.Settle(ctx)
}

// Close ends every node and frees the ports. It reports a node that failed by
// itself. [New] arranges the call; further calls return the same result.
func (c *Cluster) Close() error { return c.close() }

func (c *Cluster) dismantle() (err error) {
	// All fall silent first, so that no failover clutters the end of the log.
	for _, m := range c.members {
		if r := m.run.Load(); r != nil {
			r.host.freeze()
		}
	}
	for _, m := range c.members {
		err = errors.Join(err, m.retire())
	}
	return err
}

// Nodes returns the names of all nodes, running or not: "1", "2" and so on.
func (c *Cluster) Nodes() []string {
	names := make([]string, len(c.members))
	for i, m := range c.members {
		names[i] = nameOf(m.id)
	}
	return names
}

// Addrs returns each node's HOST:PORT, in the order of [Cluster.Nodes]. These
// are the bootstrap addresses for clients, and they never change.
func (c *Cluster) Addrs() []string {
	addrs := make([]string, len(c.members))
	for i, m := range c.members {
		addrs[i] = m.clientPort.address
	}
	return addrs
}

func (c *Cluster) member(name string) (*member, error) {
	if c.open.Err() != nil {
		return nil, errClosed
	}
	for _, m := range c.members {
		if nameOf(m.id) == name {
			return m, nil
		}
	}
	return nil, fmt.Errorf("there is no node %q; the nodes are %q", name, c.Nodes())
}
