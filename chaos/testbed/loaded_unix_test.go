//go:build unix

package testbed_test

import (
	"bytes"
	"context"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers"
	"github.com/brokerlab/brokerlab/internal/testenv"
	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen"
)

const messageBytes = 1000

func launchThree(t *testing.T) *testbed.Cluster {
	t.Helper()
	return launch(t, testbed.Options{
		System: "reference", Nodes: 3, Binary: testenv.Binary(t),
		Settings: map[string]string{"leader.imbalance.check.interval.seconds": "1"},
	})
}

// loadedCluster is three nodes, with one topic on all of them, under a recorded load.
type loadedCluster struct {
	*testbed.Cluster
	t        *testing.T
	observer *kgo.Client
	load     *loadgen.Generator
	// promise is the driver's own.
	promise   history.Promise
	recording *history.Writer
	file      bytes.Buffer
	finished  bool
}

func launchLoaded(t *testing.T, acks client.Acks, partitions int) *loadedCluster {
	t.Helper()
	ctx := t.Context()
	c := &loadedCluster{Cluster: launchThree(t), t: t}
	driver, err := drivers.Open(ctx, c.URL())
	must(t, err)
	t.Cleanup(driver.Close)
	deployment, err := driver.Provision(ctx, client.Spec{
		Pattern: client.PatternLog, Destinations: []string{"t"}, Partitions: partitions, Replicas: 3,
		Settings: map[string]string{"segment.bytes": "4194304", "min.insync.replicas": "2"},
		Acks:     acks, Idempotence: acks == client.AcksAll, Compression: client.NoCompression, Partitioner: client.RoundRobin,
		BatchBytes: 64 << 10, FetchBytes: 1 << 20,
	})
	must(t, err)
	c.promise = deployment.Promise
	c.observer, err = kgo.NewClient(kgo.SeedBrokers(c.Addresses()...))
	must(t, err)
	t.Cleanup(c.observer.Close)

	c.recording, err = history.NewWriter(&c.file, history.Header{Subscriptions: 1})
	must(t, err)
	c.load, err = loadgen.Start(ctx, driver, loadgen.Workload{
		Topics: 1, Partitions: partitions, Producers: 2, Subscriptions: 1, Consumers: 1, Rate: 10_000, Delivery: history.AtLeastOnce,
		Duration: time.Hour, Drain: time.Minute, SizeBytes: messageBytes, BufferBytes: 256 << 10,
	}, c.recording, io.Discard)
	must(t, err)
	t.Cleanup(func() {
		if !c.finished {
			_, _ = c.load.Finish(ctx) // ctx has ended, so this only stops the load
		}
	})
	c.awaitAcks(1000)
	return c
}

func (c *loadedCluster) await(what string, reached func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); !reached(); time.Sleep(5 * time.Millisecond) {
		select {
		case crash := <-c.Crashed():
			c.t.Fatal(crash)
		default:
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (c *loadedCluster) awaitAcks(more int64) {
	c.t.Helper()
	goal := c.load.Progress().Acked + more
	c.await("acknowledgements", func() bool { return c.load.Progress().Acked >= goal })
}

type partitionState = kmsg.MetadataResponseTopicPartition

func inSync(p partitionState) bool   { return p.Leader > 0 && len(p.ISR) == 3 }
func balanced(p partitionState) bool { return inSync(p) && p.Leader == p.Replicas[0] }

// awaitPartitions returns them once every node says that all are as wanted.
func (c *loadedCluster) awaitPartitions(wanted func(partitionState) bool) (partitions []partitionState) {
	c.t.Helper()
	c.await("the partitions to recover", func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), 5*time.Second)
		defer cancel()
		for _, node := range c.observer.SeedBrokers() {
			reply, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, node)
			if err != nil || len(reply.Topics) != 1 {
				return false
			}
			partitions = reply.Topics[0].Partitions
			if slices.ContainsFunc(partitions, func(p partitionState) bool { return !wanted(p) }) {
				return false
			}
		}
		return true
	})
	return partitions
}

// judge ends the load, if it still runs, and checks its history against a promise.
func (c *loadedCluster) judge(promise history.Promise) *linearizability.Report {
	c.t.Helper()
	if !c.finished {
		c.finished = true
		c.load.Stop()
		measured, err := c.load.Finish(c.t.Context())
		must(c.t, err)
		must(c.t, c.recording.Close())
		for _, trouble := range measured.Troubles {
			c.t.Log(trouble)
		}
	}
	recorded, err := history.NewReader(bytes.NewReader(c.file.Bytes()), int64(c.file.Len()))
	must(c.t, err)
	recorded.Header.Promise = promise
	report, err := linearizability.Check(c.t.Context(), recorded, linearizability.Options{TempDir: c.t.TempDir()})
	must(c.t, err)
	return report
}

func (c *loadedCluster) wantKept(promise history.Promise) {
	c.t.Helper()
	report := c.judge(promise)
	if report.Verdict != linearizability.Pass {
		c.t.Errorf("got %s %q with %+v and %+v", report.Verdict, report.Reasons, report.Counts, report.Findings)
	}
}
