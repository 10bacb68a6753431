package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

const (
	// maxQueued is how many replies may be outstanding before reading stops.
	maxQueued = 64
	// maxUnsentBytes is how much of the replies to pipelined requests is collected for one write.
	maxUnsentBytes = 64 << 10
)

var errPanic = errors.New("panic while serving a request")

// conn is one connection. Its reading goroutine serves each request and, as a
// rule, writes the reply too, so that the common case wakes nobody. A deferred
// reply and those behind it go through queue to a second goroutine. That leaves
// the first free to read on, so pipelined writes share a sync, and a peer that
// hangs up ends its long poll.
type conn struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	session Session
	remote  net.Addr
	traffic *Traffic
	reader  *wire.Reader
	writer  *wire.Writer // the reading goroutine's only while nothing is queued

	// Used by the reading goroutine alone.
	unsent       wire.Response
	lastOverlaps bool

	queue   chan queued // made on first use
	backlog *backlog
	queued  atomic.Int32
	drained sync.WaitGroup // counts like queued, for waiting
	sender  sync.WaitGroup
}

// queued holds either a finished reply or a deferred one.
type queued struct {
	reply    *wire.Response
	deferred Deferred
	arrival  arrival
	// bytes is what it counts for in the backlog.
	bytes int64
}

func (s *Server) serve(ctx context.Context, socket net.Conn) {
	c := &conn{
		session: s.options.NewSession(socket.LocalAddr()),
		remote:  socket.RemoteAddr(),
		traffic: &s.Traffic,
		reader:  wire.NewReader(socket, s.buffers),
		writer:  wire.NewWriter(socket, s.options.Sendfile, &s.Sent).Share(s.buffers),
		backlog: newBacklog(&s.backlog),
	}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	// Closing the socket is what interrupts a blocked read or write.
	context.AfterFunc(c.ctx, func() { _ = socket.Close() })

	err := shakeHands(c.ctx, socket)
	if err == nil {
		if !c.session.LoggedIn() {
			defer time.AfterFunc(loginTimeout, c.endUnlessLoggedIn).Stop()
		}
		err = guard(c.readRequests)
	}
	if !errors.Is(err, errPanic) && c.unsent.Len() > 0 {
		// The requests before a bad one were carried out and deserve their replies.
		_ = c.writer.Send(&c.unsent)
	}
	c.unsent.Reset()
	c.cancel(err)
	_ = socket.Close()
	if c.queue != nil {
		close(c.queue)
		c.sender.Wait()
	}
	cause := context.Cause(c.ctx)
	s.options.Logger.Log(ctx, severity(cause), "closed a connection", "client", socket.RemoteAddr(), "cause", cause)
}

func shakeHands(ctx context.Context, socket net.Conn) error {
	secured, is := socket.(*tls.Conn)
	if !is {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	if err := secured.HandshakeContext(ctx); err != nil {
		return fmt.Errorf("TLS handshake: %w", err)
	}
	return nil
}

func (c *conn) endUnlessLoggedIn() {
	if !c.session.LoggedIn() {
		c.cancel(fmt.Errorf("no login within %v", loginTimeout))
	}
}

func severity(cause error) slog.Level {
	_, network := errors.AsType[*net.OpError](cause)
	_, system := errors.AsType[*os.SyscallError](cause)
	switch {
	case errors.Is(cause, errPanic):
		return slog.LevelError
	case network, system, errors.Is(cause, io.EOF), errors.Is(cause, io.ErrUnexpectedEOF), errors.Is(cause, context.Canceled):
		return slog.LevelDebug
	default:
		return slog.LevelWarn
	}
}

// guard turns a panic into an error, so that it costs one connection and not the node.
func guard(f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%w: %v\n%s", errPanic, value, debug.Stack())
		}
	}()
	return f()
}

func (c *conn) readRequests() error {
	defer c.reader.Release()
	for {
		next, err := c.serveRequest()
		c.reader.Release()
		if err != nil {
			return err
		}
		mustQueue := next.reply != nil || next.deferred != nil
		if unsent := c.unsent.Len(); unsent > 0 && (mustQueue || unsent > maxUnsentBytes || !c.reader.HasFrame()) {
			if err := c.writer.Send(&c.unsent); err != nil {
				c.cancel(err)
			}
		}
		if mustQueue {
			c.enqueue(next)
		}
		if c.ctx.Err() != nil {
			return context.Cause(c.ctx)
		}
	}
}

// serveRequest returns what has to be queued for the next request, if anything.
func (c *conn) serveRequest() (next queued, err error) {
	size, key, err := c.reader.Announced()
	if err != nil {
		return next, err
	}
	traits, err := c.session.Traits(key)
	if err != nil {
		return next, err
	}
	if size > traits.MaxRequestBytes {
		return next, fmt.Errorf("a request with API key %d claims %d bytes, and the limit is %d", key, size, traits.MaxRequestBytes)
	}
	if !traits.Overlaps || !c.lastOverlaps {
		c.drained.Wait()
	} else if c.queued.Load() > 0 {
		c.backlog.awaitRoom(int64(size))
	}
	c.lastOverlaps = traits.Overlaps
	frame, err := c.reader.Frame(c.ctx, size)
	if err != nil {
		return next, err
	}
	req, err := wire.ParseRequest(frame, traits.FirstFlexibleVersion)
	if err != nil {
		return next, err
	}
	req.Remote, next.arrival = c.remote, arrival{key, size, time.Now()}
	out := &c.unsent
	if c.queued.Load() > 0 {
		next.reply = new(wire.Response)
		out = next.reply
	}
	before := out.Len()
	if next.deferred, err = c.session.Serve(req, out); next.deferred == nil {
		c.traffic.count(next.arrival, out.Len()-before)
	}
	if traits.Overlaps {
		next.bytes = int64(size) + out.Len() - before
	}
	return next, err
}

func (c *conn) enqueue(next queued) {
	if c.queue == nil {
		c.queue = make(chan queued, maxQueued)
		c.sender.Go(c.sendQueued)
	}
	c.backlog.add(next.bytes)
	c.queued.Add(1)
	c.drained.Add(1)
	c.queue <- next
}

// sendQueued goes on after a failure, since every Deferred has to run to let go of what it holds.
func (c *conn) sendQueued() {
	var scratch wire.Response
	stall := time.AfterFunc(stalledAfter, func() { c.backlog.setStalled(true) })
	stall.Stop()
	for next := range c.queue {
		err := guard(func() error {
			out := next.reply
			if next.deferred != nil {
				out = &scratch
			}
			defer out.Reset()
			if next.deferred != nil {
				next.deferred(c.ctx, out)
				c.traffic.count(next.arrival, out.Len())
			}
			if err := c.ctx.Err(); err != nil {
				return err
			}
			if next.bytes > 0 {
				stall.Reset(stalledAfter)
				defer c.backlog.setStalled(false)
				defer stall.Stop()
			}
			return c.writer.Send(out)
		})
		if err != nil {
			c.cancel(err)
		}
		c.backlog.remove(next.bytes)
		c.queued.Add(-1)
		c.drained.Done()
	}
}
