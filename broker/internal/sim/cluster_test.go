package sim

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/node"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
	"github.com/brokerlab/brokerlab/broker/internal/simnet"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

const (
	clientPort = 9092
	peerPort   = 9093
	// patience is simulated time, and far more than any recovery takes.
	patience = time.Minute
)

// cluster is some machines, and all that can befall them. It lives in a synctest bubble.
type cluster struct {
	*journal
	t        *testing.T
	ids      []int32
	settings *settings.Node
	network  *simnet.Network
	starved  map[int32]*atomic.Int32
	running  sync.WaitGroup

	// mu is taken inside the nodes' own locks, so no node is called under it.
	mu    sync.Mutex
	luck  *rand.Rand
	disks map[int32]*vfs.Mem
	lives map[int32]*life // only those that have not ended
	cuts  map[[2]int32]int
	// wiped is the node, or 0, that has lost its folder and does not vote yet.
	wiped int32
	// watched has the topics under test, and partitions follows theirs in the order of creation.
	watched    []string
	partitions []*tracked
	// changed is closed at the next change to one of them.
	changed chan struct{}
}

// life is one run of a node's process.
type life struct {
	id     int32
	host   *simnet.Host
	disk   *vfs.Mem
	ctx    context.Context
	cancel context.CancelFunc
	ended  chan struct{}
	err    error // why it ended, once it has

	// Guarded by the cluster's mu.
	node    *node.Node // nil until it serves
	epoch   int64
	mayFail bool // it has been given a reason to stop by itself
}

func hostName(id int32) string { return fmt.Sprint("node", id) }

// newCluster returns once every node serves. A test that fails prints the journal.
func newCluster(t *testing.T, j *journal, nodes int, given map[string]string) *cluster {
	t.Helper()
	parsed, err := settings.Parse(given)
	if err != nil {
		t.Fatal(err)
	}
	c := &cluster{
		journal: j, t: t, settings: parsed, network: simnet.New(), luck: rand.New(rand.NewPCG(1, 1)), starved: map[int32]*atomic.Int32{},
		disks: map[int32]*vfs.Mem{}, lives: map[int32]*life{}, cuts: map[[2]int32]int{}, changed: make(chan struct{}), watched: []string{topic},
	}
	for i := range int32(nodes) {
		c.ids, c.disks[i+1], c.starved[i+1] = append(c.ids, i+1), vfs.NewMem(), new(atomic.Int32)
	}
	t.Cleanup(func() {
		c.kill(c.ids...)
		c.running.Wait()
		if t.Failed() {
			t.Logf("what happened:\n%s", j)
		}
	})
	c.start(c.ids...)
	c.awaitServing(c.ids...)
	return c
}

// start starts those that are down, and does not wait for them.
func (c *cluster) start(ids ...int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range ids {
		if c.lives[id] == nil {
			c.begin(id)
		}
	}
}

// begin needs mu.
func (c *cluster) begin(id int32) *life {
	c.notef("start %d", id)
	l := &life{id: id, host: c.network.Host(hostName(id)), disk: c.disks[id], ended: make(chan struct{})}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	c.lives[id] = l
	config := c.configOf(l)
	c.running.Go(func() {
		defer close(l.ended)
		l.err = c.live(l, config)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.lives[id] != l {
			return
		}
		if !l.mayFail && (l.ctx.Err() == nil || l.node != nil && l.err != nil) {
			c.t.Errorf("node %d failed for no reason: %v", id, l.err)
		}
		c.notef("node %d has exited: %v", id, l.err)
		c.end(l, true)
	})
	return l
}

func (c *cluster) configOf(l *life) node.Config {
	listen := func(port int) net.Listener {
		listener, err := l.host.Listen(fmt.Sprint(":", port))
		if err != nil {
			panic(err)
		}
		return listener
	}
	peers := map[int32]string{}
	for _, id := range c.ids {
		peers[id] = fmt.Sprint(hostName(id), ":", peerPort)
	}
	return node.Config{
		ID: l.id, Settings: c.settings, Logger: slog.New(nodeLog{c.journal, l}), FS: l.disk, Wall: time.Now, Descriptors: 1024,
		Listener: listen(clientPort), Peers: peers, PeerListener: listen(peerPort), Dial: c.dialFrom(l),
		Advertised: func(net.Addr) controller.Endpoint { return controller.Endpoint{Host: hostName(l.id), Port: clientPort} },
	}
}

