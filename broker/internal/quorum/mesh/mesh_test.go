package mesh

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/peer"
	"github.com/brokerlab/brokerlab/broker/internal/simnet"
)

func start(t *testing.T, n *simnet.Network, id int32, clusterID string) *Mesh {
	t.Helper()
	addresses := map[int32]string{1: "a:1", 2: "b:1"}
	host := n.Host(addresses[id][:1])
	listener, err := host.Listen(addresses[id])
	if err != nil {
		t.Fatal(err)
	}
	network := peer.Start(peer.Config{Self: id, Addresses: addresses, Listener: listener, Dial: host.Dial, Logger: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { _ = network.Close() })
	m := New(network, clusterID)
	t.Cleanup(m.Start())
	return m
}

func expect(t *testing.T, m *Mesh, from int32, message string) {
	t.Helper()
	if got := <-m.Events(); got.From != from || string(got.Message) != message {
		t.Fatalf("got %q from node %d, want %q from node %d", got.Message, got.From, message, from)
	}
}

func TestASilentLinkIsNoticedAndMended(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := simnet.New()
		a, b := start(t, n, 1, "ours"), start(t, n, 2, "ours")
		expect(t, a, 2, "")
		expect(t, b, 1, "")
		time.Sleep(3 * silenceLimit) // an idle link is not a silent one
		b.Send(1, []byte("hello"))
		expect(t, a, 2, "hello")

		n.Block("a", "b", true)
		time.Sleep(silenceLimit + pingInterval)
		if a.Connected(2) || b.Connected(1) || a.Send(2, []byte("lost")) {
			t.Error("the link is still up")
		}
		n.Block("a", "b", false)
		expect(t, a, 2, "")
		expect(t, b, 1, "")
		a.Send(2, []byte("again"))
		expect(t, b, 1, "again")
	})
}

func TestAFullQueueDrops(t *testing.T) {
	for _, messageBytes := range []int{1 << 10, 1 << 20} {
		synctest.Test(t, func(t *testing.T) {
			n := simnet.New()
			a, _ := start(t, n, 1, "ours"), start(t, n, 2, "ours")
			expect(t, a, 2, "")
			n.Block("a", "b", true)
			limit := 2 * min(maxQueuedMessages, maxQueuedBytes/messageBytes)
			for sent, message := 0, make([]byte, messageBytes); a.Send(2, message); sent++ {
				if sent > limit {
					t.Fatalf("queued %d messages of %d bytes", sent, messageBytes)
				}
			}
		})
	}
}

func TestAnotherClusterGetsNoLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := simnet.New()
		a, b := start(t, n, 1, "ours"), start(t, n, 2, "theirs")
		time.Sleep(time.Second)
		if len(a.Events())+len(b.Events()) > 0 {
			t.Error("they were linked")
		}
	})
}
