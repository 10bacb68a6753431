package brokertest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// handOverTimeout bounds how long Stop waits for the other nodes, as it does for a broker.
const handOverTimeout = 10 * time.Second

// Kill ends a running node as kill -9 does. It hands nothing over and syncs
// nothing; its connections are reset and new ones refused, so the others replace
// it at once. Its disk keeps every write, as a page cache outlives a process.
func (c *Cluster) Kill(_ context.Context, node string) error {
	return c.withMember(node, func(m *member) error {
		if m.run.Load() == nil {
			return errDown(m)
		}
		c.logger.Info("brokertest: killing", "node", m.id)
		m.crash((*vfs.Mem).Kill)
		m.host.reset()
		return nil
	})
}

// PowerCut ends a node and discards every write that it had not synced. Until
// it starts again, peers and clients hear silence instead of a refusal, so it is
// replaced only after broker.session.timeout.ms. A node that is down already
// just loses its unsynced writes.
//
// As in Kafka, records are not synced as they arrive unless flush.messages or flush.ms says so.
func (c *Cluster) PowerCut(_ context.Context, node string) error {
	return c.withMember(node, func(m *member) error {
		c.logger.Info("brokertest: cutting the power", "node", m.id)
		m.crash(func(disk *vfs.Mem) *vfs.Mem { return disk.PowerCut(nil) })
		return nil
	})
}

// Stop ends a running node as SIGTERM does: it hands its partitions to other
// replicas and syncs its disk. If the hand-over fails, or outlasts ctx or ten
// seconds, the node logs that and stops all the same.
func (c *Cluster) Stop(ctx context.Context, node string) error {
	return c.withMember(node, func(m *member) error {
		r := m.run.Load()
		if r == nil {
			return errDown(m)
		}
		c.logger.Info("brokertest: stopping", "node", m.id)
		if r.serving() {
			ctx, cancel := c.bound(ctx, handOverTimeout)
			defer cancel()
			if err := r.node.HandOver(ctx); err != nil {
				c.logger.Warn("stopping without a hand-over", "node", m.id, "cause", err)
			}
		}
		m.run.Store(nil)
		if err := r.end(); err != nil {
			return fmt.Errorf("stopping node %d: %w", m.id, err)
		}
		return nil
	})
}

// Wipe gives a node an empty disk, killing it first if it runs. After
// [Cluster.Start] it rejoins and copies its partitions from their leaders.
//
// Only a majority with their disks intact can take a node back, so Wipe refuses
// to leave fewer. A cluster of one node simply begins afresh.
func (c *Cluster) Wipe(_ context.Context, node string) error {
	return c.withMember(node, func(m *member) error {
		c.wiping.Lock()
		defer c.wiping.Unlock()
		intact := 0
		for _, other := range c.members {
			if other != m && other.voter.Load() {
				intact++
			}
		}
		if len(c.members) > 1 && !c.isMajority(intact) {
			return fmt.Errorf("wiping node %d would leave %d of %d disks intact, and it takes a majority to let a node rejoin",
				m.id, intact, len(c.members))
		}
		c.logger.Info("brokertest: wiping the disk", "node", m.id)
		running := m.run.Load() != nil
		m.crash(emptyDisk)
		m.voter.Store(false)
		if running {
			m.host.reset()
		}
		return nil
	})
}

// Start starts a node that is down, at the same address and on what is left of
// its disk, and waits until it serves. It may still be catching up then; see [Cluster.Settle].
//
// A node serves only once it has reached a majority. If too many nodes are down
// for that, or cut links may prevent it, Start returns at once and the node
// keeps trying. So dead nodes can be started one after another, in any order:
// the call that completes the majority waits for the earlier ones too.
func (c *Cluster) Start(ctx context.Context, node string) error {
	m, err := c.member(node)
	if err != nil {
		return err
	}
	if err := c.boot(m); err != nil {
		return err
	}
	return c.awaitStarts(ctx)
}

// awaitStarts waits for every node that is sure to get through its start.
func (c *Cluster) awaitStarts(ctx context.Context) error {
	return c.await(ctx, "nodes to start", func(context.Context) error {
		for _, r := range c.running() {
			// A run that another call has ended meanwhile has not failed.
			if err := r.failure(); err != nil && slices.Contains(c.running(), r) {
				return finalError{err}
			}
			if !r.serving() && c.canStart(r) {
				return fmt.Errorf("node %d does not serve yet", r.id)
			}
		}
		return nil
	})
}

func (c *Cluster) withMember(node string, act func(*member) error) error {
	m, err := c.member(node)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return act(m)
}

func errDown(m *member) error { return fmt.Errorf("node %d is not running", m.id) }
