package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers"
	"github.com/brokerlab/brokerlab/internal/runfolder"
)

const (
	nodes = 3
	topic = "soak"
	// patience is how long anything may take before the cluster counts as stuck.
	patience = time.Minute
)

// cluster is three processes with one topic, written with acks=all to at least two replicas.
type cluster struct {
	*testbed.Cluster
	workspace
	partitions int
	driver     client.Driver
	observer   *kgo.Client
}

// withCluster ends use's context if a node exits unasked. After a failure, the nodes' data stays.
func withCluster(ctx context.Context, w workspace, partitions int, use func(context.Context, *cluster) error) (err error) {
	c := &cluster{workspace: w, partitions: partitions}
	c.Cluster, err = testbed.Launch(ctx, testbed.Options{
		System: "reference", Nodes: nodes, Binary: w.binary, Dir: w.dir, LogDir: c.logDir(),
		Settings: map[string]string{"leader.imbalance.check.interval.seconds": "1"},
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case crash := <-c.Crashed():
			cancel(crash)
		case <-ctx.Done():
		}
	}()
	err = c.connectAnd(ctx, use)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		err = errors.Join(err, c.keepData(ctx))
	}
	return errors.Join(err, c.Close())
}

func (c *cluster) connectAnd(ctx context.Context, use func(context.Context, *cluster) error) (err error) {
	if c.observer, err = kgo.NewClient(kgo.SeedBrokers(c.Addresses()...), kgo.DisableClientMetrics()); err != nil {
		return err
	}
	defer c.observer.Close()
	if c.driver, err = drivers.Open(ctx, c.URL()); err != nil {
		return err
	}
	defer c.driver.Close()
	_, err = c.driver.Provision(ctx, client.Spec{
		Pattern: client.PatternLog, Destinations: []string{topic}, Partitions: c.partitions, Replicas: nodes,
		// Small segments put rolls among the kills.
		Settings: map[string]string{"min.insync.replicas": "2", "segment.bytes": "1048576"},
		Acks:     client.AcksAll, Idempotence: true, Compression: client.NoCompression, Partitioner: client.RoundRobin,
		BatchBytes: 64 << 10, FetchBytes: 1 << 20,
	})
	if err != nil {
		return err
	}
	return use(ctx, c)
}

func (c *cluster) logDir() string { return filepath.Join(c.dir, runfolder.Logs) }

// nodeDirs returns the nodes' data folders.
func (c *cluster) nodeDirs() ([]string, error) {
	dirs, err := globIn(c.dir, "data-*/node-*")
	if err == nil && len(dirs) != nodes {
		err = fmt.Errorf("%s holds the data of %d nodes, not %d", c.dir, len(dirs), nodes)
	}
	return dirs, err
}

// keepData moves the nodes' folders from where Close would delete them.
func (c *cluster) keepData(ctx context.Context) error {
	if err := c.killAll(ctx); err != nil {
		return err
	}
	dirs, err := c.nodeDirs()
	for _, dir := range dirs {
		err = errors.Join(err, os.Rename(dir, filepath.Join(c.dir, filepath.Base(dir))))
	}
	return err
}

func (c *cluster) killAll(ctx context.Context) error { return c.onEveryNode(ctx, c.Kill) }

// startAll starts together the nodes that are down, since none serves without a majority.
func (c *cluster) startAll(ctx context.Context) error { return c.onEveryNode(ctx, c.Start) }

func (c *cluster) onEveryNode(ctx context.Context, act func(context.Context, string) error) error {
	var acting errgroup.Group
	for _, node := range c.Nodes() {
		acting.Go(func() error { return act(ctx, node) })
	}
	return acting.Wait()
}
