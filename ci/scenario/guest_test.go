package scenario

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/broker/brokertest"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/retry"
)

// sharedCluster has the topics wide and narrow, to which another producer writes transactions throughout.
func sharedCluster(t *testing.T) (cluster *brokertest.Cluster, admin *kadm.Client, target string) {
	cluster = brokertest.New(t, brokertest.WithNodes(1), brokertest.WithSettings(map[string]string{"group.min.session.timeout.ms": "1000"}))
	other, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...), kgo.TransactionalID("other"), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	if err := errors.Join(err, cluster.CreateTopic(t.Context(), "wide", 3, nil), cluster.CreateTopic(t.Context(), "narrow", 1, nil)); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	write := func() error {
		return errors.Join(other.BeginTransaction(),
			other.ProduceSync(ctx, &kgo.Record{Topic: "wide", Value: make([]byte, 100)}, &kgo.Record{Topic: "narrow"}).FirstErr(), other.EndTransaction(ctx, kgo.TryCommit))
	}
	if err := write(); err != nil {
		t.Fatal(err)
	}
	var writing sync.WaitGroup
	writing.Go(func() {
		for retry.Pause(ctx, 10*time.Millisecond) {
			_ = write()
		}
	})
	t.Cleanup(func() { cancel(); writing.Wait(); other.Close() })
	return cluster, kadm.NewClient(other), "target=kafka://" + cluster.Addrs()[0]
}

func TestAGuestSeesOnlyItsOwnMessagesAndLeavesNothing(t *testing.T) {
	t.Parallel()
	_, admin, target := sharedCluster(t)
	for _, setting := range []string{"workload.assignment=group", "workload.assignment=fixed", "workload.delivery=at-most-once", "workload.pattern=pubsub"} {
		r := mustRun(t, quick(t, target, "guest.destinations=wide,narrow", "workload.duration=300ms", setting), result.Pass)
		if m := r.Messages; m.Sent != 600 || m.Received != m.Sent {
			t.Errorf("%s: %+v", setting, m)
		}
	}
	r := mustRun(t, withHabit(t, "honest", target, "application.input=wide", "application.output=narrow"), result.Pass)
	if a := r.Application; a.Outputs != r.Messages.Acked || a.Unidentified == 0 {
		t.Errorf("the application has %+v", a)
	}
	topics, topicsErr := admin.ListTopics(t.Context())
	groups, groupsErr := admin.ListGroups(t.Context())
	if err := errors.Join(topicsErr, groupsErr); err != nil || len(topics) != 2 || len(groups) != 0 {
		t.Errorf("left %v and %v, with %v", topics.Names(), groups, err)
	}
}

func TestAGuestRefusesWhatWouldCostOthersTheirMessages(t *testing.T) {
	t.Parallel()
	cluster, admin, target := sharedCluster(t)
	var stopped kadm.Offsets
	stopped.AddOffset("narrow", 0, 0, -1)
	member, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...), kgo.ConsumerGroup("busy"), kgo.ConsumeTopics("wide"))
	if err != nil {
		t.Fatal(err)
	}
	defer member.Close()
	if err := errors.Join(admin.CommitAllOffsets(t.Context(), "stopped", stopped), cluster.AwaitGroup(t.Context(), "busy", 1),
		cluster.CreateTopic(t.Context(), "table", 1, map[string]string{"cleanup.policy": "compact"})); err != nil {
		t.Fatal(err)
	}
	for want, settings := range map[string][]string{
		"would lose partitions":        {"guest.destinations=wide", "guest.group=busy"},
		"messages left to read":        {"guest.destinations=narrow", "guest.group=stopped"},
		"a compacted topic":            {"guest.destinations=table"},
		"looking for topic misspelled": {"guest.destinations=misspelled"},
	} {
		if _, err := quick(t, append(settings, target)...).Run(t.Context(), Options{Dir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", settings, err, want)
		}
	}
	if offsets, err := cluster.Committed(t.Context(), "stopped"); err != nil || len(offsets) != 1 || offsets[brokertest.TopicPartition{Topic: "narrow"}] != 0 {
		t.Errorf("the stopped group now has %v, with %v", offsets, err)
	}
}

func TestCeilingsBindAFlatOutLoad(t *testing.T) {
	t.Parallel()
	_, _, target := sharedCluster(t)
	r := mustRun(t, quick(t, target, "workload.rate=max", "workload.producers=3", "ceiling.rate=300"), result.Pass)
	// Each producer may be waiting with one more as the load ends, or be late to notice that.
	if elapsed := r.Timeline[len(r.Timeline)-1].EndS; float64(r.Messages.Sent) > 300*elapsed+3 || r.Ceiling.HeldS == 0 {
		t.Errorf("sent %d in %.2f s, under %+v", r.Messages.Sent, elapsed, r.Ceiling)
	}
	s := quick(t, target, "workload.rate=max", "workload.duration=1m", "workload.producers=3", "ceiling.bytes=100050")
	if r = mustRun(t, s, result.Pass); r.Messages.Sent != 1000 || r.Messages.ReadBack != 1000 || !hasSentence(r.Warnings, "reached its ceiling on bytes") {
		t.Errorf("got %+v and %q", r.Messages, r.Warnings)
	}
	if _, err := s.Run(t.Context(), Options{Dir: t.TempDir(), SpentBytes: 100_000}); !errors.Is(err, ErrCeiling) {
		t.Errorf("with nothing left: %v", err)
	}
}

func TestLossUnderAnUnknownPromiseIsInconclusive(t *testing.T) {
	r := &result.Run{PromiseUnknown: true, Anomalies: []result.Anomaly{{Kind: "lost", Allowed: true}}}
	clean := doubtsAsGuest(r, quick(t).spec)
	if r.Anomalies[0].Count = 1; len(clean) != 0 || len(doubtsAsGuest(r, quick(t).spec)) != 1 {
		t.Errorf("without loss: %q; with: %q", clean, doubtsAsGuest(r, quick(t).spec))
	}
}
