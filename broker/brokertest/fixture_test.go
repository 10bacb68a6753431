package brokertest

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	topic = "orders"
	// moment is how long a test listens to conclude that nothing comes.
	moment = 150 * time.Millisecond
)

// neverTimeOut leaves a refusal or a hand-over as the only way to a new leader.
var neverTimeOut = WithSettings(map[string]string{"broker.session.timeout.ms": "3600000", "replica.lag.time.max.ms": "3600000"})

// fixture is a cluster with one partition, whose helpers fail the test.
type fixture struct {
	*Cluster
	t   testing.TB
	ctx context.Context
}

func newFixture(t testing.TB, options ...Option) fixture {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	f := fixture{New(t, options...), t, ctx}
	must(t, f.CreateTopic(ctx, topic, 1, nil))
	return f
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func wantList(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func (f fixture) do(fault func(context.Context, string) error, nodes ...string) {
	f.t.Helper()
	for _, node := range nodes {
		must(f.t, fault(f.ctx, node))
	}
}

func (f fixture) leader() string {
	f.t.Helper()
	leader, err := f.Leader(f.ctx, topic, 0)
	must(f.t, err)
	return leader
}

func (f fixture) settledInSync() []string {
	f.t.Helper()
	must(f.t, f.Settle(f.ctx))
	inSync, err := f.InSync(f.ctx, topic, 0)
	must(f.t, err)
	return inSync
}

func (f fixture) others(node string) []string {
	return slices.DeleteFunc(f.Nodes(), func(other string) bool { return other == node })
}

func (f fixture) addr(node string) string { return f.Addrs()[slices.Index(f.Nodes(), node)] }

// client is seeded with the leader alone, so that it waits for no silent node.
func (f fixture) client(options ...kgo.Opt) *kgo.Client {
	f.t.Helper()
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(f.addr(f.leader())), kgo.DefaultProduceTopic(topic), kgo.MetadataMinAge(10*time.Millisecond), kgo.ProducerLinger(0))...)
	must(f.t, err)
	return client
}

func (f fixture) write(value string, options ...kgo.Opt) {
	f.t.Helper()
	client := f.client(options...)
	defer client.Close()
	must(f.t, client.ProduceSync(f.ctx, kgo.StringRecord(value)).FirstErr())
}

func (f fixture) writeToLeaderOnly(value string) {
	f.t.Helper()
	f.write(value, kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
}

// log returns the partition's values. It finds their end by writing a marker.
func (f fixture) log() (values []string) {
	f.t.Helper()
	client := f.client(kgo.ConsumeTopics(topic), kgo.FetchMaxWait(moment))
	defer client.Close()
	marker, err := client.ProduceSync(f.ctx, kgo.StringRecord("")).First()
	must(f.t, err)
	for {
		fetches := client.PollFetches(f.ctx)
		must(f.t, fetches.Err())
		for record := range fetches.RecordsAll() {
			if record.Offset == marker.Offset {
				return values
			}
			if len(record.Value) > 0 {
				values = append(values, string(record.Value))
			}
		}
	}
}

// metadata returns what a node tells clients about every topic.
func (f fixture) metadata(node string) *kmsg.MetadataResponse {
	f.t.Helper()
	resp := &kmsg.MetadataResponse{Version: 8}
	must(f.t, exchange(f.ctx, f.addr(node), &kmsg.MetadataRequest{Version: 8}, resp))
	return resp
}

func (f fixture) runOf(node string) *run {
	id, _ := strconv.Atoi(node)
	return f.members[id-1].run.Load()
}

func (f fixture) partitionOn(node string) (p controller.Partition) {
	f.runOf(node).node.View(func(state *controller.State) { p = state.TopicByName(topic).Partitions[0] })
	return p
}

// connect returns a connection that the node has accepted and answered on.
func (f fixture) connect(node string) net.Conn {
	f.t.Helper()
	socket, err := net.Dial("tcp", f.addr(node))
	must(f.t, err)
	f.t.Cleanup(func() { _ = socket.Close() })
	ask(f.t, socket)
	_, err = socket.Read(make([]byte, 4096))
	must(f.t, err)
	return socket
}

func ask(t testing.TB, socket net.Conn) {
	t.Helper()
	_, err := socket.Write(kmsg.NewRequestFormatter().AppendRequest(nil, new(kmsg.ApiVersionsRequest), 1))
	must(t, err)
}

func wantSilence(t testing.TB, socket net.Conn) {
	t.Helper()
	must(t, socket.SetReadDeadline(time.Now().Add(moment)))
	if n, err := socket.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("read %d bytes and %v, want silence", n, err)
	}
}

func wantHangUp(t testing.TB, socket net.Conn) {
	t.Helper()
	must(t, socket.SetReadDeadline(time.Now().Add(patience)))
	if n, err := socket.Read(make([]byte, 1)); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("read %d bytes and %v, want the connection's end", n, err)
	}
}

func wantRefusal(t testing.TB, address string) {
	t.Helper()
	socket, err := net.Dial("tcp", address)
	if err == nil {
		_ = socket.Close()
	}
	wantError(t, err, "refused")
}
