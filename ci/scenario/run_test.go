package scenario

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/testenv"
)

func TestMain(m *testing.M) {
	if habit := os.Getenv(habitVariable); habit != "" {
		fmt.Println(serveWithHabit(habit))
		os.Exit(1)
	}
	// The runs mostly wait, so more fit than there are cores. A -parallel flag still wins.
	if err := flag.Set("test.parallel", strconv.Itoa(max(runsAtOnce, runtime.GOMAXPROCS(0)))); err != nil {
		panic(err)
	}
	testenv.Main(m)
}

// quick is a short run that a busy test machine cannot make inconclusive.
func quick(t *testing.T, settings ...string) *Scenario {
	t.Helper()
	return quickFrom(t, "steady", settings...)
}

func quickFrom(t *testing.T, builtin string, settings ...string) *Scenario {
	t.Helper()
	source := Source{Scenario: builtin}
	defaults := []string{"workload.rate=2000", "workload.size=100", "workload.warmup=0s", "workload.duration=1s", "workload.max_lag=1m"}
	for _, setting := range slices.Concat(defaults, settings) {
		key, value, _ := strings.Cut(setting, "=")
		source.Overrides = append(source.Overrides, Override{Flag: "--set", Key: key, Value: value})
	}
	s, err := Load(source)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func mustRun(t *testing.T, s *Scenario, want result.Verdict) *result.Run {
	t.Helper()
	options := Options{Dir: t.TempDir()}
	if s.spec.Target.System == "reference" {
		options.Binary = testenv.Binary(t)
	}
	outcome, err := s.Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	r, err := result.Load(outcome.Dir)
	if err != nil {
		t.Fatal(err)
	}
	if r.Verdict != want || string(outcome.Verdict) != string(want) {
		t.Fatalf("verdict is %s, want %s\nreasons: %q\nwarnings: %q\nanomalies: %+v", r.Verdict, want, r.Reasons, r.Warnings,
			slices.DeleteFunc(r.Anomalies, func(a result.Anomaly) bool { return a.Count == 0 }))
	}
	return r
}

func anomaly(t *testing.T, r *result.Run, kind string) result.Anomaly {
	t.Helper()
	i := slices.IndexFunc(r.Anomalies, func(a result.Anomaly) bool { return a.Kind == kind })
	if i < 0 {
		t.Fatalf("no check for %s", kind)
	}
	return r.Anomalies[i]
}

func hasSentence(sentences []string, part string) bool {
	return slices.ContainsFunc(sentences, func(s string) bool { return strings.Contains(s, part) })
}

// once edits the first batch that has two records.
func once(edit func([]kmsg.Record) []kmsg.Record) tampering {
	done := false
	return tampering{records: func(records []kmsg.Record) []kmsg.Record {
		if done || len(records) < 2 {
			return records
		}
		done = true
		return edit(records)
	}}
}

// nthReply tampers with one reply: the nth of that key that has at least minBytes.
func nthReply(key kmsg.Key, minBytes, n int, tamper func(frame []byte) bool) tampering {
	return tampering{reply: func(k kmsg.Key, frame []byte) bool {
		if k != key || len(frame) < minBytes {
			return true
		}
		n--
		return n != 0 || tamper(frame)
	}}
}

func dropFirst(r []kmsg.Record) []kmsg.Record { return r[1:] }

func TestOneWrongMessageIsCaughtByName(t *testing.T) {
	t.Parallel()
	edits := map[string]func([]kmsg.Record) []kmsg.Record{
		"lost":      dropFirst,
		"duplicate": func(r []kmsg.Record) []kmsg.Record { return append(r, r[0]) },
		"reordered": func(r []kmsg.Record) []kmsg.Record { r[0], r[1] = r[1], r[0]; return r },
		"corrupt":   func(r []kmsg.Record) []kmsg.Record { r[0].Value[50] ^= 1; return r },
	}
	for kind, edit := range edits {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			// Without idempotence the broker does not notice that a batch changed its length.
			r := mustRun(t, quick(t, "target="+tamperedBroker(t, once(edit)), "workload.idempotence=false", "workload.linger=20ms"), result.Fail)
			for other := range edits {
				want := int64(0)
				if other == kind {
					want = 1
				}
				if a := anomaly(t, r, other); a.Count != want || a.Allowed || len(a.Examples) != int(want) {
					t.Errorf("got %+v, want a count of %d", a, want)
				}
			}
		})
	}
}

func TestABatchWithAWrongCRCIsCorruptAndTheRestIsStillRead(t *testing.T) {
	t.Parallel()
	url := tamperedBroker(t, nthReply(kmsg.Fetch, 200, 1, func(frame []byte) bool { frame[len(frame)-20] ^= 1; return true }))
	r := mustRun(t, quick(t, "target="+url, "workload.partitions=1"), result.Fail)
	if anomaly(t, r, "corrupt").Count != 1 || anomaly(t, r, "lost").Count != 0 || r.Messages.Received != 2000 || len(r.Reasons) != 1 {
		t.Errorf("got %+v with %+v; reasons %q", r.Messages, r.Anomalies, r.Reasons)
	}
}

