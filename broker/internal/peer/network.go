// Package peer owns the connections that nodes make among themselves. They
// share one listener, which clients never use: each begins with a greeting that
// names both ends and what the connection is for.
package peer

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"time"
)

// Purpose says which protocol a connection speaks.
type Purpose byte

// The purposes.
const (
	// Raft carries the quorum's messages.
	Raft Purpose = iota + 1
	// Join carries what a node asks before it is part of the quorum. It alone is
	// open to a node that is not among the peers, which can so be told as much.
	Join
	// Heartbeat carries a broker's signs of life.
	Heartbeat
	// Fetch carries a follower's positions one way and the leader's records the other.
	Fetch
	// Transactions carries the calls between transaction coordinators and partitions' leaders.
	Transactions
)

const (
	// The last byte of the magic is the version of all the protocols.
	magic         = "BLPEER\x00\x01"
	greetingBytes = len(magic) + 1 + 4 + 4

	dialTimeout    = time.Second
	greetTimeout   = 5 * time.Second
	acceptRetry    = 100 * time.Millisecond
	maxConnections = 256
)

// Config places a node among its peers.
type Config struct {
	Self int32
	// Addresses holds every node's address, this one's included. A node that is
	// alone needs none, and no Listener or Dial either.
	Addresses map[int32]string
	// Listener becomes the Network's to close.
	Listener net.Listener
	// Dial's error wraps syscall.ECONNREFUSED only if nothing listens at the address.
	Dial   Dialer
	Logger *slog.Logger
}

// Handler serves one connection, which is closed when it returns or ctx ends.
type Handler func(ctx context.Context, from int32, conn net.Conn)

// Network is safe for concurrent use.
type Network struct {
	config  Config
	stop    context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	services map[Purpose]*service
}

type service struct {
	ctx     context.Context
	handler Handler
	running sync.WaitGroup
}

// Start accepts connections until Close. It hangs up on a purpose that nothing serves yet.
func Start(config Config) *Network {
	ctx, stop := context.WithCancel(context.Background())
	n := &Network{config: config, stop: stop, services: map[Purpose]*service{}}
	if config.Listener != nil {
		n.running.Go(func() { n.accept(ctx) })
	}
	return n
}

// Self returns this node's id.
func (n *Network) Self() int32 { return n.config.Self }

// Others returns the ids of the other nodes, in ascending order.
func (n *Network) Others() []int32 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(n.config.Addresses)), func(id int32) bool { return id == n.config.Self })
}

// Serve hands the connections for a purpose to handler, until stop is called.
// Stop ends them and waits for the handlers to return.
func (n *Network) Serve(purpose Purpose, handler Handler) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	s := &service{ctx: ctx, handler: handler}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.services[purpose] = s
	return func() {
		n.mu.Lock()
		delete(n.services, purpose)
		n.mu.Unlock()
		cancel()
		s.running.Wait()
	}
}

// Dial connects to another node. The caller closes the connection.
func (n *Network) Dial(ctx context.Context, to int32, purpose Purpose) (net.Conn, error) {
	address, known := n.config.Addresses[to]
	if !known {
		return nil, fmt.Errorf("node %d is not among the peers", to)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := n.config.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	greeting := append([]byte(magic), byte(purpose))
	greeting = binary.BigEndian.AppendUint32(greeting, uint32(n.config.Self))
	greeting = binary.BigEndian.AppendUint32(greeting, uint32(to))
	// An empty connection always has room for it.
	if _, err := conn.Write(greeting); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// Close closes the listener and every connection that came from it.
func (n *Network) Close() (err error) {
	n.stop()
	if n.config.Listener != nil {
		err = n.config.Listener.Close()
	}
	n.running.Wait()
	return err
}

func (n *Network) accept(ctx context.Context) {
	slots := make(chan struct{}, maxConnections)
	for {
		conn, err := n.config.Listener.Accept()
		if err != nil {
			if errors.Is(err, net.ErrClosed) || !Pause(ctx, acceptRetry) {
				return
			}
			continue
		}
		select {
		case slots <- struct{}{}:
			n.running.Go(func() {
				n.serve(ctx, conn)
				<-slots
			})
		default:
			_ = conn.Close()
		}
	}
}

func (n *Network) serve(ctx context.Context, conn net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer CloseWith(ctx, conn)()
	from, purpose, err := n.readGreeting(conn)
	if err != nil {
		if !errors.Is(err, io.EOF) && ctx.Err() == nil {
			n.config.Logger.Warn("refused a connection on the address for peers", "from", conn.RemoteAddr(), "cause", err)
		}
		return
	}
	n.mu.Lock()
	s := n.services[purpose]
	if s != nil {
		s.running.Add(1)
	}
	n.mu.Unlock()
	if s != nil {
		defer s.running.Done()
		defer context.AfterFunc(s.ctx, cancel)()
		s.handler(ctx, from, conn)
	}
}

func (n *Network) readGreeting(conn net.Conn) (from int32, purpose Purpose, err error) {
	greeting := make([]byte, greetingBytes)
	_ = conn.SetDeadline(time.Now().Add(greetTimeout))
	if _, err := io.ReadFull(conn, greeting); err != nil {
		return 0, 0, err
	}
	_ = conn.SetDeadline(time.Time{})
	rest := greeting[len(magic):]
	from, to := int32(binary.BigEndian.Uint32(rest[1:])), int32(binary.BigEndian.Uint32(rest[5:]))
	switch {
	case string(greeting[:len(magic)]) != magic:
		return 0, 0, errors.New("it is from a client, which should use the other address, or from a node with another version or a secret that this one lacks")
	case to != n.config.Self:
		return 0, 0, fmt.Errorf("node %d takes this node for node %d; their lists of peers differ", from, to)
	case !slices.Contains(n.Others(), from) && Purpose(rest[0]) != Join:
		return 0, 0, fmt.Errorf("node %d is not among the peers", from)
	}
	return from, Purpose(rest[0]), nil
}

// CloseWith closes conn when ctx ends, which interrupts its reads and writes,
// or when the returned function is called.
func CloseWith(ctx context.Context, conn net.Conn) func() {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	return func() {
		stop()
		_ = conn.Close()
	}
}

// Pause waits between attempts, and reports false if ctx ended first.
func Pause(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
