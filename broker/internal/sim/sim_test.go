package sim

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const defaultSeeds = 100

var (
	seeds     = flag.Uint64("seeds", 0, "how many seeds to simulate, if not each test's own number")
	firstSeed = flag.Uint64("first-seed", 1, "the first of them")
)

// seedsOr returns -seeds if that was given. The race detector makes a seed several times
// slower, so it gets a quarter of them, of which the rare paths are not required.
func seedsOr(fallback uint64) uint64 {
	if raceDetector {
		fallback /= 4
	}
	return cmp.Or(*seeds, fallback)
}

// tally adds up what the seeds did.
type tally struct {
	seeds, relaxedSeeds int
	acked               int64
	// excuses counts the partitions whose records went unjudged, and harmed those of them that had anomalies.
	excuses, harmed map[string]int
	taken           map[path]int
}

func TestSimulation(t *testing.T) {
	// Little stays live from one seed to the next, so the collector would run all the time.
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	total := tally{excuses: map[string]int{}, harmed: map[string]int{}, taken: map[path]int{}}
	for i := range seedsOr(defaultSeeds) {
		p := newPlan(*firstSeed + i)
		j := runSeed(t, p, func(t *testing.T, j *journal) { simulate(t, p, j, &total) })
		for _, path := range allPaths {
			total.taken[path] += j.count(path)
		}
	}
	t.Logf("%d seeds acknowledged %d records, and took these paths: %v", total.seeds, total.acked, total.taken)
	t.Logf("%d seeds went beyond the promise, in these partitions: %v, of which these were harmed: %v", total.relaxedSeeds, total.excuses, total.harmed)
	if total.seeds < defaultSeeds {
		return
	}
	for _, path := range allPaths {
		if total.taken[path] == 0 {
			t.Errorf("no seed took this path: %s", path)
		}
	}
	if total.relaxedSeeds > total.seeds/4 {
		t.Errorf("%d of %d seeds went beyond the promise, which leaves too little checked", total.relaxedSeeds, total.seeds)
	}
}

// runSeed simulates one plan as a subtest, in a bubble of its own.
func runSeed(t *testing.T, p plan, simulate func(*testing.T, *journal)) *journal {
	j := new(journal)
	t.Run(fmt.Sprint("seed=", p.seed), func(t *testing.T) {
		defer watchForHang(p, j).Stop()
		t.Cleanup(func() {
			if t.Failed() {
				t.Logf("run it again with -seeds 1 -first-seed %d -count 20\n%s", p.seed, p)
			}
		})
		synctest.Test(t, func(t *testing.T) { simulate(t, j) })
		if j.count(damageFound) > 0 && j.count(damageDone) == 0 {
			t.Errorf("a sound log was taken for damaged:\n%s", j)
		}
	})
	return j
}

// watchForHang runs on the real clock. A deadlock on a mutex, or a loop that never waits, stops the simulated one.
func watchForHang(p plan, j *journal) *time.Timer {
	return time.AfterFunc(3*time.Minute, func() {
		debug.SetTraceback("all")
		panic(fmt.Sprintf("the simulated clock has stopped\n%s\n%s", p, j))
	})
}

func simulate(t *testing.T, p plan, j *journal, total *tally) {
	random := rand.New(rand.NewPCG(p.seed, 1))
	fork := func() *rand.Rand { return rand.New(rand.NewPCG(random.Uint64(), 0)) }
	c := newCluster(t, j, p.nodes, p.settings)
	c.luck = fork()
	c.create(kmsg.CreateTopicsRequestTopic{NumPartitions: int32(p.partitions), ReplicationFactor: int16(p.replicas)})

	var clients, looseWriters sync.WaitGroup
	var finished atomic.Int64
	ctx, stopClients := context.WithCancel(t.Context())
	loosely, stopLooseWriters := context.WithCancel(ctx)
	defer looseWriters.Wait()
	defer clients.Wait()
	defer stopClients()
	finish := make(chan struct{})
	var ledgers []*ledger
	for partition := range int32(p.partitions) {
		l := newLedger(j, partition)
		ledgers = append(ledgers, l)
		safe, loose := &producer{cluster: c, ledger: l, random: fork(), pace: p.pace}, &producer{cluster: c, ledger: l, random: fork(), pace: p.pace}
		clients.Go(func() {
			safe.writeSafely(ctx, finish)
			finished.Add(1)
		})
		if p.looseWrites {
			looseWriters.Go(func() { loose.writeLoosely(loosely) })
		}
	}
	for _, id := range c.ids {
		clients.Go(func() { c.consume(ctx, id, ledgers) })
	}

	(&nemesis{cluster: c, plan: p, ledgers: ledgers, random: fork()}).run()
	c.notef("all is healed")
	stopLooseWriters()
	looseWriters.Wait()
	c.awaitWhole()
	close(finish)
	c.await("every partition to acknowledge writes", func() bool { return finished.Load() == int64(p.partitions) })
	// What was sent while links were slow may still change the in-sync sets.
	time.Sleep(time.Second)
	c.awaitWhole()
	stopClients()
	clients.Wait()
	total.judge(c, ledgers)
}

// judge excuses anomalies beyond the promise, but never replicas that differ in the end.
func (total *tally) judge(c *cluster, ledgers []*ledger) {
	relaxed := false
	for _, l := range ledgers {
		anomalies, excuse := l.judge(c.identicalLog(l.partition)), c.partition(l.partition).excuse
		total.acked += l.acked
		if excuse != "" {
			relaxed = true
			total.excuses[excuse]++
			total.harmed[excuse] += min(len(anomalies), 1)
			continue
		}
		for _, anomaly := range anomalies {
			c.t.Errorf("partition %d: %s", l.partition, anomaly)
		}
	}
	if total.seeds++; relaxed {
		total.relaxedSeeds++
	}
}

// create makes the topic under test, and waits until every node knows of it.
func (c *cluster) create(asked kmsg.CreateTopicsRequestTopic) {
	c.t.Helper()
	node := c.client(c.ids[0])
	defer node.close()
	asked.Topic = topic
	if err := node.createTopic(asked); err != nil {
		c.t.Fatal(err)
	}
	c.awaitWhole()
}
