package links

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/chaos"
)

const (
	patience = 30 * time.Second
	// quiet is how long nothing must arrive. A slow machine can only make that more true.
	quiet = 50 * time.Millisecond
)

var (
	out  = []chaos.Link{{From: chaos.Clients, To: "1"}}
	back = []chaos.Link{{From: "1", To: chaos.Clients}}
)

// rig is one route, from clients to node 1, whose both ends the test holds.
type rig struct {
	*testing.T
	*Network
	node    *net.TCPListener
	address string
}

func newRig(t *testing.T, kafka bool) *rig {
	node, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	r := &rig{T: t, Network: New(), node: node}
	r.must(err)
	t.Cleanup(func() {
		r.Close()
		_ = node.Close()
	})
	r.must(r.Add(Route{
		From: chaos.Clients, To: "1", Kafka: kafka,
		Listen: func() (net.Listener, error) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err == nil {
				r.address = listener.Addr().String()
			}
			return listener, err
		},
		Dial: func(ctx context.Context) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", node.Addr().String())
		},
	}))
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) keep(conn net.Conn, err error) net.Conn {
	r.Helper()
	r.must(err)
	r.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (r *rig) connect() (client, node net.Conn) {
	client = r.keep(net.Dial("tcp", r.address))
	r.must(r.node.SetDeadline(time.Now().Add(patience)))
	return client, r.keep(r.node.Accept())
}

func (r *rig) send(conn net.Conn, text string) {
	r.Helper()
	_, err := io.WriteString(conn, text)
	r.must(err)
}

func (r *rig) want(conn net.Conn, text string) {
	r.Helper()
	r.must(conn.SetReadDeadline(time.Now().Add(patience)))
	got := make([]byte, len(text))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != text {
		r.Fatalf("got %.40q and %v, want %.40q", got, err, text)
	}
}

func (r *rig) wantNothing(conn net.Conn, broken bool) {
	r.Helper()
	wait := quiet
	if broken {
		wait = patience
	}
	r.must(conn.SetReadDeadline(time.Now().Add(wait)))
	if n, err := conn.Read(make([]byte, 1)); n > 0 || errors.Is(err, os.ErrDeadlineExceeded) == broken {
		r.Fatalf("got %d bytes and %v, where broken should be %t", n, err, broken)
	}
}

// started returns the healing of a fault, which reports whether it bit.
func (r *rig) started(heal chaos.Heal, err error) func() bool {
	r.must(err)
	return func() bool {
		bite, err := heal(r.Context())
		r.must(err)
		return bite.Confirmed
	}
}

func (r *rig) impair(i chaos.Impairment) func() bool { return r.started(r.Impair(r.Context(), i)) }

func TestABlockHoldsOneDirectionAndLosesNothing(t *testing.T) {
	r := newRig(t, false)
	client, node := r.connect()
	heal, healOverlap := r.impair(chaos.Impairment{Links: back, Block: true}), r.impair(chaos.Impairment{Links: back, Block: true})
	r.send(node, "late")
	r.must(node.(*net.TCPConn).CloseWrite())
	r.send(client, "prompt")
	r.want(node, "prompt")
	r.wantNothing(client, false)
	healOverlap()
	r.wantNothing(client, false)
	r.must(until(func() bool { return r.links[back[0]].now().rules[0].bytes.Load() > 0 }))
	if !heal() {
		t.Error("it did not bite")
	}
	r.want(client, "late")
	r.wantNothing(client, true)
}

func until(reached func() bool) error {
	for deadline := time.Now().Add(patience); !reached(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return os.ErrDeadlineExceeded
		}
	}
	return nil
}

func TestNothingArrivesFromAConnectionOpenedDuringABlock(t *testing.T) {
	r := newRig(t, false)
	heal := r.impair(chaos.Impairment{Links: out, Block: true})
	doomed := r.keep(net.Dial("tcp", r.address))
	r.send(doomed, "never")
	r.must(until(func() bool { return r.links[out[0]].now().rules[0].connections.Load() > 0 }))
	heal()
	r.wantNothing(doomed, true)
	client, node := r.connect()
	r.send(client, "first")
	r.want(node, "first")
}

func TestAFaultOnAnIdleLinkDoesNotBite(t *testing.T) {
	r := newRig(t, true)
	for _, i := range []chaos.Impairment{{Block: true}, {Reset: true}, {Delay: time.Second}, {BytesPerSecond: 1}} {
		if i.Links = out; r.impair(i)() {
			t.Errorf("%+v bit", i)
		}
	}
	for _, a := range []chaos.Action{chaos.DropReply, chaos.HoldRequest, chaos.RepeatRequest} {
		if r.intercept(a)() {
			t.Errorf("%s bit", a)
		}
	}
}

func TestAResetBreaksBothEnds(t *testing.T) {
	r := newRig(t, false)
	client, node := r.connect()
	heal := r.impair(chaos.Impairment{Links: out, Reset: true})
	r.wantNothing(client, true)
	r.wantNothing(node, true)
	if !heal() {
		t.Error("it did not bite")
	}
}

