package sim

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func TestALeaderThatIsCutOffAcknowledgesNothingAndDropsItsTail(t *testing.T) {
	// With one replica enough, only the controller keeps the leader from going on alone.
	script(t, map[string]string{"min.insync.replicas": "1", "replica.lag.time.max.ms": "1000"}, func(t *testing.T, c *cluster) {
		c.write(1, acksAll, "before")
		heal := c.cut(c.around(1)...)
		c.write(1, 1, "loose")
		for range 10 {
			if _, err := c.try(1, acksAll, batchOf("doomed")); !errors.Is(err, kerr.RequestTimedOut) {
				t.Fatalf("the lone leader answered %v", err)
			}
		}
		c.awaitLeader(2, 2, 3)
		c.write(2, acksAll, "after")
		heal()
		c.wantEverywhere("before", "after")
		c.wantTaken(truncation, 1)
	})
}

func TestANodeBackFromAPowerCutWithLessDoesNotLead(t *testing.T) {
	for name, leave := range map[string]func(c *cluster){
		"over one that stopped cleanly": func(c *cluster) { _ = c.stop(2) },
		"over one that was killed":      func(c *cluster) { c.kill(2) },
	} {
		t.Run(name, func(t *testing.T) {
			scriptOn(t, 5, nil, func(_ *testing.T, c *cluster) {
				c.kill(3)
				c.awaitLeader(1, 1, 2)
				c.write(1, acksAll, "a", "b")
				leave(c)
				c.awaitLeader(1, 1)
				c.cutPower(1, false)
				c.start(1, 3)
				c.awaitServing(1, 3)
				time.Sleep(patience)
				c.awaitLeader(controller.NoLeader)
				c.start(2)
				c.awaitLeader(2, 1, 2, 3)
				c.wantEverywhere("a", "b")
			})
		})
	}
}

func TestANodeWithAnEmptyFolderCatchesUp(t *testing.T) {
	script(t, map[string]string{"segment.bytes": "1024"}, func(_ *testing.T, c *cluster) {
		var values []string
		// In the end, no node has the folder that it began with.
		for _, id := range c.ids {
			for range 20 {
				values = append(values, fmt.Sprint(len(values)))
				c.write(c.partition(0).Leader, acksAll, values[len(values)-1])
			}
			c.wipe(id)
			c.start(id)
			c.wantEverywhere(values...)
		}
	})
}

func TestAFailedWriteOrSyncMovesTheLeadership(t *testing.T) {
	for _, failing := range []vfs.Op{vfs.OpWrite, vfs.OpSync} {
		t.Run(string(failing), func(t *testing.T) {
			script(t, map[string]string{"flush.messages": "1"}, func(t *testing.T, c *cluster) {
				c.write(1, acksAll, "before")
				c.failDisk(1, func(op vfs.Op, name string) bool { return op == failing && strings.HasPrefix(name, "logs/") })
				unsure := batchtest.From(7, 0, 0, batchOf("retried"))
				if _, err := c.try(1, acksAll, unsure); err == nil {
					t.Fatal("a write was acknowledged that the leader's disk refused")
				}
				c.awaitLeader(2, 2, 3)
				if offset, err := c.try(2, acksAll, unsure); offset != 1 || err != nil {
					t.Fatalf("the retry got offset %d, %v", offset, err)
				}
				time.Sleep(patience)
				c.awaitLeader(2, 2, 3)
				c.kill(1)
				c.start(1)
				c.wantEverywhere("before", "retried")
			})
		})
	}
}

