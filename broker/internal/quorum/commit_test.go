package quorum

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func TestConcurrentCommitsTakeEffectOnce(t *testing.T) {
	for _, size := range []int32{1, 2, 3, 5} {
		t.Run(fmt.Sprint(size, " nodes"), func(t *testing.T) {
			simulate(t, size, func(t *testing.T, c *testCluster) {
				c.snapshotEvery = 7
				c.start(c.ids...)
				var clients sync.WaitGroup
				for _, id := range slices.Repeat(c.ids, 20) {
					clients.Go(func() {
						if err := c.increment(c.quorum(id), forever); err != nil {
							t.Error(err)
						}
					})
				}
				clients.Wait()
				c.expectEverywhere(int64(size) * 20)
			})
		})
	}
}

func TestABusyLeaderStarvesNobody(t *testing.T) {
	simulate(t, 3, func(t *testing.T, c *testCluster) {
		c.start(c.ids...)
		leader := c.leader()
		far := c.others(leader)[0]
		c.delay(5 * time.Millisecond)
		c.net.SetDelay(hostName(far), hostName(leader), 400*time.Millisecond)
		var done atomic.Bool
		var clients sync.WaitGroup
		defer clients.Wait()
		defer done.Store(true)
		for _, id := range c.others(far) {
			clients.Go(func() {
				for !done.Load() {
					if err := c.increment(c.quorum(id), forever); err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		c.commit(far, 3)
		c.count(far)
	})
}

func TestALoserWithNothingLeftToProposeHoldsNobodyUp(t *testing.T) {
	simulate(t, 3, func(t *testing.T, c *testCluster) {
		c.start(c.ids...)
		c.delay(time.Millisecond)
		began := time.Now()
		var clients sync.WaitGroup
		for _, id := range c.ids {
			clients.Go(func() {
				err := c.quorum(id).Commit(t.Context(), func(s *controller.State) (records []controller.Record) {
					if counter(s) == 0 {
						records, _ = s.DecideProducerIDs()
					}
					return records
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		clients.Wait()
		c.commit(1, 1)
		c.expectEverywhere(2)
		if time.Since(began) >= tickInterval {
			t.Error("a commit waited for a timer")
		}
	})
}

func TestALaggingNodeDecidesOnCurrentState(t *testing.T) {
	simulate(t, 3, func(_ *testing.T, c *testCluster) {
		c.start(c.ids...)
		leader := c.leader()
		c.net.SetDelay(hostName(leader), hostName(c.others(leader)[0]), 300*time.Millisecond)
		c.commit(leader, 3)
		c.expectEverywhere(3)
	})
}

func TestASnapshotTellsTheOutcome(t *testing.T) {
	simulate(t, 3, func(t *testing.T, c *testCluster) {
		c.snapshotEvery = 3
		c.start(c.ids...)
		leader := c.leader()
		deaf := c.others(leader)[0]
		c.expectEverywhere(0)
		c.net.Block(hostName(leader), hostName(deaf), true)
		outcome := make(chan error, 1)
		go func() { outcome <- c.increment(c.quorum(deaf), forever) }()
		synctest.Wait()
		c.isolate(deaf, true)
		c.cutPower(nil, leader) // which loses the appends that the block holds
		c.start(leader)
		c.commit(leader, 20)
		c.isolate(deaf, false)
		if err := <-outcome; err != nil {
			t.Fatal(err)
		}
		c.expectEverywhere(21)
	})
}

func TestSeveralMegabytes(t *testing.T) {
	simulate(t, 3, func(t *testing.T, c *testCluster) {
		c.start(c.ids...)
		follower := c.others(c.leader())[0]
		err := c.quorum(follower).Commit(t.Context(), func(s *controller.State) []controller.Record {
			records, _ := s.DecideProducerIDs()
			return slices.Repeat(records, 80_000)
		})
		if err != nil {
			t.Fatal(err)
		}
		c.expectEverywhere(1)
	})
}

func TestObserverSeesEachChangeBeforeItsCommitReturns(t *testing.T) {
	simulate(t, 3, func(t *testing.T, c *testCluster) {
		c.start(c.ids...)
		c.commit(2, 1)
		var seen []int64
		c.quorum(2).Observe(func(s *controller.State) { seen = append(seen, counter(s)) })
		c.commit(1, 2)
		c.commit(2, 1)
		if want := []int64{1, 2, 3, 4}; !slices.Equal(seen, want) {
			t.Errorf("saw %v, want %v", seen, want)
		}
	})
}

func TestALoneBarrierTouchesNoDisk(t *testing.T) {
	simulate(t, 1, func(t *testing.T, c *testCluster) {
		c.start(1)
		c.commit(1, 1)
		c.disks[1].Intercept(func(op vfs.Op, _ string) error {
			t.Errorf("a barrier did a %s", op)
			return nil
		})
		c.expectEverywhere(1)
	})
}

func TestAFailedDiskEndsANodesPart(t *testing.T) {
	for _, failing := range []vfs.Op{vfs.OpWrite, vfs.OpSync, vfs.OpCreate, vfs.OpRename, vfs.OpSyncDir} {
		t.Run(string(failing), func(t *testing.T) {
			simulate(t, 3, func(t *testing.T, c *testCluster) {
				c.snapshotEvery = 3
				c.start(c.ids...)
				leader, broken := c.leader(), errors.New("broken")
				c.commit(leader, 1)
				var failed atomic.Bool
				c.disks[leader].Intercept(func(op vfs.Op, _ string) error {
					if failed.Load() {
						t.Errorf("a %s followed the failure", op)
					}
					if op != failing {
						return nil
					}
					failed.Store(true)
					return broken
				})
				q := c.quorum(leader)
				var err error
				for i := 0; i < 10 && err == nil; i++ {
					err = c.increment(q, forever)
				}
				if !errors.Is(err, kerr.KafkaStorageError) || !errors.Is(q.Err(), broken) || viewCounter(q) == 0 {
					t.Fatalf("Commit: %v; Err: %v; counter %d", err, q.Err(), viewCounter(q))
				}
				<-q.Failed()
				c.commit(c.others(leader)[0], 1)
			})
		})
	}
}

func TestCloseEndsCommitsAndIsNoFailure(t *testing.T) {
	simulate(t, 3, func(t *testing.T, c *testCluster) {
		c.start(c.ids...)
		c.isolate(1, true)
		q, outcome := c.quorum(1), make(chan error, 1)
		go func() { outcome <- c.increment(q, time.Hour) }()
		synctest.Wait()
		c.kill(1)
		if err := <-outcome; !errors.Is(err, kerr.RequestTimedOut) || q.Err() != nil || c.disks[1].OpenFiles() != 0 {
			t.Errorf("Commit: %v; Err: %v; %d open files", err, q.Err(), c.disks[1].OpenFiles())
		}
	})
}

func TestSnapshotsBoundTheLog(t *testing.T) {
	simulate(t, 3, func(t *testing.T, c *testCluster) {
		c.snapshotEvery = 10
		c.start(c.ids...)
		c.kill(3)
		c.commit(1, 200)
		c.start(3)
		c.expectEverywhere(200)
		for id, disk := range c.disks {
			if data, err := vfs.ReadFile(disk, logName); err != nil || len(data) > 4096 {
				t.Errorf("the log of node %d has %d bytes: %v", id, len(data), err)
			}
		}
	})
}
