package quorum

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
	"github.com/brokerlab/brokerlab/broker/internal/simnet"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// forever is simulated time that only a stuck cluster uses up.
const forever = time.Minute

// testCluster runs nodes on simulated disks and links. The state that it
// replicates is a counter: each commit takes the next block of producer ids.
type testCluster struct {
	t             *testing.T
	net           *simnet.Network
	ids           []int32
	snapshotEvery int

	mu    sync.Mutex
	disks map[int32]*vfs.Mem
	nodes map[int32]*testNode
	taken map[int64]bool // the blocks of the commits that succeeded
	log   strings.Builder
}

// testNode is one life of a process.
type testNode struct {
	host    *simnet.Host
	network *peer.Network
	cancel  context.CancelFunc
	opened  chan struct{}
	quorum  *Quorum
	err     error
}

func simulate(t *testing.T, size int32, test func(t *testing.T, c *testCluster)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newCluster(t, size)) })
}

func newCluster(t *testing.T, size int32) *testCluster {
	c := &testCluster{t: t, net: simnet.New(), disks: map[int32]*vfs.Mem{}, nodes: map[int32]*testNode{}, taken: map[int64]bool{}}
	for id := range size {
		c.ids = append(c.ids, id+1)
		c.disks[id+1] = vfs.NewMem()
		c.net.Host(hostName(id + 1))
	}
	t.Cleanup(func() {
		for id := range c.nodes {
			c.kill(id)
		}
		if t.Failed() {
			t.Log(c.log.String())
		}
	})
	return c
}

func hostName(id int32) string { return fmt.Sprint("node", id) }

func (c *testCluster) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.log.Write(p)
}

func (c *testCluster) logged(text string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.Count(c.log.String(), text)
}

// launch begins to open nodes, and does not wait.
func (c *testCluster) launch(ids ...int32) {
	for _, id := range ids {
		c.launchAmong(id, c.ids)
	}
}

func (c *testCluster) launchAmong(id int32, peers []int32) {
	addresses := map[int32]string{}
	for _, other := range peers {
		addresses[other] = hostName(other) + ":1"
	}
	n := &testNode{host: c.net.Host(hostName(id)), opened: make(chan struct{})}
	listener, err := n.host.Listen(addresses[id])
	if err != nil {
		c.t.Fatal(err)
	}
	logger := slog.New(slog.NewTextHandler(c, nil)).With("node", id)
	n.network = peer.Start(peer.Config{Self: id, Addresses: addresses, Listener: listener, Dial: n.host.Dial, Logger: logger})
	config := Config{FS: c.disks[id], Dir: ".", Network: n.network, Logger: logger, SnapshotEvery: c.snapshotEvery}
	var ctx context.Context
	ctx, n.cancel = context.WithCancel(context.Background())
	go func() {
		defer close(n.opened)
		n.quorum, n.err = Open(ctx, config)
	}()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes[id] = n
}

// outcome waits for a launched node's Open.
func (c *testCluster) outcome(id int32) error {
	c.t.Helper()
	select {
	case <-c.nodes[id].opened:
	case <-time.After(forever):
		c.t.Fatalf("node %d is still opening", id)
	}
	return c.nodes[id].err
}

func (c *testCluster) awaitOpen(ids ...int32) {
	c.t.Helper()
	for _, id := range ids {
		if err := c.outcome(id); err != nil {
			c.t.Fatalf("opening node %d: %v", id, err)
		}
	}
}

func (c *testCluster) start(ids ...int32) {
	c.t.Helper()
	c.launch(ids...)
	c.awaitOpen(ids...)
}

// quorum returns nil unless the node is open.
func (c *testCluster) quorum(id int32) *Quorum {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n := c.nodes[id]; n != nil {
		select {
		case <-n.opened:
			return n.quorum
		default:
		}
	}
	return nil
}

func (c *testCluster) kill(ids ...int32) {
	for _, id := range ids {
		c.mu.Lock()
		n := c.nodes[id]
		delete(c.nodes, id)
		c.mu.Unlock()
		n.host.Crash(true)
		n.cancel()
		if <-n.opened; n.quorum != nil {
			if err := n.quorum.Close(); err != nil {
				c.t.Error(err)
			}
		}
		if err := n.network.Close(); err != nil {
			c.t.Error(err)
		}
	}
}

func (c *testCluster) cutPower(luck *rand.Rand, ids ...int32) {
	for _, id := range ids {
		c.nodes[id].host.Crash(false)
	}
	for _, id := range ids {
		c.disks[id] = c.disks[id].PowerCut(luck)
	}
	c.kill(ids...)
}

func (c *testCluster) wipe(id int32) {
	c.kill(id)
	c.disks[id] = vfs.NewMem()
}

func (c *testCluster) others(id int32) []int32 {
	return slices.DeleteFunc(slices.Clone(c.ids), func(other int32) bool { return other == id })
}

func (c *testCluster) isolate(id int32, isolated bool) {
	for _, other := range c.others(id) {
		c.net.Block(hostName(id), hostName(other), isolated)
		c.net.Block(hostName(other), hostName(id), isolated)
	}
}

func (c *testCluster) delay(d time.Duration) {
	for _, from := range c.ids {
		for _, to := range c.ids {
			c.net.SetDelay(hostName(from), hostName(to), d)
		}
	}
}

// leader returns who leads according to node 1, once that has passed a barrier.
func (c *testCluster) leader() int32 {
	c.t.Helper()
	c.count(1)
	leader, known := c.quorum(1).Leader()
	if !known {
		c.t.Fatal("node 1 knows no leader")
	}
	return leader
}

func counter(s *controller.State) int64 {
	_, next := s.DecideProducerIDs()
	_, first := controller.NewState().DecideProducerIDs()
	return next.End/first.End - 1
}

// increment fails the test if two commits that succeed get the same block.
func (c *testCluster) increment(q *Quorum, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var block int64
	err := q.Commit(ctx, func(s *controller.State) []controller.Record {
		block = counter(s)
		records, _ := s.DecideProducerIDs()
		return records
	})
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.taken[block] {
			c.t.Errorf("block %d was handed out twice", block)
		}
		c.taken[block] = true
	}
	return err
}

func (c *testCluster) commit(id int32, times int) {
	c.t.Helper()
	for range times {
		if err := c.increment(c.quorum(id), forever); err != nil {
			c.t.Fatalf("committing on node %d: %v", id, err)
		}
	}
}

// read fails the test if a barrier shows less than had been committed before it.
func (c *testCluster) read(q *Quorum, patience time.Duration) (count int64, err error) {
	var floor int64
	c.mu.Lock()
	for block := range c.taken {
		floor = max(floor, block+1)
	}
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	err = q.Commit(ctx, func(s *controller.State) []controller.Record {
		count = counter(s)
		return nil
	})
	if err == nil && count < floor {
		c.t.Errorf("read %d after %d had been committed", count, floor)
	}
	return count, err
}

func (c *testCluster) count(id int32) int64 {
	c.t.Helper()
	count, err := c.read(c.quorum(id), forever)
	if err != nil {
		c.t.Fatalf("reading on node %d: %v", id, err)
	}
	return count
}

func (c *testCluster) expectEverywhere(want int64) {
	c.t.Helper()
	for id := range c.nodes {
		if got := c.count(id); got != want {
			c.t.Errorf("node %d counts %d, want %d", id, got, want)
		}
	}
}

func viewCounter(q *Quorum) (count int64) {
	q.View(func(s *controller.State) { count = counter(s) })
	return count
}
