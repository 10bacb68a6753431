package sim

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
	"github.com/brokerlab/brokerlab/broker/internal/txn"
)

const defaultTxnSeeds = 16

// Transactions write to these and to topic. Each has one partition, as have the internal topics.
const (
	compactedTopic = "compacted"
	trimmedTopic   = "trimmed"
)

var (
	dataTopics = []string{topic, compactedTopic, trimmedTopic}
	txnTopics  = append([]string{controller.TransactionsTopic, controller.OffsetsTopic}, dataTopics...)
)

// The turns that transactions have to take.
const (
	ackedCommit    path = "an acknowledged commit"
	zombieCommit   path = "a commit tried by a zombie"
	timedOutCommit path = "a commit refused after the timeout"
	lateWrite      path = "a write refused after its abort"
	lateCopy       path = "a request refused within the next transaction"
	unstableOffset path = "an offset that was not stable"
	droppedAborted path = "an aborted record dropped by a reader"
	compactedRead  path = "a read of compacted records"
	trimmedRead    path = "a reader overtaken by retention"
	excusedTxns    path = "a seed beyond the promise"
)

func TestTransactionsUnderFaults(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	required := []path{ackedCommit, zombieCommit, timedOutCommit, lateWrite, lateCopy, unstableOffset, droppedAborted, compactedRead, trimmedRead}
	taken, count := map[path]int{}, seedsOr(defaultTxnSeeds)
	for i := range count {
		p := newTxnPlan(*firstSeed + i)
		j := runSeed(t, p, func(t *testing.T, j *journal) { simulateTransactions(t, p, j) })
		for _, path := range append(required, excusedTxns) {
			taken[path] += j.count(path)
		}
	}
	t.Logf("%d seeds took these paths: %v", count, taken)
	if count < defaultTxnSeeds {
		return
	}
	for _, path := range required {
		if taken[path] == 0 {
			t.Errorf("no seed had %s", path)
		}
	}
	if taken[excusedTxns] > int(count)/4 {
		t.Errorf("%d of %d seeds went beyond the promise, which leaves too little checked", taken[excusedTxns], count)
	}
}

// txnSettings give the internal topics one partition, and so many replicas.
func txnSettings(replicas int) map[string]string {
	return map[string]string{
		"offsets.topic.num.partitions":             "1",
		"offsets.topic.replication.factor":         fmt.Sprint(replicas),
		"offsets.commit.timeout.ms":                fmt.Sprint(requestMillis),
		"transaction.state.log.num.partitions":     "1",
		"transaction.state.log.replication.factor": fmt.Sprint(replicas),
	}
}

// newTxnPlan keeps to the promise where it can, since one partition beyond it excuses every transaction.
func newTxnPlan(seed uint64) plan {
	p, r := newPlan(seed), rand.New(rand.NewPCG(seed, 3))
	p.partitions, p.reckless, p.steps = len(txnTopics), false, drawSteps(r, len(txnTopics))
	maps.Copy(p.settings, txnSettings(p.replicas))
	maps.Copy(p.settings, map[string]string{
		"unclean.leader.election.enable":      "false",
		"transaction.state.log.min.isr":       p.settings["min.insync.replicas"],
		"transaction.state.log.segment.bytes": pick(r, "1024", "4096"),
		"offsets.topic.segment.bytes":         pick(r, "1024", "4096"),
		"segment.bytes":                       pick(r, "1024", "4096"),
		"log.cleaner.backoff.ms":              pick(r, "300", "2000"),
		"log.cleaner.min.cleanable.ratio":     pick(r, "0.01", "0.5"),
		// A reader that is slower than this may miss a marker, but only of records that are gone.
		"log.cleaner.delete.retention.ms": pick(r, "0", "1000", "86400000"),
	})
	return p
}

// newTxnCluster returns once all of txnTopics are whole.
func newTxnCluster(t *testing.T, j *journal, nodes, replicas int, settings map[string]string) *cluster {
	c := newCluster(t, j, nodes, settings)
	c.watch(txnTopics...)
	node := c.client(c.ids[0])
	defer node.close()
	for name, config := range map[string]kmsg.CreateTopicsRequestTopicConfig{
		compactedTopic: {Name: "cleanup.policy", Value: new("compact")},
		trimmedTopic:   {Name: "retention.bytes", Value: new("1500")},
	} {
		asked := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: 1, ReplicationFactor: int16(replicas), Configs: []kmsg.CreateTopicsRequestTopicConfig{config}}
		if err := node.createTopic(asked); err != nil {
			t.Fatal(err)
		}
	}
	for kind := range int8(2) {
		c.await("an internal topic", func() bool {
			found, err := call[*kmsg.FindCoordinatorResponse](node, &kmsg.FindCoordinatorRequest{Version: 2, CoordinatorKey: "any", CoordinatorType: kind})
			return err == nil && found.ErrorCode == 0
		})
	}
	c.create(kmsg.CreateTopicsRequestTopic{NumPartitions: 1, ReplicationFactor: int16(replicas)})
	return c
}