func TestAHandOverLosesNoWriteWithAcksOne(t *testing.T) {
	script(t, nil, func(t *testing.T, c *cluster) {
		// The followers are always some writes behind.
		c.network.SetDelay(hostName(1), hostName(2), 200*ms)
		c.network.SetDelay(hostName(1), hostName(3), 20*ms)
		var acked []string
		var writing sync.WaitGroup
		writing.Go(func() {
			for ; ; time.Sleep(5 * ms) {
				value := fmt.Sprint(len(acked))
				if _, err := c.try(1, 1, batchOf(value)); err != nil {
					return
				}
				acked = append(acked, value)
			}
		})
		settle()
		if err := c.stop(1); err != nil {
			t.Error(err)
		}
		writing.Wait()
		if leader := c.partition(0).Leader; leader != 2 || len(acked) < 100 {
			t.Fatalf("after %d writes and the hand-over, the leader is %d", len(acked), leader)
		}
		c.start(1)
		c.wantEverywhere(acked...)
	})
}

func TestLeadershipReturnsToThePreferredReplica(t *testing.T) {
	for enabled, want := range map[string]int32{"true": 1, "false": 2} {
		script(t, map[string]string{"auto.leader.rebalance.enable": enabled, "leader.imbalance.check.interval.seconds": "5"}, func(_ *testing.T, c *cluster) {
			c.kill(1)
			c.awaitLeader(2, 2, 3)
			c.write(2, acksAll, "a")
			c.start(1)
			time.Sleep(20 * time.Second)
			c.awaitLeader(want, 1, 2, 3)
			c.write(want, acksAll, "b")
			c.wantEverywhere("a", "b")
		})
	}
}

func TestDuplicatesAreRecognisedAfterALeaderChange(t *testing.T) {
	script(t, nil, func(t *testing.T, c *cluster) {
		values := []string{"a", "b", "c", "d", "e", "f"}
		send := func(id int32, from, to int) {
			for i := from; i < to; i++ {
				if offset, err := c.try(id, acksAll, batchtest.From(7, 0, int32(i), batchOf(values[i]))); offset != int64(i) || err != nil {
					t.Fatalf("node %d put batch %d at offset %d: %v", id, i, offset, err)
				}
			}
		}
		send(1, 0, 5)
		c.kill(1)
		c.awaitLeader(2, 2, 3)
		send(2, 0, 6)
		// The next leader has the producer's state from its disk, and from catching up.
		c.start(1)
		c.awaitWhole()
		c.kill(2)
		c.awaitLeader(1, 1, 3)
		send(1, 1, 6)
		c.start(2)
		c.wantEverywhere(values...)
	})
}

func TestAnUncleanElectionHappensOnlyWhenEnabled(t *testing.T) {
	for _, enabled := range []bool{false, true} {
		given := map[string]string{"min.insync.replicas": "1", "unclean.leader.election.enable": fmt.Sprint(enabled)}
		scriptOn(t, 5, given, func(_ *testing.T, c *cluster) {
			c.write(1, acksAll, "shared")
			c.kill(2, 3)
			c.awaitLeader(1, 1)
			c.write(1, acksAll, "only on 1")
			heal := c.cut(c.around(1)...)
			c.start(2, 3)
			time.Sleep(patience)
			want := []string{"shared"}
			if enabled {
				c.awaitLeader(c.partition(0).Leader, 2, 3)
			} else {
				c.awaitLeader(controller.NoLeader)
				want = append(want, "only on 1")
			}
			heal()
			c.wantEverywhere(want...)
		})
	}
}

func TestAFollowerVouchesOnlyForWhatItHasSynced(t *testing.T) {
	script(t, map[string]string{"flush.messages": "1"}, func(t *testing.T, c *cluster) {
		synced := make(chan struct{})
		c.failDisk(3, func(op vfs.Op, name string) bool {
			if op == vfs.OpSync && strings.HasPrefix(name, "logs/") {
				<-synced
			}
			return false
		})
		if _, err := c.try(1, acksAll, batchOf("a")); !errors.Is(err, kerr.RequestTimedOut) {
			t.Errorf("while a follower was still syncing, the leader answered %v", err)
		}
		close(synced)
		c.write(1, acksAll, "b")
		c.wantEverywhere("a", "b")
	})
}
