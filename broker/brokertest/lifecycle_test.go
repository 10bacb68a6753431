package brokertest

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/broker/internal/socket"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func TestKillResetsAndRefusesAndIsNoticedWithoutATimeout(t *testing.T) {
	f := newFixture(t, neverTimeOut)
	f.write("a")
	old := f.leader()
	socket := f.connect(old)
	f.do(f.Kill, old)
	if _, err := socket.Read(make([]byte, 1)); err == nil || errors.Is(err, io.EOF) {
		t.Errorf("got %v, want a reset", err)
	}
	wantRefusal(t, f.addr(old))
	wantError(t, f.Kill(f.ctx, old), "not running")
	wantError(t, f.Stop(f.ctx, old), "not running")
	wantList(t, f.settledInSync(), f.others(old)...)
	f.write("b")

	f.do(f.Start, old)
	f.connect(old)
	wantError(t, f.Start(f.ctx, old), "running already")
	wantList(t, f.settledInSync(), "1", "2", "3")
	must(t, f.MoveLeader(f.ctx, topic, 0, old))
	wantList(t, f.log(), "a", "b")
}

func TestWhatEachEndLeavesOnTheDisk(t *testing.T) {
	for name, test := range map[string]struct {
		settings map[string]string
		end      func(f fixture)
		want     []string
	}{
		"a kill keeps unsynced writes":  {nil, func(f fixture) { f.do(f.Kill, "1") }, []string{"a"}},
		"a kill does not sync them":     {nil, func(f fixture) { f.do(f.Kill, "1"); f.do(f.PowerCut, "1") }, nil},
		"a stop syncs them":             {nil, func(f fixture) { f.do(f.Stop, "1"); f.do(f.PowerCut, "1") }, []string{"a"}},
		"a power cut loses them":        {nil, func(f fixture) { f.do(f.PowerCut, "1") }, nil},
		"a power cut keeps synced ones": {map[string]string{"flush.messages": "1"}, func(f fixture) { f.do(f.PowerCut, "1") }, []string{"a"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, WithNodes(1), WithSettings(test.settings))
			f.write("a")
			test.end(f)
			f.do(f.Start, "1")
			wantList(t, f.log(), test.want...)
		})
	}
}

func TestOnlyAStopIsCleanAndHandsOver(t *testing.T) {
	for _, graceful := range []bool{false, true} {
		log := new(tail)
		f := newFixture(t, WithLogger(slog.New(slog.NewTextHandler(log, nil))))
		old := f.leader()
		end := map[bool]func(){false: func() { f.do(f.Kill, old) }, true: func() { f.do(f.Stop, old) }}[graceful]
		end()
		wantRefusal(t, f.addr(old))
		wantList(t, f.settledInSync(), f.others(old)...)
		f.do(f.Start, old)
		if want := fmt.Sprintf("node=%s broker_epoch=2 after_clean_stop=%t", old, graceful); !strings.Contains(log.String(), want) {
			t.Errorf("no %q in\n%s", want, log)
		}
	}
}

func TestStopHandsOverBeforeItReturns(t *testing.T) {
	f := newFixture(t, neverTimeOut)
	old := f.leader()
	stopped := f.runOf(old)
	f.writeToLeaderOnly("a")
	f.do(f.Stop, old)
	// Only a node that took part can know its successor.
	last, err := topicOn(stopped, topic)
	must(t, err)
	if successor := nameOf(last.Partitions[0].Leader); successor == old || successor != f.leader() {
		t.Fatalf("node %s stopped believing that %s leads", old, successor)
	}
	wantList(t, f.log(), "a")
}

func TestNoAcknowledgedWriteSlipsPastAKill(t *testing.T) {
	f := newFixture(t, WithNodes(1))
	client := f.client(kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite(), kgo.RecordRetries(0))
	var acknowledged []string
	var writer sync.WaitGroup
	flowing := make(chan struct{}, 1)
	writer.Go(func() {
		for i := 0; client.ProduceSync(f.ctx, kgo.StringRecord(fmt.Sprint(i))).FirstErr() == nil; i++ {
			if acknowledged = append(acknowledged, fmt.Sprint(i)); i == 50 {
				flowing <- struct{}{}
			}
		}
		close(flowing)
	})
	_, flowed := <-flowing
	f.do(f.Kill, "1")
	client.Close()
	writer.Wait()
	f.do(f.Start, "1")
	if log := f.log(); !flowed || len(log) < len(acknowledged) || !slices.Equal(log[:len(acknowledged)], acknowledged) {
		t.Fatalf("%q were acknowledged, and the log has %q", acknowledged, log)
	}
}