// only returns the first partition of a topic under test.
func (c *cluster) only(name string) tracked {
	c.mu.Lock()
	defer c.mu.Unlock()
	return *c.partitions[slices.IndexFunc(c.partitions, func(p *tracked) bool { return p.name == name })]
}

func simulateTransactions(t *testing.T, p plan, j *journal) {
	random := rand.New(rand.NewPCG(p.seed, 1))
	fork := func() *rand.Rand { return rand.New(rand.NewPCG(random.Uint64(), 0)) }
	c, l := newTxnCluster(t, j, p.nodes, p.replicas, p.settings), newTxnLedger(j)
	c.luck = fork()

	var readers, writers sync.WaitGroup
	var finished atomic.Int64
	ctx, stopClients := context.WithCancel(t.Context())
	defer readers.Wait()
	defer writers.Wait()
	defer stopClients()
	unruly, calm := context.WithCancel(ctx)
	defer calm()
	ids := []string{"first", "second", "either"}
	for i, id := range ids {
		x := &transactor{pace: p.pace, unruly: unruly, stragglers: &writers, txnProducer: txnProducer{
			cluster: c, ledger: l, random: fork(), id: id, second: i == 1 || i == 2 && random.IntN(2) == 0, attempts: pick(random, 2, 8, 15), self: txn.Nobody,
		}}
		if x.second {
			x.echo = x.delayCopy
		}
		writers.Go(func() {
			x.run(ctx)
			finished.Add(1)
		})
	}
	for _, id := range c.ids {
		reader, random := c.txnReader(id, l), fork()
		readers.Go(func() { reader.run(ctx, random) })
	}

	(&nemesis{cluster: c, plan: p, random: fork()}).run()
	c.notef("all is healed")
	calm()
	c.awaitWhole()
	if slices.ContainsFunc(txnTopics, func(name string) bool { return c.only(name).excuse != "" }) {
		c.took(excusedTxns)
		return
	}
	c.await("every producer to commit", func() bool { return finished.Load() == int64(len(ids)) })
	writers.Wait()
	c.awaitNoneOpen()
	stopClients()
	readers.Wait()
	c.readBack(l, ids)

	// The last word is that of nodes that know only their disks.
	c.kill(c.ids...)
	c.start(c.ids...)
	c.awaitWhole()
	c.awaitNoneOpen()
	c.readBack(l, ids)
	for _, anomaly := range l.judge() {
		t.Error(anomaly)
	}
}

// awaitNoneOpen waits until every replica's last stable offset is the highest high watermark.
// Once all is whole, that may take a transaction's timeout and a call to a peer that was lost.
func (c *cluster) awaitNoneOpen() {
	c.t.Helper()
	const promised = txnTimeout + peer.CallTimeout + time.Second
	c.awaitWhole()
	for began := time.Now(); ; {
		time.Sleep(5 * backOff)
		open := c.findOpen()
		if open == "" {
			return
		}
		if time.Since(began) > promised {
			c.t.Fatalf("hanging: after %v, %s", promised, open)
		}
	}
}

func (c *cluster) findOpen() string {
	synctest.Wait() // no bound moves from here on
	for _, name := range txnTopics {
		p := c.only(name)
		var stable, ends []int64
		for _, id := range p.Replicas {
			_, n := c.lifeOf(id)
			bounds := n.Replica(p.id).Bounds()
			stable, ends = append(stable, bounds.LastStable), append(ends, bounds.HighWatermark)
		}
		if slices.Min(stable) != slices.Max(ends) {
			return fmt.Sprintf("the replicas %v of %s are stable up to %v, and committed up to %v", p.Replicas, name, stable, ends)
		}
	}
	return ""
}

// readBack reads all that every replica holds, and then the offsets, of which the ledger by now knows the last.
func (c *cluster) readBack(l *txnLedger, ids []string) {
	c.t.Helper()
	for _, id := range c.ids {
		reader := c.txnReader(id, l)
		held := slices.DeleteFunc(slices.Clone(dataTopics), func(name string) bool { return !slices.Contains(c.only(name).Replicas, id) })
		c.await(fmt.Sprint("a reader to reach the end at node ", id), func() bool { return reader.poll(0, 1<<20) == len(held) })
		reader.close()
		for _, name := range held {
			reader.passes[name].last = true
		}
	}
	for _, id := range ids {
		reader := &txnProducer{cluster: c, ledger: l, id: id}
		c.await("the stable offset of "+id, func() bool { return reader.readOffset() == nil })
	}
}
