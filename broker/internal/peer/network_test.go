package peer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/simnet"
)

var pair = map[int32]string{1: "a:1", 2: "b:1"}

func start(t *testing.T, links *simnet.Network, self int32, addresses map[int32]string) *Network {
	t.Helper()
	name, _, _ := strings.Cut(addresses[self], ":")
	host := links.Host(name)
	listener, err := host.Listen(addresses[self])
	if err != nil {
		t.Fatal(err)
	}
	n := Start(Config{Self: self, Addresses: addresses, Listener: listener, Dial: host.Dial, Logger: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { _ = n.Close() })
	return n
}

func greeter(word string) Handler {
	return func(_ context.Context, from int32, conn net.Conn) { fmt.Fprint(conn, word, " ", from) }
}

func listen(_ context.Context, _ int32, conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

func dial(t *testing.T, n *Network, to int32, purpose Purpose) net.Conn {
	t.Helper()
	conn, err := n.Dial(t.Context(), to, purpose)
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

// expect reads until the other end hangs up.
func expect(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	if got, err := io.ReadAll(conn); err != nil || string(got) != want {
		t.Errorf("read %q, %v; want %q", got, err, want)
	}
}

func TestConnectionsReachTheirPurpose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		links := simnet.New()
		a, b := start(t, links, 1, pair), start(t, links, 2, pair)
		stop := b.Serve(Raft, greeter("raft"))
		b.Serve(Fetch, greeter("fetch"))
		expect(t, dial(t, a, 2, Raft), "raft 1")
		expect(t, dial(t, a, 2, Heartbeat), "")
		stop()
		expect(t, dial(t, a, 2, Raft), "")
		expect(t, dial(t, a, 2, Fetch), "fetch 1")
	})
}

func TestStopAndCloseEndHandlersAndWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		links := simnet.New()
		a, b := start(t, links, 1, pair), start(t, links, 2, pair)
		returned := 0
		slow := func(ctx context.Context, from int32, conn net.Conn) {
			listen(ctx, from, conn)
			time.Sleep(time.Second)
			returned++
		}
		stop := b.Serve(Raft, slow)
		b.Serve(Fetch, slow)
		raft, fetch := dial(t, a, 2, Raft), dial(t, a, 2, Fetch)
		synctest.Wait()
		if stop(); returned != 1 {
			t.Errorf("%d handlers returned before stop did", returned)
		}
		if err := b.Close(); err != nil || returned != 2 {
			t.Errorf("%d handlers returned before Close did: %v", returned, err)
		}
		expect(t, raft, "")
		expect(t, fetch, "")
	})
}

func TestWrongGreetingsAreHungUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		links := simnet.New()
		b := start(t, links, 2, pair)
		b.Serve(Raft, greeter("raft"))
		b.Serve(Join, greeter("join"))
		confused := start(t, links, 1, map[int32]string{1: "a:1", 3: "b:1"})
		expect(t, dial(t, confused, 3, Join), "")
		stranger := start(t, links, 4, map[int32]string{2: "b:1", 4: "d:1"})
		expect(t, dial(t, stranger, 2, Raft), "")
		expect(t, dial(t, stranger, 2, Join), "join 4")
		for _, text := range []string{"", "a client that took the wrong address"} {
			conn, err := links.Host("client").Dial(t.Context(), "b:1")
			if err != nil {
				t.Fatal(err)
			}
			fmt.Fprint(conn, text)
			expect(t, conn, "")
		}
	})
}

func TestConnectionsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		links := simnet.New()
		a, b := start(t, links, 1, pair), start(t, links, 2, pair)
		b.Serve(Fetch, listen)
		b.Serve(Raft, greeter("raft"))
		var last net.Conn
		for range maxConnections {
			last = dial(t, a, 2, Fetch)
		}
		if conn, err := a.Dial(t.Context(), 2, Raft); err == nil {
			expect(t, conn, "")
		}
		_ = last.Close()
		synctest.Wait()
		expect(t, dial(t, a, 2, Raft), "raft 1")
	})
}

func TestDialTellsRefusalFromSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		links := simnet.New()
		a := start(t, links, 1, pair)
		if _, err := a.Dial(t.Context(), 2, Raft); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a silent host: %v", err)
		}
		links.Host("b")
		if _, err := a.Dial(t.Context(), 2, Raft); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("a host that does not listen: %v", err)
		}
		if _, err := a.Dial(t.Context(), 3, Raft); err == nil || !slices.Equal(a.Others(), []int32{2}) {
			t.Errorf("a node that is not among %v: %v", a.Others(), err)
		}
	})
}

func TestALoneNodeNeedsNoListener(t *testing.T) {
	n := Start(Config{Self: 7})
	n.Serve(Raft, listen)()
	if err := n.Close(); err != nil || n.Self() != 7 || len(n.Others()) != 0 {
		t.Errorf("node %d among %v: %v", n.Self(), n.Others(), err)
	}
}
