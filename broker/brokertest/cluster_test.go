package brokertest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// Fault injectors rely on these, without importing this package.
var _ interface {
	Nodes() []string
	Start(ctx context.Context, node string) error
	Kill(ctx context.Context, node string) error
	Block(ctx context.Context, from, to string, blocked bool) error
} = (*Cluster)(nil)

func TestDefaultsFollowTheNumberOfNodes(t *testing.T) {
	for _, want := range []struct{ nodes, replicas, minInSync int }{{1, 1, 1}, {2, 2, 1}, {3, 3, 2}, {5, 3, 2}} {
		t.Run(fmt.Sprint(want.nodes), func(t *testing.T) {
			f := newFixture(t, WithNodes(want.nodes))
			for _, node := range f.Nodes() {
				var names, addrs []string
				for _, b := range f.metadata(node).Brokers {
					names, addrs = append(names, nameOf(b.NodeID)), append(addrs, fmt.Sprintf("%s:%d", b.Host, b.Port))
				}
				wantList(t, names, []string{"1", "2", "3", "4", "5"}[:want.nodes]...)
				wantList(t, addrs, f.Addrs()...)
			}
			created, err := topicOn(f.runOf("1"), topic)
			must(t, err)
			if replicas := len(created.Partitions[0].Replicas); replicas != want.replicas || created.MinInSync != want.minInSync {
				t.Errorf("got %d replicas and a minimum of %d, want %+v", replicas, created.MinInSync, want)
			}
			f.write("a")
			wantList(t, f.log(), "a")
		})
	}
}

func TestSettingsReplaceTheDefaults(t *testing.T) {
	f := newFixture(t, WithSettings(map[string]string{"default.replication.factor": "1"}))
	wantList(t, f.settledInSync(), f.leader())
}

func TestBadOptionsAreRefused(t *testing.T) {
	for text, option := range map[string]Option{
		"1 to 15 nodes, not 0":  WithNodes(0),
		"1 to 15 nodes, not 16": WithNodes(16),
		`unknown setting "x"`:   WithSettings(map[string]string{"x": "1"}),
	} {
		_, err := Launch(t.Context(), option)
		wantError(t, err, text)
	}
}

func TestLaunchGivesUpWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Launch(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestUnknownNodesAreRefused(t *testing.T) {
	f := newFixture(t)
	for _, err := range []error{
		f.Start(f.ctx, "4"), f.Kill(f.ctx, "4"), f.Stop(f.ctx, "4"), f.PowerCut(f.ctx, "4"), f.Wipe(f.ctx, "4"), f.Isolate(f.ctx, "4"),
		f.Block(f.ctx, "4", "1", true), f.Block(f.ctx, "1", "4", true), f.MoveLeader(f.ctx, topic, 0, "4"),
	} {
		wantError(t, err, `there is no node "4"`)
	}
	wantError(t, f.Block(f.ctx, "1", "1", true), "no link to itself")
}

func TestCloseEndsNodesInEveryStateAndWhoeverWaits(t *testing.T) {
	f := newFixture(t)
	f.do(f.PowerCut, "1")
	f.do(f.Kill, "2", "3")
	f.do(f.Start, "3")
	silent, err := net.Dial("tcp", f.addr("1"))
	must(t, err)
	defer func() { _ = silent.Close() }()
	waited := make(chan error)
	go func() { waited <- f.Settle(f.ctx) }()
	must(t, f.Close())
	wantHangUp(t, silent)
	for _, err := range []error{<-waited, f.Start(f.ctx, "2"), f.Heal(f.ctx), f.CreateTopic(f.ctx, "late", 1, nil)} {
		wantError(t, err, "the cluster is closed")
	}
}

func TestCloseReportsANodeThatFailedByItself(t *testing.T) {
	c, err := Launch(t.Context())
	must(t, err)
	c.members[2].disk.Intercept(func(vfs.Op, string) error { return errors.New("broken disk") })
	err = c.CreateTopic(t.Context(), topic, 1, nil)
	<-c.members[2].run.Load().node.Done()
	wantError(t, c.Close(), "node 3 has failed")
	must(t, err)
}

// spy stands in for a test that may have failed.
type spy struct {
	testing.TB
	failed bool
	logged string
}

func (s *spy) Failed() bool                    { return s.failed }
func (s *spy) Logf(format string, args ...any) { s.logged += fmt.Sprintf(format, args...) }

func TestOnlyAFailedTestShowsTheLog(t *testing.T) {
	for _, failed := range []bool{false, true} {
		test, live := &spy{failed: failed}, new(tail)
		var c *Cluster
		t.Run(fmt.Sprint(failed), func(t *testing.T) {
			test.TB = t
			c = New(test, WithLogger(slog.New(slog.NewTextHandler(live, nil))))
			must(t, c.Kill(t.Context(), "2"))
		})
		for _, line := range []string{"msg=registered node=3", `msg="brokertest: killing" node=2`} {
			if strings.Contains(test.logged, line) != failed || !strings.Contains(live.String(), line) {
				t.Errorf("failed=%t, looking for %s: the test got\n%s\nand the logger\n%s", failed, line, test.logged, live)
			}
		}
		if len(c.running()) > 0 {
			t.Error("nodes outlived the test")
		}
	}
}

func TestTheLogKeepsItsLastLines(t *testing.T) {
	log := new(tail)
	for i := range maxLogLines + 2 {
		fmt.Fprintln(log, i)
	}
	if text := log.String(); !strings.HasPrefix(text, "(2 earlier lines left out)\n2\n") || strings.Count(text, "\n") != maxLogLines+1 {
		t.Fatalf("got %.60q", text)
	}
}

// A disk in memory has no descriptor to give to sendfile, whatever the links do.
func TestFollowersFetchByThePortablePath(t *testing.T) {
	f := newFixture(t, neverTimeOut)
	const size = 64 << 10
	f.write(strings.Repeat("x", size), kgo.ProducerBatchCompression(kgo.NoCompression()))
	sent := f.runOf(f.leader()).node.Replicated()
	if sent.Sendfile.Load() != 0 || sent.Copied.Load() < 2*size {
		t.Fatalf("followers got %d bytes by sendfile and %d copied", sent.Sendfile.Load(), sent.Copied.Load())
	}
}
