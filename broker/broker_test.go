package broker_test

import (
	"crypto/tls"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab/broker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const anyPort = "127.0.0.1:0"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, config broker.Config) *broker.Broker {
	t.Helper()
	b, err := broker.Start(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { must(t, b.Close()) })
	return b
}

func connect(t *testing.T, b *broker.Broker, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.Addr()))...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

func wantOneLine(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line with %q", err, want)
	}
}

func wantRefusal(t *testing.T, config broker.Config, want string) {
	t.Helper()
	b, err := broker.Start(t.Context(), config)
	if wantOneLine(t, err, want); err == nil {
		must(t, b.Close())
	}
}

func TestValidate(t *testing.T) {
	must(t, broker.Config{}.Validate())
	for want, config := range map[string]broker.Config{
		`listen address "9092": want HOST:PORT`: {Listen: "9092"},
		`want a port from 0 to 65535`:           {Listen: "localhost:70000"},
		`advertised address "0.0.0.0:9092"`:     {Advertise: "0.0.0.0:9092"},
		`advertised address "localhost:0"`:      {Advertise: "localhost:0"},
		`the nearest is "log.segment.bytes"`:    {Settings: map[string]string{"log.segments.byte": "1"}},
		`want a whole number`:                   {Settings: map[string]string{"log.retention.bytes": "1GiB"}},
		`fetch.path="mmap"`:                     {Settings: map[string]string{"fetch.path": "mmap"}},
		`want delete, compact`:                  {Settings: map[string]string{"log.cleanup.policy": "shred"}},
		`list this node among them`:             {NodeID: 3, Peers: map[int]string{1: "localhost:1", 2: "localhost:2"}},
		`have the same address`:                 {Peers: map[int]string{1: "localhost:1", 2: "localhost:1"}},
		`also the one for clients`:              {Peers: map[int]string{1: "127.0.0.1:9092", 2: "localhost:1"}},
		`peer 2's address "0.0.0.0:1"`:          {Peers: map[int]string{1: "localhost:1", 2: "0.0.0.0:1"}},
		`needs a secret for its peers`:          {Peers: map[int]string{1: "localhost:1", 2: "localhost:2"}, Users: map[string]string{"a": "b"}},
		`at least 16 bytes`:                     {PeerSecret: "short"},
		`TLS needs a certificate`:               {TLS: new(tls.Config)},
		`neither of them empty`:                 {Users: map[string]string{"a": ""}},
		`at least twice`:                        {Settings: map[string]string{"broker.session.timeout.ms": "300"}},
		`two different values`:                  {Settings: map[string]string{"flush.ms": "1", "log.flush.interval.ms": "2"}},
	} {
		wantOneLine(t, config.Validate(), want)
	}
}

func TestPortAndFolderAreExclusiveUntilClose(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "yet")
	first := start(t, broker.Config{Listen: anyPort, DataDir: dir})
	wantRefusal(t, broker.Config{Listen: first.Addr(), DataDir: t.TempDir()}, "cannot listen on "+first.Addr())
	wantRefusal(t, broker.Config{Listen: anyPort, DataDir: dir}, "locked by another running broker")
	must(t, first.Close())
	start(t, broker.Config{Listen: anyPort, DataDir: dir})
}

func TestUnusableFoldersAreRefusedAndLeftAlone(t *testing.T) {
	const ours = `{"format": 1, "node_id": 1}`
	for want, files := range map[string]map[string]string{
		"not a brokerlab data folder": {"thesis.tex": "precious"},
		"format 2, which is newer":    {"brokerlab.json": `{"format": 2}`},
		"brokerlab.json is damaged":   {"brokerlab.json": "{"},
		"belongs to node 2":           {"brokerlab.json": `{"format": 1, "node_id": 2}`},
		"metadata folder is missing":  {"brokerlab.json": ours, "logs/a-0/00000000000000000000.log": "precious"},
	} {
		dir := t.TempDir()
		for name, content := range files {
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750))
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
		wantRefusal(t, broker.Config{Listen: anyPort, DataDir: dir}, want)
		for name, content := range files {
			if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != content {
				t.Errorf("%s now holds %q, %v", name, got, err)
			}
		}
	}
}

func TestTemporaryFolderGoesWithTheBroker(t *testing.T) {
	parent := t.TempDir()
	t.Setenv("TMPDIR", parent)
	t.Setenv("TMP", parent)
	b := start(t, broker.Config{Listen: anyPort})
	during, _ := os.ReadDir(parent)
	must(t, b.Close())
	if after, _ := os.ReadDir(parent); len(during) != 1 || len(after) != 0 {
		t.Errorf("%v while running, %v afterwards", during, after)
	}
}

func TestWarnsOnlyBeyondLoopback(t *testing.T) {
	for listen, want := range map[string]bool{anyPort: false, "0.0.0.0:0": true} {
		var log strings.Builder
		must(t, start(t, broker.Config{Listen: listen, Logger: slog.New(slog.NewTextHandler(&log, nil))}).Close())
		if strings.Contains(log.String(), "beyond loopback") != want {
			t.Errorf("%s logged %q", listen, log.String())
		}
	}
}

func TestTheLongestIntervalIsNoOverflow(t *testing.T) {
	b := start(t, broker.Config{Listen: anyPort, Settings: map[string]string{"log.cleaner.backoff.ms": "9223372036854775807"}})
	must(t, connect(t, b).Ping(t.Context()))
}

func TestAdvertise(t *testing.T) {
	b := start(t, broker.Config{Listen: anyPort, Advertise: "localhost:1234"})
	resp, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), connect(t, b).SeedBrokers()[0])
	must(t, err)
	if got := resp.Brokers[0]; got.NodeID != 1 || got.Host != "localhost" || got.Port != 1234 {
		t.Errorf("got %+v", got)
	}
}

func TestFranzGoCarriesOnAcrossARestart(t *testing.T) {
	config := broker.Config{Listen: anyPort, DataDir: t.TempDir()}
	b := start(t, config)
	config.Listen = b.Addr()
	client := connect(t, b, kgo.DefaultProduceTopic("t"), kgo.MetadataMinAge(10*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 10 * time.Millisecond }))
	_, err := kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, nil, "t")
	must(t, err)
	client.AddConsumeTopics("t")
	for offset, value := range []string{"before", "after"} {
		sent := &kgo.Record{Key: []byte("key"), Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("v")}}}
		must(t, client.ProduceSync(t.Context(), sent).FirstErr())
		fetches := client.PollFetches(t.Context())
		must(t, fetches.Err())
		got := fetches.Records()[0]
		if got.Offset != int64(offset) || got.LeaderEpoch != int32(offset) || string(got.Value) != value || string(got.Key) != "key" || len(got.Headers) != 1 {
			t.Errorf("got %+v", got)
		}
		must(t, b.Close())
		b = start(t, config)
	}
}
