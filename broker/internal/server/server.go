// Package server owns connections: it accepts them, bounds them, hands their
// requests to a Session one at a time, and sends the replies in request order.
// It knows no API.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/wire"
)

// Session serves the requests of one connection. Any error closes the connection.
type Session interface {
	// Traits describes an API before a request's body is read.
	Traits(key int16) (Traits, error)
	// Serve adds the reply to out, or returns a Deferred that will, or, for a
	// request that gets no reply, does neither. It must not keep req.Body.
	Serve(req wire.Request, out *wire.Response) (Deferred, error)
	// LoggedIn may be called from any goroutine.
	LoggedIn() bool
}

// Traits is what the server has to know about an API.
type Traits struct {
	FirstFlexibleVersion int16
	MaxRequestBytes      int
	// Overlaps lets a request be served while the replies to earlier requests
	// that also overlap are deferred. Any other waits until they are sent.
	Overlaps bool
}

// Deferred waits for something and then adds a reply to out. It is called
// exactly once, and must return soon after ctx ends.
type Deferred func(ctx context.Context, out *wire.Response)

// Options configure a Server.
type Options struct {
	// NewSession is given the address at which the client reached the server.
	NewSession     func(local net.Addr) Session
	Logger         *slog.Logger
	MaxConnections int
	// MaxQueuedBytes bounds the requests that are in memory, and also those that
	// are served ahead of earlier replies. Unless it is positive, a default does.
	MaxQueuedBytes int64
	Sendfile       bool
}

// loginTimeout is how long a connection has for its TLS handshake, and then for its login.
const loginTimeout = 10 * time.Second

// acceptRetry is the pause after a failed accept, which mostly means that descriptors ran out.
const acceptRetry = 100 * time.Millisecond

// Server serves one listener.
type Server struct {
	// Sent counts the record bytes that went out.
	Sent    wire.SpanCounters
	Traffic Traffic

	options  Options
	listener net.Listener
	buffers  *wire.Buffers
	backlog  nodeBacklog
	slots    chan struct{}
	open     atomic.Int64
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Start serves listener until Close.
func Start(listener net.Listener, options Options) *Server {
	ctx, stop := context.WithCancel(context.Background())
	if options.MaxQueuedBytes <= 0 {
		options.MaxQueuedBytes = defaultMaxQueuedBytes
	}
	s := &Server{
		options: options, listener: listener, stop: stop,
		buffers: wire.NewBuffers(options.MaxQueuedBytes), backlog: nodeBacklog{maxBytes: options.MaxQueuedBytes},
		slots: make(chan struct{}, options.MaxConnections),
	}
	s.running.Go(func() { s.accept(ctx) })
	return s
}

// Close closes the listener and every connection, and waits for their requests to end.
func (s *Server) Close() error {
	s.stop()
	err := s.listener.Close()
	s.running.Wait()
	return err
}

// Connections returns how many connections are open.
func (s *Server) Connections() int { return int(s.open.Load()) }

func (s *Server) accept(ctx context.Context) {
	for s.takeSlot(ctx) {
		socket, err := s.listener.Accept()
		if err == nil {
			s.running.Go(func() {
				s.open.Add(1)
				s.serve(ctx, socket)
				s.open.Add(-1)
				<-s.slots
			})
			continue
		}
		<-s.slots
		if ctx.Err() != nil || errors.Is(err, net.ErrClosed) {
			return
		}
		s.options.Logger.Warn("cannot accept a connection", "cause", err)
		select {
		case <-time.After(acceptRetry):
		case <-ctx.Done():
		}
	}
}

func (s *Server) takeSlot(ctx context.Context) bool {
	if len(s.slots) == cap(s.slots) {
		s.options.Logger.Warn("new connections wait until one closes; raise the limit on open files to allow more", "connections", cap(s.slots))
	}
	select {
	case s.slots <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}
