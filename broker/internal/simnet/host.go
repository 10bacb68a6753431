package simnet

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"syscall"
	"time"
)

const (
	firstEphemeralPort = 32768
	maxBacklog         = 128
)

// Host is one life of a machine, from its start to its crash.
type Host struct {
	network   *Network
	name      string
	listeners map[int]*listener
	conns     map[*conn]struct{}
	lastPort  int
	crashed   bool
	silent    bool // it crashed, and nothing is left to answer for it
}

// address implements net.Addr.
type address struct {
	host string
	port int
}

func (address) Network() string  { return "tcp" }
func (a address) String() string { return net.JoinHostPort(a.host, strconv.Itoa(a.port)) }

func parseAddress(text string) (address, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		return address{}, err
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return address{}, fmt.Errorf("address %s: %w", text, err)
	}
	return address{host, int(number)}, nil
}

func opError(op string, at net.Addr, err error) error {
	return &net.OpError{Op: op, Net: "tcp", Addr: at, Err: err}
}

// Listen listens at "name:port", where the name is this host's or empty. Port 0 picks a free one.
func (h *Host) Listen(address string) (net.Listener, error) {
	at, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	switch {
	case h.crashed:
		return nil, opError("listen", at, net.ErrClosed)
	case at.host != h.name && at.host != "":
		return nil, opError("listen", at, syscall.EADDRNOTAVAIL)
	case h.listeners[at.port] != nil:
		return nil, opError("listen", at, syscall.EADDRINUSE)
	case at.port == 0:
		at.port = h.freePort()
	}
	at.host = h.name
	l := &listener{host: h, address: at}
	h.listeners[at.port] = l
	return l, nil
}

func (h *Host) freePort() int {
	for {
		if h.lastPort++; h.lastPort > 65535 {
			h.lastPort = firstEphemeralPort
		}
		if h.listeners[h.lastPort] == nil {
			return h.lastPort
		}
	}
}

// Dial connects to "name:port", which takes a round trip. It hangs while either
// direction is blocked, or no host of that name is there to answer.
func (h *Host) Dial(ctx context.Context, address string) (net.Conn, error) {
	to, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	n := h.network
	n.mu.Lock()
	defer n.mu.Unlock()
	out, back := n.route(h.name, to.host), n.route(to.host, h.name)
	var answered time.Time
	for {
		target := n.hosts[to.host]
		switch {
		case h.crashed:
			return nil, opError("dial", to, net.ErrClosed)
		case ctx.Err() != nil:
			return nil, opError("dial", to, ctx.Err())
		case out.blocked || back.blocked || target == nil || target.silent:
			answered = time.Time{}
		case answered.IsZero():
			answered = time.Now().Add(out.delay + back.delay)
			continue
		case !passed(answered):
		case target.listeners[to.port] == nil:
			return nil, opError("dial", to, syscall.ECONNREFUSED)
		case len(target.listeners[to.port].backlog) < maxBacklog:
			return h.connect(target.listeners[to.port], out, back), nil
		default:
			answered = time.Time{}
		}
		n.wait(&n.changed, ctx.Done(), answered)
	}
}

func (h *Host) connect(l *listener, out, back *route) *conn {
	from, forth, returning := address{h.name, h.freePort()}, &pipe{route: out}, &pipe{route: back}
	near := &conn{host: h, local: from, remote: l.address, out: forth, in: returning}
	far := &conn{host: l.host, local: l.address, remote: from, out: returning, in: forth}
	h.conns[near], l.host.conns[far] = struct{}{}, struct{}{}
	l.backlog = append(l.backlog, far)
	l.changed.broadcast()
	return near
}

// Crash ends the host's listeners and connections, and makes it useless for
// good. With reset, as after kill -9, its peers get what it had sent, then a
// reset, and their dials are refused. Without, as after a power cut, what was
// on its way is lost and they hear nothing until a new host takes the name.
func (h *Host) Crash(reset bool) {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	if h.crashed {
		return
	}
	h.crashed, h.silent = true, !reset
	for _, l := range h.listeners {
		l.closed = true
		l.changed.broadcast()
	}
	clear(h.listeners)
	for c := range h.conns {
		c.shut()
		if !reset {
			c.out.advance()
			c.out.loseInFlight()
		}
	}
	if reset {
		h.resetPeers()
	}
	h.network.changed.broadcast()
}

func (h *Host) resetPeers() {
	for c := range h.conns {
		c.out.finish(syscall.ECONNRESET)
	}
	clear(h.conns)
}

type listener struct {
	host    *Host
	address address
	backlog []*conn
	closed  bool
	changed signal
}

func (l *listener) Addr() net.Addr { return l.address }

func (l *listener) Accept() (net.Conn, error) {
	n := l.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	for !l.closed && len(l.backlog) == 0 {
		n.wait(&l.changed, nil)
	}
	if l.closed {
		return nil, opError("accept", l.address, net.ErrClosed)
	}
	if len(l.backlog) == maxBacklog {
		n.changed.broadcast()
	}
	c := l.backlog[0]
	l.backlog = l.backlog[1:]
	return c, nil
}

// Close succeeds after a crash too, so that a test can still shut the node's code down cleanly.
func (l *listener) Close() error {
	n := l.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	delete(l.host.listeners, l.address.port)
	for _, c := range l.backlog {
		c.hangUp(syscall.ECONNRESET)
	}
	l.changed.broadcast()
	n.changed.broadcast()
	return nil
}
