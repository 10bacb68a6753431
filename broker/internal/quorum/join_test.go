package quorum

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func (c *testCluster) expectRefusal(id int32, want string) {
	c.t.Helper()
	if err := c.outcome(id); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		c.t.Errorf("opening node %d: %v; want one line with %q", id, err, want)
	}
	c.kill(id)
	if open := c.disks[id].OpenFiles(); open != 0 {
		c.t.Errorf("%d files stayed open", open)
	}
}

// expectWaiting gives up on a node that is still opening after a long time.
func (c *testCluster) expectWaiting(id int32, want string) {
	c.t.Helper()
	time.Sleep(4 * complaintInterval)
	c.nodes[id].cancel()
	if err := c.outcome(id); !errors.Is(err, context.Canceled) || c.logged(want) == 0 {
		c.t.Errorf("opening node %d: %v; %q was logged %d times", id, err, want, c.logged(want))
	}
	c.expectRefusal(id, want)
}

func TestTheFirstStartNeedsEveryNode(t *testing.T) {
	simulate(t, 3, func(_ *testing.T, c *testCluster) {
		c.launch(1, 2)
		c.expectWaiting(1, "takes every node; no answer from the nodes [3]")
		c.start(1, 3)
		c.awaitOpen(2)
		c.commit(2, 1)
	})
}

func TestEveryNodeIsWipedInTurn(t *testing.T) {
	for _, snapshotEvery := range []int{0, 3} {
		simulate(t, 3, func(t *testing.T, c *testCluster) {
			c.snapshotEvery = snapshotEvery
			c.start(c.ids...)
			clusterID := c.quorum(1).ClusterID()
			for i, id := range slices.Repeat(c.ids, 2) {
				c.commit(id, 10)
				former := c.quorum(id).store.identity.RaftID
				c.wipe(id)
				c.start(id)
				if q := c.quorum(id); viewCounter(q) != int64(i+1)*10 || q.ClusterID() != clusterID || q.store.identity.RaftID == former {
					t.Fatalf("node %d came back counting %d, as %+v", id, viewCounter(q), q.store.identity)
				}
			}
			c.cutPower(nil, c.ids...)
			c.start(2, 3)
			c.expectEverywhere(60)
		})
	}
}

func TestAWipedNodeDoesNotHelpAStaleOneToLead(t *testing.T) {
	simulate(t, 3, func(_ *testing.T, c *testCluster) {
		c.start(c.ids...)
		c.kill(3)
		c.commit(1, 5)
		c.kill(1)
		c.wipe(2)
		c.launch(2, 3)
		c.expectWaiting(3, "a leader, which takes a majority")
		c.start(1, 3)
		c.awaitOpen(2)
		c.expectEverywhere(5)
	})
}

func TestANodeLagsThroughAReplacement(t *testing.T) {
	simulate(t, 5, func(t *testing.T, c *testCluster) {
		c.start(c.ids...)
		c.kill(5)
		c.wipe(1)
		c.start(1)
		// Node 5 has to follow a leader that it has never heard of.
		c.quorum(1).calls <- func(l *loop) { l.raft.TransferLeader(l.self.RaftID) }
		time.Sleep(time.Second)
		if leader := c.leader(); leader != 1 {
			t.Fatalf("node %d leads", leader)
		}
		c.start(5)
		c.commit(5, 1)
	})
}

func TestAFolderFromAnotherClusterIsRefused(t *testing.T) {
	for _, id := range []int32{1, 3} {
		simulate(t, 3, func(t *testing.T, c *testCluster) {
			c.start(c.ids...)
			c.commit(1, 9)
			c.kill(c.ids...)
			stray := c.disks[id]
			c = newCluster(t, 3)
			c.start(c.ids...)
			c.kill(id)
			c.commit(2, 1)
			elections := c.logged(newLeader)
			c.disks[id] = stray
			c.launch(id)
			c.expectRefusal(id, "the peers are cluster "+c.quorum(2).ClusterID())
			c.expectEverywhere(1)
			if c.logged(newLeader) != elections {
				t.Error("the stray node caused an election")
			}

			// One against one shows nothing, and a new node sides with neither.
			healthy := c.others(id)
			c.kill(healthy[0])
			c.wipe(healthy[1])
			c.launch(c.ids...)
			c.expectWaiting(id, "is of another cluster")
			c.expectWaiting(healthy[1], "admission as a voter")
		})
	}
}

func TestAnOldCopyIsRefused(t *testing.T) {
	simulate(t, 3, func(_ *testing.T, c *testCluster) {
		c.start(c.ids...)
		id := c.others(c.leader())[0]
		old := c.disks[id].PowerCut(nil)
		c.commit(id, 3)
		c.kill(id)
		c.disks[id] = old
		c.launch(id)
		c.expectRefusal(id, errLostEntries.Error())

		c.disks[id] = vfs.NewMem()
		c.start(id)
		c.kill(id)
		current := c.disks[id]
		c.disks[id] = old
		c.launch(id)
		c.expectRefusal(id, errReplaced.Error())

		c.disks[id] = current
		c.start(id)
		c.expectEverywhere(3)
	})
}

func TestOtherNodesAreRefused(t *testing.T) {
	simulate(t, 3, func(_ *testing.T, c *testCluster) {
		c.start(c.ids...)
		c.kill(3)
		for _, peers := range [][]int32{{3}, {1, 3}, {1, 2, 3, 4}} {
			c.launchAmong(3, peers)
			c.expectRefusal(3, "formed with the nodes [1 2 3]")
		}
		for _, id := range []int32{3, 4} {
			c.disks[id] = vfs.NewMem()
			c.launchAmong(id, []int32{1, 2, 3, 4})
			c.expectRefusal(id, "formed with the nodes [1 2 3], and this node was started with [1 2 3 4]")
		}

		c.launchAmong(3, []int32{3})
		c.awaitOpen(3)
		c.kill(3)
		c.launch(3)
		c.expectRefusal(3, "formed with the nodes [3]")

		c.disks[3] = c.disks[2].PowerCut(nil)
		c.launch(3)
		c.expectRefusal(3, "belongs to node 2")
		c.commit(1, 1)
	})
}

func TestADamagedLogIsRefused(t *testing.T) {
	simulate(t, 3, func(t *testing.T, c *testCluster) {
		c.start(c.ids...)
		c.commit(2, 5)
		c.kill(2)
		data, err := vfs.ReadFile(c.disks[2], logName)
		if err != nil {
			t.Fatal(err)
		}
		data[len(data)/2] ^= 1
		if err := vfs.Replace(c.disks[2], logName, data); err != nil {
			t.Fatal(err)
		}
		c.launch(2)
		c.expectRefusal(2, "log is damaged at byte")
	})
}