func TestPowerCutIsSilentUntilTheNodeStarts(t *testing.T) {
	f := newFixture(t, neverTimeOut)
	old := f.leader()
	before := f.connect(old)
	f.do(f.PowerCut, old)
	after, err := net.Dial("tcp", f.addr(old))
	must(t, err)
	defer func() { _ = after.Close() }()
	for _, socket := range []net.Conn{before, after} {
		ask(t, socket)
		wantSilence(t, socket)
	}
	for _, node := range f.others(old) {
		if leader := nameOf(f.partitionOn(node).Leader); leader != old {
			t.Errorf("node %s has learnt of the power cut: it takes %s to lead", node, leader)
		}
	}
	f.do(f.Start, old)
	wantHangUp(t, before)
	wantHangUp(t, after)
	wantList(t, f.settledInSync(), "1", "2", "3")
}

func TestReplicasMakeUpForOnePowerCutButNotForAll(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.write("a")
	old := f.leader()
	f.do(f.PowerCut, old)
	wantList(t, f.settledInSync(), f.others(old)...)
	wantList(t, f.log(), "a")
	f.do(f.PowerCut, f.others(old)...)
	f.do(f.Start, f.Nodes()...)
	wantList(t, f.log())
}

func TestDeadNodesStartOneAfterAnother(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.write("a")
	for _, order := range [][]string{{"1", "2", "3"}, {"3", "1", "2"}} {
		f.do(f.Kill, order...)
		f.do(f.Start, order[0])
		if f.runOf(order[0]).serving() {
			t.Fatal("a node serves without a majority")
		}
		f.do(f.Start, order[1])
		if !f.runOf(order[0]).serving() || !f.runOf(order[1]).serving() {
			t.Fatal("Start completed a majority, and did not wait for it")
		}
		f.do(f.Start, order[2])
		wantList(t, f.settledInSync(), "1", "2", "3")
		wantList(t, f.log(), "a")
	}
}

func TestANodeThatWaitsForAMajorityCanBeEnded(t *testing.T) {
	f := newFixture(t)
	f.do(f.Isolate, "1")
	for _, end := range []func(){func() { f.do(f.Kill, "1") }, func() { f.do(f.Stop, "1") }, func() { f.do(f.Kill, "1") }} {
		end()
		wantRefusal(t, f.addr("1"))
		f.do(f.Start, "1")
	}
	must(t, f.Heal(f.ctx))
	wantList(t, f.settledInSync(), "1", "2", "3")
}

func TestAWipedNodeCopiesEverythingBack(t *testing.T) {
	f := newFixture(t)
	f.write("a")
	for i, node := range f.Nodes() {
		f.do(f.Wipe, node)
		wantRefusal(t, f.addr(node))
		wantDisk(t, f.members[i].disk)
		wantError(t, f.Wipe(f.ctx, f.others(node)[0]), "would leave 1 of 3 disks intact")
		f.do(f.Start, node)
		wantList(t, f.settledInSync(), "1", "2", "3")
	}
	wantList(t, f.log(), "a")
}

func wantDisk(t *testing.T, disk *vfs.Mem, want ...string) {
	t.Helper()
	names, err := disk.List(".")
	must(t, err)
	wantList(t, names, want...)
}

func TestAWipedNodeDoesNotCountTowardsAMajority(t *testing.T) {
	f := newFixture(t)
	f.write("a")
	f.do(f.Wipe, "1")
	f.do(f.Kill, "2", "3")
	f.do(f.Start, "1", "2", "3")
	wantList(t, f.settledInSync(), "1", "2", "3")
	wantList(t, f.log(), "a")
}

func TestAWipedClusterOfOneBeginsAfresh(t *testing.T) {
	f := newFixture(t, WithNodes(1))
	f.do(f.Wipe, "1")
	f.do(f.Start, "1")
	_, err := f.Leader(f.ctx, topic, 0)
	wantError(t, err, `there is no topic "orders"`)
}

func TestStartReportsAPortThatWasTakenByName(t *testing.T) {
	f := newFixture(t, WithNodes(1))
	f.do(f.Kill, "1")
	squatter, err := net.Listen("tcp", f.addr("1"))
	must(t, err)
	wantError(t, f.Start(f.ctx, "1"), "cannot have its port")
	must(t, socket.Unlisten(squatter.(*net.TCPListener)))
	f.do(f.Start, "1")
	f.connect("1")
}
