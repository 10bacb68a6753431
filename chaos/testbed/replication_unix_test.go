//go:build unix

package testbed_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// strictest excuses nothing.
var strictest history.Promise

func TestKillsOfRandomNodesLoseNothingWithAcksAll(t *testing.T) {
	c := launchLoaded(t, client.AcksAll, 6)
	random := rand.New(rand.NewPCG(1, 2))
	for range 5 {
		victim := c.Nodes()[random.IntN(3)]
		must(t, c.Kill(t.Context(), victim))
		c.awaitAcks(2000)
		must(t, c.Start(t.Context(), victim))
		c.awaitPartitions(inSync)
	}
	c.awaitAcks(1000)
	c.wantKept(strictest)
}

func TestARollingRestartLosesNothingEvenWithAcksOne(t *testing.T) {
	c := launchLoaded(t, client.AcksLeader, 6)
	for _, node := range c.Nodes() {
		must(t, c.Stop(t.Context(), node))
		must(t, c.UncleanExit(node))
		c.awaitAcks(1000)
		must(t, c.Start(t.Context(), node))
		c.awaitPartitions(inSync)
	}
	c.awaitAcks(1000)
	// Without idempotence, a request that is sent again may still be written twice.
	promise := c.promise
	promise.NoLoss = strictest.NoLoss
	c.wantKept(promise)
}

func TestANodeWithAnEmptyFolderCatchesUpAndCountsAgain(t *testing.T) {
	c := launchLoaded(t, client.AcksAll, 3)
	must(t, c.Kill(t.Context(), "1"))
	must(t, os.RemoveAll(c.DirOf("1")))
	must(t, os.Mkdir(c.DirOf("1"), 0o750))
	must(t, c.Start(t.Context(), "1"))
	// It leads a partition again, so the log is read back from its copy.
	c.awaitPartitions(balanced)
	// Both the quorum and the second in-sync replica now depend on it.
	must(t, c.Kill(t.Context(), "2"))
	c.awaitAcks(2000)
	c.wantKept(strictest)
}

func TestAFolderOfAnotherNodeOrClusterIsRefused(t *testing.T) {
	ours, theirs := launchThree(t), launchThree(t)
	for _, node := range theirs.Nodes() {
		must(t, theirs.Kill(t.Context(), node))
	}
	must(t, ours.Kill(t.Context(), "3"))
	dir := ours.DirOf("3")
	must(t, os.Rename(dir, dir+".own"))
	for donor, want := range map[string]string{"2": "belongs to node 2", "3": "belongs to cluster"} {
		must(t, os.Rename(theirs.DirOf(donor), dir))
		got := fmt.Sprint(ours.Start(t.Context(), "3"))
		if !strings.Contains(got, "exit status 3") || !strings.Contains(got, want) {
			t.Fatalf("on the folder of another cluster's node %s: got %s, want exit status 3 and %q", donor, got, want)
		}
		must(t, os.RemoveAll(dir))
	}
	must(t, os.Rename(dir+".own", dir))
	must(t, ours.Start(t.Context(), "3"))
}

func TestAFailoverLosesWhatOnlyTheLeaderAcknowledged(t *testing.T) {
	c := launchLoaded(t, client.AcksLeader, 1)
	leader := fmt.Sprint(c.awaitPartitions(inSync)[0].Leader)
	signalFollowers := func(signal syscall.Signal) {
		for _, node := range c.Nodes() {
			if node != leader {
				must(t, c.Signal(node, signal))
			}
		}
	}
	signalFollowers(syscall.SIGSTOP)
	// A paused follower still gets what is in its socket, which is at most the 1 MiB that answers its last fetch.
	c.awaitAcks(4 << 20 / messageBytes)
	must(t, c.Kill(t.Context(), leader))
	signalFollowers(syscall.SIGCONT)
	c.awaitAcks(1000)

	for _, judged := range []struct {
		promise history.Promise
		verdict linearizability.Verdict
	}{{c.promise, linearizability.Pass}, {strictest, linearizability.Fail}} {
		report := c.judge(judged.promise)
		lost := report.Findings[slices.IndexFunc(report.Findings, func(f linearizability.Finding) bool { return f.Anomaly == linearizability.Lost })]
		if allowed := lost.Excuse != ""; report.Verdict != judged.verdict || lost.Count == 0 || allowed != (judged.verdict == linearizability.Pass) {
			t.Errorf("got %s %q with %d lost and the excuse %q, want %s", report.Verdict, report.Reasons, lost.Count, lost.Excuse, judged.verdict)
		}
		t.Logf("%s: %d of %d lost. %s", report.Verdict, lost.Count, report.Counts.Acked, lost.Excuse)
	}
}

func TestTheReferenceBrokerHasAtMostNineNodes(t *testing.T) {
	must(t, testbed.Validate(testbed.Options{System: "reference", Nodes: 9}))
	if testbed.Validate(testbed.Options{System: "reference", Nodes: 10}) == nil {
		t.Error("ten nodes were accepted")
	}
}