func TestADeadNodeRefusesUnlessItsLinkIsBlocked(t *testing.T) {
	r := newRig(t, false)
	r.must(r.SetDown("1", true))
	if r.routes[0].listener != nil {
		t.Error("a dead node's port is open")
	}
	r.impair(chaos.Impairment{Links: out, Block: true})
	r.wantNothing(r.keep(net.Dial("tcp", r.address)), false)
}

func TestDelayAndBandwidthKeepOrderAndTakeAtLeastTheirTime(t *testing.T) {
	const least = 200 * time.Millisecond
	var text []byte
	for i := range 25_000 {
		text = binary.BigEndian.AppendUint32(text, uint32(i))
	}
	for name, i := range map[string]chaos.Impairment{
		"delay": {Links: out, Delay: least + 20*time.Millisecond, Jitter: 20 * time.Millisecond},
		// One connection alone would need half the time.
		"bandwidth": {Links: out, BytesPerSecond: int64(len(text)) * 8},
	} {
		r := newRig(t, false)
		client1, node1 := r.connect()
		client2, node2 := r.connect()
		heal, began := r.impair(i), time.Now()
		var sending sync.WaitGroup
		for _, client := range []net.Conn{client1, client2} {
			sending.Go(func() {
				for rest := text; len(rest) > 0; rest = rest[1000:] {
					_, _ = client.Write(rest[:1000])
				}
			})
		}
		r.want(node1, string(text))
		r.want(node2, string(text))
		sending.Wait()
		if took := time.Since(began); took < least || !heal() {
			t.Errorf("%s: took %v, or did not bite", name, took)
		}
	}
}

func (r *rig) intercept(a chaos.Action) func() bool {
	return r.started(r.Intercept(r.Context(), chaos.Interception{Action: a, Nodes: []string{"1"}, Request: "end-txn", Count: 1}))
}

func request(key kmsg.Key, id byte) string {
	return string([]byte{0, 0, 0, 10, 0, byte(key), 0, 0, 0, 0, 0, id, 'h', 'i'})
}

func reply(id byte) string { return string([]byte{0, 0, 0, 6, 0, 0, 0, id, 'o', 'k'}) }

func TestADroppedReplyFollowsARequestThatArrived(t *testing.T) {
	r := newRig(t, true)
	client, node := r.connect()
	heal := r.intercept(chaos.DropReply)
	requests := request(kmsg.Produce, 1) + request(kmsg.EndTxn, 2)
	r.send(client, requests)
	r.want(node, requests)
	r.send(node, reply(1))
	r.want(client, reply(1))
	r.send(node, reply(2))
	r.wantNothing(client, true)
	if !heal() {
		t.Error("it did not bite")
	}
}

func TestARepeatedRequestArrivesTwiceAndIsAnsweredOnce(t *testing.T) {
	r := newRig(t, true)
	client, node := r.connect()
	heal := r.intercept(chaos.RepeatRequest)
	r.send(client, request(kmsg.EndTxn, 1)+request(kmsg.EndTxn, 2))
	r.want(node, request(kmsg.EndTxn, 1)+request(kmsg.EndTxn, 1)+request(kmsg.EndTxn, 2))
	r.send(node, reply(1)+reply(1)+reply(2))
	r.want(client, reply(1)+reply(2))
	if !heal() {
		t.Error("it did not bite")
	}
}

func TestAHeldRequestOutlivesItsClient(t *testing.T) {
	r := newRig(t, true)
	client, node := r.connect()
	heal := r.intercept(chaos.HoldRequest)
	r.send(client, request(kmsg.Produce, 1)+request(kmsg.EndTxn, 2)+request(kmsg.Produce, 3))
	r.want(node, request(kmsg.Produce, 1))
	r.wantNothing(client, true)
	r.wantNothing(node, false)
	if !heal() {
		t.Error("it did not bite")
	}
	r.want(node, request(kmsg.EndTxn, 2))
	r.wantNothing(node, true)
}

func TestAHeldRequestWaitsBehindACut(t *testing.T) {
	t.Parallel()
	r := newRig(t, true)
	client, node := r.connect()
	release := r.intercept(chaos.HoldRequest)
	r.send(client, request(kmsg.EndTxn, 1))
	r.wantNothing(client, true)
	mend := r.impair(chaos.Impairment{Links: out, Block: true})
	if release() {
		t.Error("it counts as delivered")
	}
	r.wantNothing(node, false)
	mend()
	r.want(node, request(kmsg.EndTxn, 1))
}

func TestADelayHoldsThousandsOfSmallWrites(t *testing.T) {
	const writes = 10_000
	r := newRig(t, false)
	r.impair(chaos.Impairment{Links: out, Delay: time.Hour})
	p := &pump{link: r.routes[0].out, back: r.routes[0].back, from: iotest.OneByteReader(strings.NewReader(strings.Repeat("a", writes)))}
	p.to, _ = net.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { p.run(ctx, cancel) })
	r.must(until(func() bool { return p.queued.Load() == writes }))
}
