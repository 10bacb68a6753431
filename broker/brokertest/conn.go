package brokertest

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"
)

var (
	errReset    = errors.New("connection reset by a node that crashed")
	errStranger = errors.New("the connection is not from a node of this cluster")
)

// conn is a node's end of a connection. A blocked link holds bytes back where
// they are read, so the writer fills the kernel's buffers as it would in life.
// It has one reader at a time.
type conn struct {
	net.Conn // the socket, less the methods that would bypass Read and Write
	socket   *net.TCPConn
	host     *host
	remote   atomic.Pointer[host] // nil for a client
	stirred  chan struct{}        // closed or readDeadline has changed

	// The reader's own.
	awaitsSerial bool
	held         []byte // read, but not let through in time

	// Guarded by the network's mutex.
	closed       bool
	readDeadline time.Time
}

func (c *conn) Read(p []byte) (n int, err error) {
	if c.awaitsSerial {
		if err := c.readSerial(); err != nil {
			return 0, err
		}
	}
	if len(c.held) > 0 {
		if err := c.awaitPassage(); err != nil {
			return 0, err
		}
		n = copy(p, c.held)
		c.held = c.held[n:]
		return n, nil
	}
	// The link is judged after the read, since it may be cut during one. The end
	// of the stream is held back like any byte.
	n, err = c.socket.Read(p)
	if err := c.awaitPassage(); err != nil {
		c.held = append(c.held, p[:n]...)
		return 0, err
	}
	return n, err
}

func (c *conn) readSerial() error {
	var serial [4]byte
	if _, err := io.ReadFull(c.socket, serial[:]); err != nil {
		return err
	}
	remote := c.host.network.hostBySerial(binary.BigEndian.Uint32(serial[:]))
	if remote == nil {
		return errStranger
	}
	c.remote.Store(remote)
	c.awaitsSerial = false
	return nil
}

// awaitPassage returns nil once what the other end sent may be delivered. What
// a crashed node had in flight never is.
func (c *conn) awaitPassage() error {
	n, remote := c.host.network, c.remote.Load()
	for {
		n.mu.Lock()
		closed, deadline, changed := c.closed, c.readDeadline, n.changed
		silent := remote != nil && n.silent(remote, c.host.id)
		reset := remote != nil && remote.crashed.Load()
		n.mu.Unlock()
		switch {
		case closed || c.host.crashed.Load():
			return net.ErrClosed
		case !silent && reset:
			return errReset
		case !silent:
			return nil
		}
		var expired <-chan time.Time
		if !deadline.IsZero() {
			expired = time.After(time.Until(deadline))
		}
		select {
		case <-changed:
		case <-c.stirred:
		case <-expired:
			return os.ErrDeadlineExceeded
		}
	}
}

func (c *conn) Write(p []byte) (int, error) {
	if c.host.crashed.Load() {
		return 0, net.ErrClosed
	}
	n, err := c.socket.Write(p)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) && c.deaf() {
		return len(p), nil // word that the other end has hung up cannot arrive either
	}
	return n, err
}

func (c *conn) deaf() bool {
	n, remote := c.host.network, c.remote.Load()
	n.mu.Lock()
	defer n.mu.Unlock()
	return !c.closed && remote != nil && n.silent(remote, c.host.id)
}

// Close leaves a dark host's socket open, and only interrupts its users.
func (c *conn) Close() error {
	return c.change(func() error {
		c.closed = true
		if c.host.dark {
			return c.socket.SetDeadline(longAgo)
		}
		delete(c.host.conns, c)
		return c.socket.Close()
	})
}

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *conn) SetReadDeadline(t time.Time) error {
	return c.change(func() error {
		c.readDeadline = t
		return c.socket.SetReadDeadline(t)
	})
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	return c.change(func() error { return c.socket.SetWriteDeadline(t) })
}

// change does nothing after Close, whose deadline must stand.
func (c *conn) change(apply func() error) error {
	c.host.network.mu.Lock()
	defer c.host.network.mu.Unlock()
	if c.closed {
		return net.ErrClosed
	}
	select {
	case c.stirred <- struct{}{}:
	default:
	}
	return apply()
}
