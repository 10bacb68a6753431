package broker_test

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/broker"
	"github.com/brokerlab/brokerlab/broker/internal/socket"
)

func httpGet(t *testing.T, addr, path string) (status int, body string) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	reply, err := client.Get("http://" + addr + path)
	must(t, err)
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	must(t, err)
	return reply.StatusCode, string(text)
}

// sumOf adds up the series of a metric whose labels contain all the given ones.
func sumOf(t *testing.T, b *broker.Broker, name string, labels ...string) (sum float64) {
	t.Helper()
	status, page := httpGet(t, b.MetricsAddr(), "/metrics")
	if status != http.StatusOK {
		t.Fatalf("status %d: %s", status, page)
	}
	for line := range strings.Lines(page) {
		matches := strings.HasPrefix(line, "brokerlab_"+name+"{")
		for _, label := range labels {
			matches = matches && strings.Contains(line, label)
		}
		if fields := strings.Fields(line); matches {
			value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			must(t, err)
			sum += value
		}
	}
	return sum
}

func awaitSum(t *testing.T, b *broker.Broker, want float64, name string, labels ...string) {
	t.Helper()
	waitUntil(t, fmt.Sprintf("%s%v to add up to %v", name, labels, want), func() bool { return sumOf(t, b, name, labels...) == want })
}

