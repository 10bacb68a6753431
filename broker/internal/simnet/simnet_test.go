package simnet

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// connected runs a test with a connection from the host a to the host b.
func connected(t *testing.T, test func(t *testing.T, n *Network, a, b net.Conn)) {
	synctest.Test(t, func(t *testing.T) {
		n := New()
		listener, err := n.Host("b").Listen("b:1")
		expectError(t, err, nil)
		a, err := n.Host("a").Dial(t.Context(), "b:1")
		expectError(t, err, nil)
		b, err := listener.Accept()
		expectError(t, err, nil)
		test(t, n, a, b)
	})
}

func expectError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

func say(t *testing.T, c net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(c, text)
	expectError(t, err, nil)
}

// hear reads for a minute, or to the end.
func hear(t *testing.T, c net.Conn, want string, wantErr error) {
	t.Helper()
	_ = c.SetReadDeadline(time.Now().Add(time.Minute))
	got, err := io.ReadAll(c)
	expectError(t, err, wantErr)
	if string(got) != want {
		t.Fatalf("read %q, want %q", got, want)
	}
}

func dial(h *Host, address string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	_, err := h.Dial(ctx, address)
	return err
}

func TestAStreamArrivesWhole(t *testing.T) {
	connected(t, func(t *testing.T, n *Network, a, b net.Conn) {
		n.SetDelay("a", "b", time.Millisecond)
		sent := make([]byte, 5*bufferBytes+1)
		_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
		go func() {
			_, _ = a.Write(sent)
			_ = a.Close()
		}()
		if got, err := io.ReadAll(b); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("read %d bytes of %d: %v", len(got), len(sent), err)
		}
	})
}

func TestAFullBufferHoldsAWriter(t *testing.T) {
	connected(t, func(t *testing.T, _ *Network, a, b net.Conn) {
		time.AfterFunc(time.Second, func() { _ = a.SetDeadline(time.Now()) })
		written, err := a.Write(make([]byte, 2*bufferBytes))
		expectError(t, err, os.ErrDeadlineExceeded)
		if written != bufferBytes {
			t.Errorf("wrote %d bytes", written)
		}
		expectError(t, a.SetDeadline(time.Time{}), nil)
		time.AfterFunc(time.Second, func() { _ = b.Close() })
		_, err = a.Write([]byte("more"))
		expectError(t, err, syscall.ECONNRESET)
	})
}

func TestDelayKeepsTheOrder(t *testing.T) {
	connected(t, func(t *testing.T, n *Network, a, b net.Conn) {
		began := time.Now()
		n.SetDelay("a", "b", time.Second)
		say(t, a, "slow ")
		n.SetDelay("a", "b", 0)
		say(t, a, "fast")
		expectError(t, a.Close(), nil)
		hear(t, b, "slow fast", nil)
		if took := time.Since(began); took != time.Second {
			t.Errorf("took %v", took)
		}
	})
}

func TestBlockHoldsOneDirection(t *testing.T) {
	connected(t, func(t *testing.T, n *Network, a, b net.Conn) {
		say(t, a, "before")
		n.Block("a", "b", true)
		say(t, a, "during")
		say(t, b, "back")
		hear(t, a, "back", os.ErrDeadlineExceeded)
		expectError(t, a.Close(), nil)
		hear(t, b, "before", os.ErrDeadlineExceeded)
		expectError(t, dial(n.Host("a"), "b:1"), context.DeadlineExceeded)
		time.AfterFunc(time.Second, func() { n.Block("a", "b", false) })
		hear(t, b, "during", nil)
		expectError(t, dial(n.Host("a"), "b:1"), nil)
	})
}

func TestAKilledHostResetsAndRefuses(t *testing.T) {
	connected(t, func(t *testing.T, n *Network, a, b net.Conn) {
		dead := n.Host("b")
		n.SetDelay("b", "a", time.Second)
		say(t, b, "last words")
		dead.Crash(true)
		hear(t, a, "last words", syscall.ECONNRESET)
		hear(t, b, "", net.ErrClosed)
		expectError(t, dial(n.Host("a"), "b:1"), syscall.ECONNREFUSED)

		_, err := n.Host("b").Listen("b:1")
		expectError(t, err, nil)
		expectError(t, dial(n.Host("a"), "b:1"), nil)
		_, err = dead.Listen("b:2")
		expectError(t, err, net.ErrClosed)
		expectError(t, dial(dead, "b:1"), net.ErrClosed)
	})
}

func TestAHostWithoutPowerIsSilentUntilItsNameReturns(t *testing.T) {
	connected(t, func(t *testing.T, n *Network, a, b net.Conn) {
		say(t, b, "arrived")
		n.SetDelay("b", "a", time.Second)
		say(t, b, "lost")
		n.Host("b").Crash(false)
		expectError(t, b.Close(), net.ErrClosed)
		say(t, a, "anybody there?")
		hear(t, a, "arrived", os.ErrDeadlineExceeded)
		expectError(t, dial(n.Host("a"), "b:1"), context.DeadlineExceeded)
		time.AfterFunc(time.Second, func() { n.Host("b") })
		expectError(t, dial(n.Host("a"), "b:1"), syscall.ECONNREFUSED)
		hear(t, a, "", syscall.ECONNRESET)
	})
}

func TestListeners(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New().Host("a")
		listener, err := h.Listen(":0")
		expectError(t, err, nil)
		address := listener.Addr().String()
		_, err = h.Listen(address)
		expectError(t, err, syscall.EADDRINUSE)
		_, err = h.Listen("b:1")
		expectError(t, err, syscall.EADDRNOTAVAIL)

		for range maxBacklog - 1 {
			expectError(t, dial(h, address), nil)
		}
		unaccepted, err := h.Dial(t.Context(), address)
		expectError(t, err, nil)
		expectError(t, dial(h, address), context.DeadlineExceeded)
		time.AfterFunc(time.Second, func() { _, _ = listener.Accept() })
		expectError(t, dial(h, address), nil)

		expectError(t, listener.Close(), nil)
		_, err = listener.Accept()
		expectError(t, err, net.ErrClosed)
		hear(t, unaccepted, "", syscall.ECONNRESET)
		expectError(t, dial(h, address), syscall.ECONNREFUSED)
	})
}