func TestALostAcknowledgement(t *testing.T) {
	t.Parallel()
	run := func(t *testing.T, want result.Verdict, settings ...string) result.Anomaly {
		t.Parallel()
		url := tamperedBroker(t, nthReply(kmsg.Produce, 0, 2, func([]byte) bool { return false }))
		return anomaly(t, mustRun(t, quick(t, append(settings, "target="+url)...), want), "duplicate")
	}
	t.Run("repeats nothing with idempotence", func(t *testing.T) {
		if a := run(t, result.Pass); a.Count != 0 || a.Allowed {
			t.Errorf("got %+v", a)
		}
	})
	t.Run("excuses duplicates without it", func(t *testing.T) {
		if a := run(t, result.Pass, "workload.acks=1"); a.Count == 0 || !a.Allowed {
			t.Errorf("got %+v", a)
		}
	})
	t.Run("excuses nothing that is required", func(t *testing.T) {
		if a := run(t, result.Fail, "workload.acks=1", "require=no-duplicates"); a.Count == 0 || a.Allowed {
			t.Errorf("got %+v", a)
		}
	})
}

func TestFireAndForgetCountsItsLossButAllowsIt(t *testing.T) {
	t.Parallel()
	r := mustRun(t, quick(t, "target="+tamperedBroker(t, once(dropFirst)), "workload.acks=0", "workload.linger=20ms"), result.Pass)
	if a := anomaly(t, r, "lost"); a.Count != 1 || !a.Allowed {
		t.Errorf("got %+v", a)
	}
}

func TestABrokerThatStallsForOneSecondInTenFailsAThresholdOnP99(t *testing.T) {
	t.Parallel()
	url := tamperedBroker(t, nthReply(kmsg.Produce, 0, 10, func([]byte) bool { time.Sleep(time.Second); return true }))
	r := mustRun(t, quick(t, "target="+url, "workload.duration=10s", "workload.buffer_size=4KiB", "workload.rate=500", "expect.publish_p99=500ms"), result.Fail)
	if r.Latency.Publish.P99 < 890_000 || r.Latency.EndToEnd.P99 < 890_000 || !hasSentence(r.Reasons, "publish_p99") {
		t.Errorf("p99 is %d µs to publish and %d µs end to end; reasons: %q", r.Latency.Publish.P99, r.Latency.EndToEnd.P99, r.Reasons)
	}
}

func TestEveryCodecCompressesAndVerifies(t *testing.T) {
	t.Parallel()
	url := tamperedBroker(t, tampering{})
	for _, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		t.Run(codec, func(t *testing.T) {
			t.Parallel()
			r := mustRun(t, quick(t, "target="+url, "workload.compression="+codec, "workload.compressibility=0.8", "workload.size=1KiB",
				"workload.keys=50", "workload.topics=2", "workload.producers=2", "workload.subscriptions=2", "workload.consumers=2"), result.Pass)
			if want := (result.Messages{Sent: 2000, Acked: 2000, Received: 4000, ReadBack: 2000}); r.Messages != want {
				t.Errorf("got %+v, want %+v", r.Messages, want)
			}
			if ratio := r.Throughput.CompressionRatio; (codec == "none") != (ratio > 0.5) {
				t.Errorf("batches were compressed to %.2f", ratio)
			}
		})
	}
}

func TestAGuestDeletesItsOwnTopicsAndNoOthers(t *testing.T) {
	t.Parallel()
	url := tamperedBroker(t, tampering{})
	conn, err := kgo.NewClient(kgo.SeedBrokers(strings.TrimPrefix(url, "kafka://")))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	admin := kadm.NewClient(conn)
	if _, err := admin.CreateTopic(t.Context(), 1, 1, nil, "brokerlab-theirs"); err != nil {
		t.Fatal(err)
	}
	mustRun(t, quick(t, "target="+url), result.Pass)

	dir := filepath.Join(t.TempDir(), "run")
	_, err = quick(t, "target="+url, "workload.topic_settings.max.message.bytes=50").Run(t.Context(), Options{Dir: dir})
	if !errors.Is(err, ErrBadInput) || !strings.Contains(err.Error(), "max.message.bytes") {
		t.Errorf("an impossible setting gave %v", err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("a run that never began left its folder")
	}
	if topics, err := admin.ListTopics(t.Context()); err != nil || !slices.Equal(topics.Names(), []string{"brokerlab-theirs"}) {
		t.Errorf("the topics are %v (%v)", topics.Names(), err)
	}
}
