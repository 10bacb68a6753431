package brokertest

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"time"
)

// pair is hosts 1 and 2, with a connection from the first to the second.
type pair struct {
	*network
	hosts    [2]*host
	ends     [2]net.Conn
	listener net.Listener
}

func newPair(t *testing.T) *pair {
	t.Helper()
	p := &pair{network: newNetwork()}
	port, err := reservePort()
	must(t, err)
	t.Cleanup(port.release)
	for i := range p.hosts {
		p.hosts[i] = p.newHost(int32(i + 1))
		t.Cleanup(p.hosts[i].reset)
	}
	p.listener, err = p.hosts[1].listen(port, true)
	must(t, err)
	p.ends[0], err = p.dial(t.Context(), p.hosts[0], 2, port.address)
	must(t, err)
	p.ends[1], err = p.listener.Accept()
	must(t, err)
	return p
}

func (p *pair) wantDialToHang(t *testing.T) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), moment)
	defer cancel()
	if _, err := p.dial(ctx, p.hosts[0], 2, p.listener.Addr().String()); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("dialling gave %v, want silence", err)
	}
}

func say(t *testing.T, end net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(end, text)
	must(t, err)
}

func wantText(t *testing.T, end net.Conn, want string) {
	t.Helper()
	must(t, end.SetReadDeadline(time.Now().Add(patience)))
	got := make([]byte, len(want))
	_, err := io.ReadFull(end, got)
	must(t, err)
	wantList(t, []string{string(got)}, want)
}

func TestABlockHoldsOneDirectionAndLosesNothing(t *testing.T) {
	for from := range 2 {
		p := newPair(t)
		sender, receiver, l := p.ends[from], p.ends[1-from], link{int32(from + 1), int32(2 - from)}
		p.setBlocked(true, l)
		say(t, sender, "held")
		wantSilence(t, receiver)
		say(t, receiver, "back")
		wantText(t, sender, "back")
		p.wantDialToHang(t)
		must(t, sender.Close())
		p.setBlocked(false, l)
		wantText(t, receiver, "held")
		wantHangUp(t, receiver)
	}
}

func TestABlockHidesACrashAndWhatWasInFlightIsLost(t *testing.T) {
	p := newPair(t)
	p.setBlocked(true, link{2, 1})
	say(t, p.ends[1], "in flight")
	p.hosts[1].freeze()
	p.hosts[1].reset()
	say(t, p.ends[0], "unheard")
	say(t, p.ends[0], "unheard")
	wantSilence(t, p.ends[0])
	p.wantDialToHang(t)
	p.setBlocked(false, link{2, 1})
	wantHangUp(t, p.ends[0])
	_, err := p.dial(t.Context(), p.hosts[0], 2, p.listener.Addr().String())
	wantError(t, err, "refused")
}

func TestNothingThatAFrozenHostDoesGetsOut(t *testing.T) {
	p := newPair(t)
	p.hosts[1].freeze()
	if _, err := io.WriteString(p.ends[1], "goodbye"); err == nil {
		t.Error("a frozen host could write")
	}
	must(t, errors.Join(p.ends[1].Close(), p.listener.Close()))
	wantSilence(t, p.ends[0].(*conn).socket)
	p.wantDialToHang(t)
}

func TestCloseInterruptsAReaderBehindABlock(t *testing.T) {
	p := newPair(t)
	p.setBlocked(true, link{2, 1})
	say(t, p.ends[1], "held")
	timer := time.AfterFunc(moment, func() { _ = p.ends[0].Close() })
	defer timer.Stop()
	if _, err := p.ends[0].Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Fatalf("got %v", err)
	}
}
