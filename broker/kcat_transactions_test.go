package broker_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/broker/brokertest"
)

// librdkafka speaks only the first transaction protocol, and that in the oldest versions of its requests.
func TestKcatTakesOverATransactionalIDAndCommits(t *testing.T) {
	needProgram(t, "kcat")
	t.Parallel()
	cluster := brokertest.New(t)
	must(t, cluster.CreateTopic(t.Context(), "t", 3, nil))
	crashed, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...), kgo.TransactionalID("shared"))
	must(t, err)
	defer crashed.Close()
	must(t, crashed.BeginTransaction())
	must(t, crashed.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Key: []byte("left"), Value: []byte("open")}).FirstErr())

	brokers := strings.Join(cluster.Addrs(), ",")
	run(t, keyedLines(), "kcat", "-b", brokers, "-P", "-t", "t", "-K:", "-m", "60", "-X", "transactional.id=shared")
	// A commit is acknowledged before its markers are written, and the next start waits for them.
	run(t, "", "kcat", "-b", brokers, "-P", "-t", "t", "-m", "60", "-X", "transactional.id=shared")
	for level, want := range map[string]string{"read_committed": keyedLines(), "read_uncommitted": keyedLines() + "left:open\n"} {
		got := run(t, "", "kcat", "-b", brokers, "-C", "-t", "t", "-K:", "-e", "-X", "isolation.level="+level, "-X", "fetch.wait.max.ms=10")
		if !slices.Equal(slices.Sorted(strings.Lines(got)), slices.Sorted(strings.Lines(want))) {
			t.Errorf("at %s kcat read %d lines, want %d", level, strings.Count(got, "\n"), strings.Count(want, "\n"))
		}
	}
}