func TestMetricsOfALocalClusterAddUpAndAreAllInTheManual(t *testing.T) {
	t.Parallel()
	ctx, b := t.Context(), start(t, broker.Config{Listen: anyPort, Metrics: anyPort, Nodes: 3})
	client := connect(t, b, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	admin := kadm.NewClient(client)
	_, err := admin.CreateTopic(ctx, 2, 3, nil, "t")
	must(t, err)
	must(t, b.CatchUp(ctx))
	for range 10 {
		must(t, client.ProduceSync(ctx, &kgo.Record{Topic: "t", Partition: 1}).FirstErr())
	}
	var offsets kadm.Offsets
	offsets.AddOffset("t", 1, 3, -1)
	for _, group := range []string{"a \"quoted\"\ngroup", "not UTF-8: \xff"} {
		waitUntil(t, "a commit", func() bool { return admin.CommitAllOffsets(ctx, group, offsets) == nil })
	}

	const topic = `topic="t"`
	awaitSum(t, b, 10, "topic_records_in_total", topic)
	awaitSum(t, b, 10, "partition_high_watermark", topic, `partition="1"`)
	awaitSum(t, b, 6, "partition_in_sync_replicas", topic)
	awaitSum(t, b, 7, "group_lag", `group="a \"quoted\"\ngroup"`, topic, `partition="1"`)
	awaitSum(t, b, 1, "omitted", `kind="offset"`)
	awaitSum(t, b, 1, "quorum_leader")
	awaitSum(t, b, 3, "ready")
	written := sumOf(t, b, "topic_bytes_in_total", topic)
	awaitSum(t, b, 3*written, "topic_log_bytes", topic)
	if produced := sumOf(t, b, "request_duration_seconds_count", `api="Produce"`); produced < 10 || written == 0 {
		t.Errorf("%v requests wrote %v bytes", produced, written)
	}

	manual, err := os.ReadFile("../docs/monitoring.md")
	must(t, err)
	_, page := httpGet(t, b.MetricsAddr(), "/metrics")
	for _, family := range regexp.MustCompile(`# TYPE brokerlab_(\w+)`).FindAllStringSubmatch(page, -1) {
		if !strings.Contains(string(manual), "`"+family[1]+"`") {
			t.Errorf("docs/monitoring.md does not list %s", family[1])
		}
	}
}

func TestMetricsBeyondTheirLimitsAreCountedAndLeftOut(t *testing.T) {
	t.Parallel()
	b := start(t, broker.Config{Listen: anyPort, Metrics: anyPort})
	_, err := kadm.NewClient(connect(t, b)).CreateTopic(t.Context(), 10_005, 1, nil, "t")
	must(t, err)
	_, page := httpGet(t, b.MetricsAddr(), "/metrics")
	if shown := strings.Count(page, "brokerlab_partition_in_sync_replicas{"); shown != 10_000 {
		t.Errorf("%d partitions have series", shown)
	}
	if want := `brokerlab_omitted{kind="partition",node="1"} 5` + "\n"; !strings.Contains(page, want) {
		t.Errorf("there is no line %s", want)
	}
}

// metricsAddress is a log that passes on where metrics are served, which Start does not say until it returns.
type metricsAddress chan string

func (found metricsAddress) Write(line []byte) (int, error) {
	if _, addr, ok := strings.Cut(string(line), `msg="serving metrics" address=`); ok {
		found <- strings.TrimSpace(addr)
	}
	return len(line), nil
}

func TestANodeIsReadyOnlyWithAMajorityAndCountsItsElections(t *testing.T) {
	peers := map[int]string{}
	var reserved []net.Listener
	for id := 1; id <= 3; id++ {
		listener, err := net.Listen("tcp", anyPort)
		must(t, err)
		peers[id], reserved = listener.Addr().String(), append(reserved, listener)
	}
	nodes, errs, found := make([]*broker.Broker, 3), make(chan error, 3), make(metricsAddress, 6)
	launch := func(i int) (metrics string) {
		must(t, socket.Unlisten(reserved[i].(*net.TCPListener)))
		go func() {
			var err error
			nodes[i], err = broker.Start(t.Context(), broker.Config{
				Listen: anyPort, Metrics: anyPort, NodeID: i + 1, Peers: peers, Logger: slog.New(slog.NewTextHandler(found, nil)),
				Settings: map[string]string{"broker.heartbeat.interval.ms": "50"},
			})
			if errs <- err; err != nil {
				found <- ""
			}
		}()
		if metrics = <-found; metrics == "" {
			t.Fatal(<-errs)
		}
		return metrics
	}
	first := launch(0)
	answers := func(path string, want int) bool { status, _ := httpGet(t, first, path); return status == want }
	if !answers("/healthz", http.StatusOK) || !answers("/readyz", http.StatusServiceUnavailable) || !answers("/metrics", http.StatusOK) {
		t.Error("a node that waits for its peers must be healthy, and not ready")
	}
	launch(1)
	launch(2)
	for range nodes {
		must(t, <-errs)
	}
	for _, n := range nodes {
		t.Cleanup(func() { must(t, n.Close()) })
	}
	waitUntil(t, "readiness", func() bool { return answers("/readyz", http.StatusOK) })

	_, err := kadm.NewClient(connect(t, nodes[0])).CreateTopic(t.Context(), 3, 3, nil, "t")
	must(t, err)
	must(t, nodes[2].CatchUp(t.Context()))
	must(t, nodes[2].Close())
	waitUntil(t, "the others to take over", func() bool {
		both := func(name string) float64 { return sumOf(t, nodes[0], name) + sumOf(t, nodes[1], name) }
		return both("under_replicated_partitions") == 3 && both("leader_elections_total") >= 1
	})
	must(t, nodes[1].Close())
	waitUntil(t, "the end of readiness", func() bool { return answers("/readyz", http.StatusServiceUnavailable) })
	if !answers("/healthz", http.StatusOK) {
		t.Error("a node that is cut off must stay healthy")
	}
}

func TestABadOrTakenMetricsAddressIsRefused(t *testing.T) {
	wantOneLine(t, broker.Config{Metrics: "9404"}.Validate(), `metrics address "9404"`)
	taken := start(t, broker.Config{Listen: anyPort, Metrics: anyPort}).MetricsAddr()
	wantRefusal(t, broker.Config{Listen: anyPort, Metrics: taken}, "cannot listen on "+taken)
}
