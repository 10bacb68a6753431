package quorum

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/simnet"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

var seeds = flag.Int("quorum.seeds", 12, "how many random schedules to run")

// fuse cuts the power of some nodes just before the nth disk operation of the whole cluster.
type fuse struct {
	blown chan struct{}

	mu        sync.Mutex
	left      int
	hosts     map[int32]*simnet.Host
	disks     map[int32]*vfs.Mem
	survivors map[int32]*vfs.Mem
}

func newFuse(c *testCluster, n int, victims []int32) *fuse {
	f := &fuse{blown: make(chan struct{}), left: n, hosts: map[int32]*simnet.Host{}, disks: map[int32]*vfs.Mem{}, survivors: map[int32]*vfs.Mem{}}
	for _, id := range victims {
		f.hosts[id], f.disks[id] = c.net.Host(hostName(id)), c.disks[id]
	}
	luck := rand.New(rand.NewPCG(uint64(n), 0))
	for _, id := range c.ids {
		c.disks[id].Intercept(func(vfs.Op, string) error { return f.before(id, luck) })
	}
	return f
}

func (f *fuse) before(id int32, luck *rand.Rand) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.left--; f.left == 0 {
		for _, host := range f.hosts {
			host.Crash(false)
		}
		for victim, disk := range f.disks {
			f.survivors[victim] = disk.PowerCut(luck)
		}
		close(f.blown)
	}
	if f.survivors[id] != nil {
		return errors.New("the power is off")
	}
	return nil
}

// launchTheRest holds the fuse meanwhile, or the first node could blow it before the last one listens.
func (f *fuse) launchTheRest(c *testCluster) {
	f.mu.Lock()
	defer f.mu.Unlock()
	c.launch(slices.DeleteFunc(slices.Clone(c.ids), func(id int32) bool { return c.nodes[id] != nil })...)
}

// run opens the launched nodes and commits on each, and reports whether the fuse blew meanwhile.
func (f *fuse) run(c *testCluster, commits int) (blew bool) {
	for _, id := range c.ids {
		select {
		case <-c.nodes[id].opened:
		case <-f.blown:
			return true
		}
	}
	for _, id := range slices.Repeat(c.ids, commits) {
		if q := c.quorum(id); q == nil || c.increment(q, 5*time.Second) != nil {
			break
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	blew, f.left = f.left <= 0, -1
	return blew
}

func TestAPowerCutAtEveryDiskOperation(t *testing.T) {
	form := func(*testCluster) {}
	rejoin := func(c *testCluster) {
		c.start(c.ids...)
		c.commit(1, 6)
		c.wipe(3)
	}
	for _, test := range []struct {
		name    string
		size    int32
		prepare func(*testCluster)
		commits int
		victims []int32
		wiped   bool
	}{
		{"a lone node", 1, form, 9, []int32{1}, false},
		{"a new cluster", 3, form, 2, []int32{1, 2, 3}, false},
		{"a new cluster, whose founder is then wiped", 3, form, 0, []int32{1}, true},
		{"a new cluster, whose last node is then wiped", 3, form, 0, []int32{3}, true},
		{"a cluster that a node rejoins", 3, rejoin, 0, []int32{1, 2, 3}, false},
		{"a node that rejoins, and is wiped again", 3, rejoin, 0, []int32{3}, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			n := 0
			for blew := true; blew && !t.Failed(); {
				n++
				simulate(t, test.size, func(t *testing.T, c *testCluster) {
					c.snapshotEvery = 4
					test.prepare(c)
					f := newFuse(c, n, test.victims)
					f.launchTheRest(c)
					if blew = f.run(c, test.commits); !blew {
						return
					}
					c.kill(test.victims...)
					for _, id := range test.victims {
						if c.disks[id] = f.survivors[id]; test.wiped {
							c.disks[id] = vfs.NewMem()
						}
					}
					c.launch(test.victims...)
					c.awaitOpen(c.ids...)
					c.commit(1, 1)
					count := c.count(1)
					if acknowledged := int64(len(c.taken)); count != acknowledged && count != acknowledged+1 {
						t.Errorf("operation %d: %d commits were acknowledged and %d took effect", n, acknowledged, count)
					}
					c.expectEverywhere(count)
				})
			}
			if n < 20 {
				t.Errorf("ended after %d operations", n)
			}
		})
	}
}

func TestRandomSchedules(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			simulate(t, []int32{3, 3, 5}[seed%3], func(t *testing.T, c *testCluster) {
				s := schedule{testCluster: c, luck: rand.New(rand.NewPCG(seed, 0))}
				c.snapshotEvery = 2 + s.luck.IntN(20)
				c.delay(time.Duration(s.luck.IntN(5000)) * time.Microsecond)
				c.start(c.ids...)
				unknown := underLoad(c, func() {
					for range 25 {
						time.Sleep(time.Duration(s.luck.ExpFloat64() * float64(time.Millisecond<<s.luck.IntN(12))))
						s.disturb()
					}
					s.heal()
				})
				for _, id := range c.ids {
					c.commit(id, 1)
				}
				count, acknowledged := c.count(1), int64(len(c.taken))
				if count < acknowledged || count > acknowledged+unknown {
					t.Errorf("%d commits took effect, of %d acknowledged and %d unknown", count, acknowledged, unknown)
				}
				c.expectEverywhere(count)
			})
		})
	}
}

// underLoad commits and reads on every open node during the action, and counts the unknown outcomes.
func underLoad(c *testCluster, action func()) int64 {
	var unknown atomic.Int64
	var done atomic.Bool
	var clients sync.WaitGroup
	for _, id := range c.ids {
		clients.Go(func() {
			for ; !done.Load(); time.Sleep(100 * time.Millisecond) {
				if q := c.quorum(id); q != nil {
					if c.increment(q, 3*time.Second) != nil {
						unknown.Add(1)
					}
					_, _ = c.read(q, time.Second)
				}
			}
		})
	}
	func() {
		defer clients.Wait()
		defer done.Store(true)
		action()
	}()
	return unknown.Load()
}

type schedule struct {
	*testCluster
	luck  *rand.Rand
	wiped int32 // the node that has yet to rejoin: losing two folders at once is beyond the promise
}

func (s *schedule) disturb() {
	pick := func() int32 { return s.ids[s.luck.IntN(len(s.ids))] }
	id, other := pick(), pick()
	if s.quorum(s.wiped) != nil {
		s.wiped = 0
	}
	fault := s.luck.IntN(10)
	fmt.Fprintln(s, "fault", fault, "on", id, other)
	switch {
	case s.nodes[id] == nil:
		s.launch(id)
	case fault == 0:
		s.kill(id)
	case fault == 1:
		s.cutPower(s.luck, id)
	case fault == 2:
		s.cutPower(s.luck, slices.Sorted(maps.Keys(s.nodes))...)
		s.launch(s.ids...)
	case fault <= 4 && (s.wiped == 0 || s.wiped == id):
		s.wiped = id
		s.wipe(id)
		s.launch(id)
	case fault == 5:
		s.isolate(id, true)
	case fault == 6:
		s.net.Block(hostName(id), hostName(other), true)
	case fault == 7 && s.quorum(id) != nil:
		s.quorum(id).Gone(other)
		s.quorum(id).hint(func(l *loop) { _ = l.transfer() })
	default:
		s.isolate(id, false)
		s.isolate(other, false)
	}
}

func (s *schedule) heal() {
	for _, id := range s.ids {
		s.isolate(id, false)
		if s.nodes[id] == nil {
			s.launch(id)
		}
	}
	s.awaitOpen(s.ids...)
}
