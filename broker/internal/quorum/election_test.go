package quorum

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

const newLeader = "the quorum has a new leader"

// withoutATick fails the test if the action needs any of Raft's timers, in simulated time.
func withoutATick(t *testing.T, what string, action func()) {
	t.Helper()
	began := time.Now()
	action()
	if took := time.Since(began); took >= tickInterval {
		t.Errorf("%s waited for a timer: %v", what, took)
	}
}

func TestStartingNeedsNoTimer(t *testing.T) {
	for _, size := range []int32{1, 2, 3} {
		for _, delay := range []time.Duration{0, 300 * time.Microsecond} {
			simulate(t, size, func(t *testing.T, c *testCluster) {
				c.delay(delay)
				withoutATick(t, "forming", func() { c.start(c.ids...) })
				id := c.quorum(1).ClusterID()
				c.commit(1, 1)
				c.cutPower(nil, c.ids...)
				withoutATick(t, "restarting", func() { c.start(c.ids...) })
				for _, node := range c.ids {
					if q := c.quorum(node); q.ClusterID() != id || len(id) != 22 || viewCounter(q) != 1 {
						t.Errorf("node %d opened in cluster %q, not %q, counting %d", node, q.ClusterID(), id, viewCounter(q))
					}
				}
			})
		}
	}
}

func TestARestartedNodeIsBackWithoutATimer(t *testing.T) {
	simulate(t, 3, func(t *testing.T, c *testCluster) {
		c.start(c.ids...)
		for _, id := range c.ids {
			time.Sleep(time.Second)
			c.kill(id)
			withoutATick(t, fmt.Sprint("restarting node ", id), func() { c.start(id) })
		}
	})
}

func TestGoneElectsAtOnceInOneTerm(t *testing.T) {
	for _, first := range []int{0, 1} {
		for _, lagging := range []int{0, 1, -1} {
			for _, gap := range []time.Duration{0, 30 * time.Millisecond} {
				simulate(t, 3, func(t *testing.T, c *testCluster) {
					c.start(c.ids...)
					leader := c.leader()
					rest := c.others(leader)
					c.delay(time.Millisecond)
					if lagging >= 0 {
						c.net.Block(hostName(leader), hostName(rest[lagging]), true)
					}
					c.commit(leader, 1)
					c.kill(leader)
					time.Sleep(5 * time.Millisecond)
					synctest.Wait()
					elections := c.logged(newLeader)
					withoutATick(t, "the failover", func() {
						c.quorum(rest[first]).Gone(leader)
						time.Sleep(gap)
						c.quorum(rest[1-first]).Gone(leader)
						c.commit(rest[0], 1)
						c.expectEverywhere(2)
					})
					if news := c.logged(newLeader) - elections; news != 2 {
						t.Errorf("two nodes logged %d new leaders", news)
					}
				})
			}
		}
	}
}

func TestNothingShortOfSilenceUnseatsALeader(t *testing.T) {
	simulate(t, 3, func(t *testing.T, c *testCluster) {
		c.start(c.ids...)
		leader := c.leader()
		follower := c.others(leader)[0]
		time.Sleep(time.Second)
		term := func() uint64 {
			answer := make(chan uint64)
			c.quorum(leader).calls <- func(l *loop) { answer <- l.election.term }
			return <-answer
		}
		before := term()
		for range 20 {
			c.quorum(follower).Gone(leader)
			time.Sleep(70 * time.Millisecond)
		}
		c.isolate(follower, true)
		time.Sleep(10 * time.Second)
		c.isolate(follower, false)
		c.count(follower)
		c.disks[leader].Intercept(func(op vfs.Op, _ string) error {
			if op == vfs.OpSync {
				time.Sleep(700 * time.Millisecond)
			}
			return nil
		})
		c.commit(leader, 5)
		if after := term(); after != before {
			t.Errorf("the term went from %d to %d", before, after)
		}
	})
}

func TestACutOffLeaderDecidesNothing(t *testing.T) {
	simulate(t, 3, func(t *testing.T, c *testCluster) {
		c.start(c.ids...)
		leader := c.leader()
		c.isolate(leader, true)
		if _, err := c.read(c.quorum(leader), 100*time.Millisecond); !errors.Is(err, kerr.RequestTimedOut) {
			t.Errorf("a barrier returned %v", err)
		}
		if err := c.increment(c.quorum(leader), 3*time.Second); !errors.Is(err, kerr.RequestTimedOut) {
			t.Errorf("a commit returned %v", err)
		}
		if _, known := c.quorum(leader).Leader(); known {
			t.Error("it still knows a leader")
		}
		c.commit(c.others(leader)[0], 2)
		c.isolate(leader, false)
		c.expectEverywhere(2)
	})
}

func TestResignPicksTheMostCaughtUpVoter(t *testing.T) {
	for lagging := range 2 {
		simulate(t, 3, func(t *testing.T, c *testCluster) {
			c.start(c.ids...)
			leader := c.leader()
			rest := c.others(leader)
			c.isolate(rest[lagging], true)
			c.commit(leader, 1)
			withoutATick(t, "resigning", func() {
				if err := errors.Join(c.quorum(rest[0]).Resign(t.Context()), c.quorum(leader).Resign(t.Context())); err != nil {
					t.Fatal(err)
				}
			})
			if heir, _ := c.quorum(leader).Leader(); heir != rest[1-lagging] {
				t.Errorf("node %d leads, want %d", heir, rest[1-lagging])
			}
		})
	}
}

func TestResignWithNobodyToTakeOver(t *testing.T) {
	for _, size := range []int32{1, 3} {
		simulate(t, size, func(t *testing.T, c *testCluster) {
			c.start(c.ids...)
			leader := c.leader()
			c.kill(c.others(leader)...)
			synctest.Wait()
			if err := c.quorum(leader).Resign(t.Context()); (err == nil) != (size == 1) {
				t.Errorf("one node of %d: %v", size, err)
			}
		})
	}
}
