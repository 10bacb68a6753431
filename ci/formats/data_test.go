package formats

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/broker"
)

// The folder is a local cluster's. It has a trimmed log of two segments, a compacted one,
// one with a page of aborted transactions, a group's offset and a transactional id.
func TestADataFolder(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	dir := filepath.Join(t.TempDir(), "data")
	must(t, os.CopyFS(dir, os.DirFS("testdata/1/data")))
	b, err := broker.Start(ctx, broker.Config{Listen: "127.0.0.1:0", Nodes: 3, DataDir: dir, Settings: map[string]string{
		// However old the folder has become, nothing is to go.
		"offsets.retention.minutes": "52560000", "log.cleaner.backoff.ms": "86400000",
	}})
	must(t, err)
	defer func() { must(t, b.Close()) }()
	connect := func(options ...kgo.Opt) *kgo.Client {
		client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.Addrs()...), kgo.MetadataMinAge(50*time.Millisecond))...)
		must(t, err)
		return client
	}
	admin := kadm.NewClient(connect())
	defer admin.Close()

	for topic, want := range map[string]string{
		"plain":         "3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 new",
		"compacted":     "26 27 28 29 30 31 32 33 34 35 36 37 38 39 new",
		"transactional": "0 1031 new",
	} {
		client := connect(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
		defer client.Close()
		must(t, client.ProduceSync(ctx, &kgo.Record{Topic: topic, Key: []byte("k"), Value: []byte("new")}).FirstErr())
		var got []string
		for ctx.Err() == nil && (len(got) == 0 || got[len(got)-1] != "new") {
			client.PollFetches(ctx).EachRecord(func(r *kgo.Record) { got = append(got, string(r.Value)) })
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s holds %v", topic, got)
		}
	}
	offsets, err := admin.FetchOffsets(ctx, "readers")
	must(t, err)
	if got := offsets["plain"][0].At; got != 20 {
		t.Errorf("the group is at %d", got)
	}
	// The id itself expires within a month, but its coordinator still has to read the log.
	writer := connect(kgo.TransactionalID("writer"))
	defer writer.Close()
	_, _, err = writer.ProducerID(ctx)
	must(t, err)
}