func (c *cluster) live(l *life, config node.Config) error {
	n, err := node.Start(l.ctx, config)
	if err != nil {
		return err
	}
	n.Observe(func(state *controller.State) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if l.node == nil {
			l.node, l.epoch = n, state.Broker(l.id).Epoch
		}
		if c.wiped == l.id && c.lives[l.id] == l {
			c.wiped = 0
		}
		c.track(state)
	})
	select {
	case <-l.ctx.Done():
	case <-n.Done():
	}
	return n.Close()
}

// end cuts the life off from the network first, so that nothing that it writes
// too late for the copy of its disk can be acknowledged. It needs mu.
func (c *cluster) end(l *life, reset bool) {
	l.host.Crash(reset)
	c.disks[l.id] = l.disk.Kill()
	l.cancel()
	delete(c.lives, l.id)
}

func (c *cluster) kill(ids ...int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range ids {
		if l := c.lives[id]; l != nil {
			c.notef("kill %d", id)
			c.end(l, true)
		}
	}
}

// cutPower loses what the machine has not synced, or with luck only some of it.
func (c *cluster) cutPower(id int32, lucky bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notef("cut the power of %d", id)
	if l := c.lives[id]; l != nil {
		c.end(l, false)
	}
	var luck *rand.Rand
	if lucky {
		luck = c.luck
	}
	c.disks[id] = c.disks[id].PowerCut(luck)
	if c.settings.TopicDefaults.FlushMessages != 1 {
		c.noteLossy(id)
	}
}

// wipe kills the node and empties its folder.
func (c *cluster) wipe(id int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notef("wipe %d", id)
	if l := c.lives[id]; l != nil {
		c.end(l, true)
	}
	c.disks[id], c.wiped = vfs.NewMem(), id
	c.noteLossy(id)
}

// stop does what SIGTERM does, and returns the outcome of the hand-over.
func (c *cluster) stop(id int32) (err error) {
	l, n := c.lifeOf(id)
	if l == nil {
		return nil
	}
	c.notef("stop %d", id)
	if n != nil {
		ctx, cancel := context.WithTimeout(l.ctx, 3*time.Second)
		defer cancel()
		err = n.HandOver(ctx)
	}
	l.cancel()
	<-l.ended
	return err
}

// closeNode syncs the logs as stop does, and hands nothing over.
func (c *cluster) closeNode(id int32) {
	if l, _ := c.lifeOf(id); l != nil {
		c.notef("close %d", id)
		l.cancel()
		<-l.ended
	}
}

// lifeOf returns no life for a node that is down, and no node for one that does not serve yet.
func (c *cluster) lifeOf(id int32) (*life, *node.Node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.lives[id]; l != nil {
		return l, l.node
	}
	return nil, nil
}

// failDisk makes the operations fail that fails picks, for the rest of the node's life, which it returns.
func (c *cluster) failDisk(id int32, fails func(op vfs.Op, name string) bool) *life {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.lives[id]
	if l != nil {
		l.mayFail = true
		l.disk.Intercept(func(op vfs.Op, name string) error {
			if fails(op, name) {
				return fmt.Errorf("the disk of node %d is failing", id)
			}
			return nil
		})
	}
	return l
}

// cut blocks links, each in one direction. Cuts may overlap.
func (c *cluster) cut(links ...[2]int32) (heal func()) {
	change := func(verb string, by int) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.notef("%s %v", verb, links)
		for _, link := range links {
			c.cuts[link] += by
			c.network.Block(hostName(link[0]), hostName(link[1]), c.cuts[link] > 0)
		}
	}
	change("cut", 1)
	return func() { change("heal", -1) }
}

// around returns the links, both ways, between some nodes and the rest. Clients still reach them all.
func (c *cluster) around(ids ...int32) (links [][2]int32) {
	for _, id := range ids {
		for _, other := range c.others(ids...) {
			links = append(links, between(id, other)...)
		}
	}
	return links
}

func between(a, b int32) [][2]int32 { return [][2]int32{{a, b}, {b, a}} }

func (c *cluster) others(ids ...int32) []int32 {
	return slices.DeleteFunc(slices.Clone(c.ids), func(id int32) bool { return slices.Contains(ids, id) })
}

func (c *cluster) await(what string, holds func() bool) {
	c.t.Helper()
	for began := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > patience {
			c.mu.Lock()
			up := slices.Sorted(maps.Keys(c.lives))
			c.mu.Unlock()
			c.t.Fatalf("stuck: waited in vain for %s; the nodes %v are up", what, up)
		}
	}
}

func (c *cluster) awaitServing(ids ...int32) {
	c.t.Helper()
	for _, id := range ids {
		c.await(fmt.Sprintf("node %d to serve", id), func() bool {
			_, n := c.lifeOf(id)
			return n != nil
		})
	}
}
