package brokertest

import (
	"github.com/brokerlab/brokerlab/broker/internal/socket"

	"fmt"
	"net"
	"sync/atomic"
	"time"
)

// longAgo is a deadline that interrupts a socket's calls without closing it.
var longAgo = time.Unix(1, 0)

// host owns the sockets of one run of a node, as an operating system would.
type host struct {
	network *network
	id      int32
	serial  uint32
	// crashed is set for good: from then on the node sends and receives nothing.
	crashed atomic.Bool

	// dark keeps every socket open, so that nobody learns of the crash.
	dark      bool
	listeners []*net.TCPListener
	conns     map[*conn]struct{}
}

// freeze is the moment of a crash.
func (h *host) freeze() {
	h.network.update(func() {
		h.crashed.Store(true)
		h.dark = true
	})
}

// reset closes every socket abruptly. Listeners go first, so that whoever redials is refused.
func (h *host) reset() {
	h.network.update(func() {
		for _, l := range h.listeners {
			_ = socket.Unlisten(l)
		}
		for c := range h.conns {
			_ = c.socket.SetLinger(0)
			_ = c.socket.Close()
		}
		h.dark, h.listeners = false, nil
		clear(h.conns)
	})
}

func (h *host) adopt(socket *net.TCPConn) *conn {
	c := &conn{Conn: socket, socket: socket, host: h, stirred: make(chan struct{}, 1)}
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	h.conns[c] = struct{}{}
	return c
}

func (h *host) listen(p *port, forPeers bool) (net.Listener, error) {
	opened, err := net.Listen("tcp4", p.address)
	if err != nil {
		return nil, fmt.Errorf("node %d cannot have its port: %w", h.id, err)
	}
	l := &listener{TCPListener: opened.(*net.TCPListener), host: h, forPeers: forPeers}
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	h.listeners = append(h.listeners, l.TCPListener)
	return l, nil
}

type listener struct {
	*net.TCPListener
	host     *host
	forPeers bool
}

func (l *listener) Accept() (net.Conn, error) {
	socket, err := l.AcceptTCP()
	if err != nil {
		if l.host.crashed.Load() {
			err = net.ErrClosed
		}
		return nil, err
	}
	c := l.host.adopt(socket)
	if c.awaitsSerial = l.forPeers; !l.forPeers {
		return tap(c), nil
	}
	return c, nil
}

// Close leaves a crashed host's socket for reset.
func (l *listener) Close() error {
	if l.host.crashed.Load() {
		_ = l.SetDeadline(longAgo)
		return nil
	}
	return socket.Unlisten(l.TCPListener)
}
