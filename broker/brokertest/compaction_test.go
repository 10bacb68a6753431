package brokertest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// committedUpTo returns the "key=value" of what a read_committed consumer gets before a key.
func (f fixture) committedUpTo(lastKey string) (pairs []string) {
	f.t.Helper()
	client := f.client(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	defer client.Close()
	for {
		fetches := client.PollFetches(f.ctx)
		must(f.t, fetches.Err())
		for r := range fetches.RecordsAll() {
			if string(r.Key) == lastKey {
				return pairs
			}
			pairs = append(pairs, fmt.Sprintf("%s=%s", r.Key, r.Value))
		}
	}
}

func TestAWipedNodeCopiesACompactedLogOfTransactionsAndLeadsIt(t *testing.T) {
	f := newFixture(t, WithSettings(map[string]string{
		"cleanup.policy": "compact", "max.compaction.lag.ms": "1", "delete.retention.ms": "1", "log.cleaner.backoff.ms": "10",
	}))
	producer := f.client(kgo.TransactionalID("table"))
	defer producer.Close()
	transact := func(outcome kgo.TransactionEndTry, records ...*kgo.Record) {
		must(t, producer.BeginTransaction())
		must(t, producer.ProduceSync(f.ctx, records...).FirstErr())
		must(t, producer.EndTransaction(f.ctx, outcome))
	}
	pair := kgo.KeyStringRecord
	transact(kgo.TryCommit, pair("a", "1"), pair("b", "1"), pair("c", "1"))
	transact(kgo.TryCommit, pair("a", "2"), &kgo.Record{Key: []byte("b")})
	transact(kgo.TryAbort, pair("c", "aborted"))
	transact(kgo.TryCommit, pair("end", "1"))
	table := []string{"c=1", "a=2"}
	for got := f.committedUpTo("end"); !slices.Equal(got, table); got = f.committedUpTo("end") {
		if slices.Contains(got, "c=aborted") {
			t.Fatalf("got %q", got)
		}
	}

	copier := f.others(f.leader())[0]
	f.do(f.Kill, copier)
	f.do(f.Wipe, copier)
	f.do(f.Start, copier)
	wantList(t, f.settledInSync(), "1", "2", "3")
	f.do(f.Kill, copier)
	f.do(f.Start, copier)
	wantList(t, f.settledInSync(), "1", "2", "3")
	must(t, f.MoveLeader(f.ctx, topic, 0, copier))
	transact(kgo.TryCommit, pair("next end", "1"))
	wantList(t, f.committedUpTo("next end"), "c=1", "a=2", "end=1")
}
