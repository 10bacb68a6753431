package sim

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/txn"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

const sweepReplicas = 3

// commitStep is a moment in a commit: when so many replicas have appended one of its batches.
// With all of them, the leader has yet to hear of it. That it has is the first step of the next batch.
type commitStep struct {
	batch, topic string
	// earlier is how many batches the commit has written to the topic before.
	earlier, appended int64
}

func commitSteps() (steps []commitStep) {
	for _, s := range []commitStep{
		{batch: "the decision", topic: controller.TransactionsTopic},
		{batch: "one partition's marker", topic: topic},
		{batch: "the other's marker", topic: compactedTopic},
		{batch: "the offsets' marker", topic: controller.OffsetsTopic},
		{batch: "the completion", topic: controller.TransactionsTopic, earlier: 1},
	} {
		for s.appended = range int64(sweepReplicas + 1) {
			steps = append(steps, s)
		}
	}
	return steps
}

// The producer asks once and is never heard of again, so the nodes have to finish by themselves.
func TestACrashAtEveryStepOfACommitLeavesAllOrNothing(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	for i, victim := range []string{controller.TransactionsTopic, topic} {
		for k, crash := range []fault{kill, cutPower} {
			for _, second := range []bool{false, true} {
				if raceDetector && second != (i == k) {
					continue // to save time, the protocols take turns
				}
				t.Run(fmt.Sprintf("%s at the leader of %s, second protocol %t", crash, victim, second), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) { sweepCommit(t, victim, crash, second) })
				})
			}
		}
	}
}

func sweepCommit(t *testing.T, victim string, crash fault, second bool) {
	settings := txnSettings(sweepReplicas)
	settings["min.insync.replicas"], settings["broker.session.timeout.ms"] = "2", "1000"
	c := newTxnCluster(t, new(journal), sweepReplicas, sweepReplicas, settings)
	for _, id := range c.ids {
		(&nemesis{cluster: c}).delay(id, ms)
	}
	l, outcomes := newTxnLedger(c.journal), map[bool]int{}
	for _, s := range commitSteps() {
		c.leadApart(controller.TransactionsTopic, topic)
		p := &txnProducer{cluster: c, ledger: l, id: "sweep", second: second, attempts: 20, self: txn.Nobody}
		tx := l.begin(p.id, false)
		if err := p.init(); err != nil {
			t.Fatal(err)
		}
		if err := p.fill(tx, []string{topic, compactedTopic}, true); err != nil {
			t.Fatal(err)
		}
		time.Sleep(10 * ms) // every replica has all of it

		id := c.only(victim).Leader
		crashed := c.at(s, func() {
			c.notef("%d replicas have appended %s", s.appended, s.batch)
			if crash == kill {
				c.kill(id)
			} else {
				c.cutPower(id, false)
			}
		})
		p.attempts = 1
		_ = p.end(tx, true) // the ledger judges it
		c.await(fmt.Sprintf("the step %+v", s), crashed)
		c.await("another leader", func() bool { return c.only(victim).Leader != id })
		c.start(id)
		c.awaitNoneOpen()
		c.readBack(l, []string{p.id})
		for _, anomaly := range l.judge() {
			t.Fatalf("at %+v: %s", s, anomaly)
		}
		l.passes = nil
		outcomes[l.committed(tx)]++
	}
	// Only the coordinator's crash can undo a commit, and only before its decision is on a follower.
	if aborted := outcomes[false]; aborted > sweepReplicas || (aborted > 0) != (victim == controller.TransactionsTopic) {
		t.Errorf("%d transactions committed and %d did not", outcomes[true], aborted)
	}
}

// at calls do at a step of the next commit, and returns what tells whether it has.
func (c *cluster) at(s commitStep, do func()) (done func() bool) {
	var writes atomic.Int64
	var called atomic.Bool
	call := func() {
		do()
		called.Store(true)
	}
	dir, due := c.only(s.topic).dir()+"/", s.earlier*sweepReplicas+min(s.appended+1, sweepReplicas)
	for _, id := range c.ids {
		l, _ := c.lifeOf(id)
		l.disk.Intercept(func(op vfs.Op, name string) error {
			switch {
			case op != vfs.OpWrite || !strings.HasPrefix(name, dir) || !strings.HasSuffix(name, ".log") || writes.Add(1) != due:
			case s.appended < sweepReplicas:
				call()
			default:
				time.AfterFunc(ms/2, call)
			}
			return nil
		})
	}
	return called.Load
}

// leadApart sees to it that two topics have different leaders.
func (c *cluster) leadApart(one, other string) {
	c.t.Helper()
	if leader := c.only(one).Leader; leader == c.only(other).Leader {
		l, n := c.lifeOf(leader)
		ctx, cancel := context.WithTimeout(l.ctx, patience)
		defer cancel()
		if err := n.MoveLeader(ctx, other, 0, c.others(leader)[0]); err != nil {
			c.t.Fatal(err)
		}
		c.awaitWhole()
	}
}
