package sim

import (
	"strings"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func (c *cluster) wantExit(l *life, reason string) {
	c.t.Helper()
	select {
	case <-l.ended:
		if l.err == nil || !strings.Contains(l.err.Error(), reason) {
			c.t.Fatalf("node %d exited with %v, want %q", l.id, l.err, reason)
		}
	case <-time.After(patience):
		c.t.Fatalf("node %d goes on running", l.id)
	}
}

func TestAFailedMetadataDiskStopsTheNode(t *testing.T) {
	for _, failing := range []vfs.Op{vfs.OpWrite, vfs.OpSync} {
		t.Run(string(failing), func(t *testing.T) {
			script(t, nil, func(_ *testing.T, c *cluster) {
				c.write(1, acksAll, "a")
				l := c.failDisk(1, func(op vfs.Op, name string) bool { return op == failing && strings.HasPrefix(name, "metadata/") })
				node := c.client(2)
				defer node.close()
				_, _ = node.producerID() // any change to the metadata will do
				c.wantExit(l, "is failing")
				c.awaitLeader(2, 2, 3)
				c.write(2, acksAll, "b")
				c.start(1)
				c.wantEverywhere("a", "b")
			})
		})
	}
}

func TestAFolderFromElsewhereIsRefused(t *testing.T) {
	for reason, folder := range map[string]func(t *testing.T, c *cluster) *vfs.Mem{
		"belongs to node 2": func(_ *testing.T, c *cluster) *vfs.Mem { return c.copyDisk(2) },
		"belongs to cluster": func(t *testing.T, _ *cluster) *vfs.Mem {
			other := newCluster(t, new(journal), 3, nil)
			other.kill(other.ids...)
			return other.copyDisk(3)
		},
	} {
		t.Run(reason, func(t *testing.T) {
			script(t, nil, func(t *testing.T, c *cluster) {
				c.write(1, acksAll, "a")
				c.kill(3)
				startWith := func(disk *vfs.Mem, mayFail bool) *life {
					c.mu.Lock()
					defer c.mu.Unlock()
					c.disks[3] = disk
					l := c.begin(3)
					l.mayFail = mayFail
					return l
				}
				own := c.copyDisk(3)
				c.wantExit(startWith(folder(t, c), true), reason)
				c.awaitLeader(1, 1, 2)
				c.write(1, acksAll, "b")
				startWith(own, false)
				c.wantEverywhere("a", "b")
			})
		})
	}
}

func TestAControllerThatReturnsWithAnEmptyFolderIsNotWaitedFor(t *testing.T) {
	script(t, nil, func(t *testing.T, c *cluster) {
		settle()
		_, n := c.lifeOf(1)
		id, _ := n.Controller()
		// Its port is open again before the others find it closed.
		c.wipe(id)
		c.start(id)
		settle() // less than Raft's own timeout
		if _, n := c.lifeOf(id); n == nil {
			t.Errorf("node %d does not serve yet", id)
		}
	})
}
