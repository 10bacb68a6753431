package simnet

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

type conn struct {
	host                        *Host
	local, remote               address
	in, out                     *pipe
	readDeadline, writeDeadline time.Time
	writing                     bool // a Write that waits for room keeps others from cutting in
	closed                      bool
}

func (c *conn) LocalAddr() net.Addr  { return c.local }
func (c *conn) RemoteAddr() net.Addr { return c.remote }

func (c *conn) Read(p []byte) (int, error) {
	n := c.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	for {
		next := c.in.advance()
		switch {
		case c.closed:
			return 0, opError("read", c.remote, net.ErrClosed)
		case passed(c.readDeadline):
			return 0, opError("read", c.remote, os.ErrDeadlineExceeded)
		case c.in.arrived > 0 || len(p) == 0:
			count := copy(p, c.in.buffer.Next(min(len(p), c.in.arrived)))
			c.in.arrived -= count
			c.in.changed.broadcast()
			return count, nil
		case errors.Is(c.in.end, io.EOF):
			return 0, io.EOF
		case c.in.end != nil:
			return 0, opError("read", c.remote, c.in.end)
		}
		n.wait(&c.in.changed, nil, next, c.readDeadline)
	}
}

func (c *conn) Write(p []byte) (written int, err error) {
	n := c.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	mine := false
	defer func() {
		if mine {
			c.writing = false
			c.out.changed.broadcast()
		}
	}()
	for {
		next := c.in.advance()
		switch {
		case c.closed:
			return written, opError("write", c.remote, net.ErrClosed)
		case passed(c.writeDeadline):
			return written, opError("write", c.remote, os.ErrDeadlineExceeded)
		case c.in.end != nil:
			return written, opError("write", c.remote, syscall.ECONNRESET)
		case mine || !c.writing:
			mine, c.writing = true, true
			if count := min(len(p)-written, bufferBytes-c.out.buffer.Len()); count > 0 {
				c.out.send(p[written:][:count])
				written += count
			}
			if written == len(p) {
				return written, nil
			}
		}
		// Room comes through one pipe and a hang-up through the other, so a
		// writer that waits is woken by both.
		n.wait(&c.out.changed, c.in.changed.next(), next, c.writeDeadline)
	}
}

func (c *conn) Close() error {
	c.host.network.mu.Lock()
	defer c.host.network.mu.Unlock()
	if c.closed {
		return opError("close", c.remote, net.ErrClosed)
	}
	c.hangUp(io.EOF)
	return nil
}

func (c *conn) hangUp(end error) {
	c.shut()
	c.out.finish(end)
	delete(c.host.conns, c)
}

// shut ends this side without telling the other.
func (c *conn) shut() {
	c.closed = true
	c.in.changed.broadcast()
	c.out.changed.broadcast()
}

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *conn) SetReadDeadline(t time.Time) error  { return c.setDeadline(&c.readDeadline, c.in, t) }
func (c *conn) SetWriteDeadline(t time.Time) error { return c.setDeadline(&c.writeDeadline, c.out, t) }

func (c *conn) setDeadline(deadline *time.Time, affected *pipe, t time.Time) error {
	c.host.network.mu.Lock()
	defer c.host.network.mu.Unlock()
	if c.closed {
		return opError("set", c.remote, net.ErrClosed)
	}
	*deadline = t
	affected.changed.broadcast()
	return nil
}
