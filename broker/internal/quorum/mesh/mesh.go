// Package mesh owns the links that carry the quorum's messages: one connection
// for each pair of nodes, dialed by the lower id and used both ways. A message
// arrives in order or not at all, and sending never waits.
package mesh

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/broker/internal/peer"
)

const (
	firstRedial   = time.Millisecond
	slowestRedial = 200 * time.Millisecond
	maxEvents     = 64
)

// Event is a message from a node or, if Message is nil, news that the link to
// it has come up, so that whatever was sent to it before may have been lost.
type Event struct {
	From    int32
	Message []byte
}

// Mesh is safe for concurrent use.
type Mesh struct {
	network   *peer.Network
	clusterID string
	events    chan Event
	redial    map[int32]chan struct{}

	mu    sync.Mutex
	links map[int32]*link
}

// New returns a mesh that links only to nodes with the same cluster id.
func New(network *peer.Network, clusterID string) *Mesh {
	m := &Mesh{
		network: network, clusterID: clusterID, events: make(chan Event, maxEvents),
		redial: map[int32]chan struct{}{}, links: map[int32]*link{},
	}
	for _, node := range network.Others() {
		if node > network.Self() {
			m.redial[node] = make(chan struct{}, 1)
		}
	}
	return m
}

// Start keeps the links up until stop is called, which waits for them to end.
func (m *Mesh) Start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopServing := m.network.Serve(peer.Raft, m.serve)
	var dialers sync.WaitGroup
	for node := range m.redial {
		dialers.Go(func() { m.keepDialing(ctx, node) })
	}
	return func() {
		cancel()
		stopServing()
		dialers.Wait()
	}
}

// Events returns what arrives. A link stops reading while nobody takes its events.
func (m *Mesh) Events() <-chan Event { return m.events }

// Send queues a message that is not empty, and reports false if it dropped it instead.
func (m *Mesh) Send(to int32, message []byte) bool {
	l := m.linkTo(to)
	return l != nil && l.enqueue(message)
}

// Connected reports whether the link to a node is up.
func (m *Mesh) Connected(node int32) bool { return m.linkTo(node) != nil }

// Redial cuts short the pause before the next dial of a node that has shown a sign of life.
func (m *Mesh) Redial(node int32) {
	select {
	case m.redial[node] <- struct{}{}:
	default:
	}
}

func (m *Mesh) linkTo(node int32) *link {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.links[node]
}

func (m *Mesh) keepDialing(ctx context.Context, node int32) {
	for pause := firstRedial; ctx.Err() == nil; pause = min(2*pause, slowestRedial) {
		if conn, err := m.network.Dial(ctx, node, peer.Raft); err == nil {
			began := time.Now()
			m.serve(ctx, node, conn)
			if time.Since(began) > slowestRedial {
				pause = firstRedial
			}
		}
		select {
		case <-time.After(pause):
		case <-m.redial[node]:
		case <-ctx.Done():
		}
	}
}

// serve makes conn the link to a node, until it breaks or a newer one takes its place.
func (m *Mesh) serve(ctx context.Context, node int32, conn net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer peer.CloseWith(ctx, conn)()
	l := newLink(conn, cancel)
	if !l.greet(m.clusterID) {
		return
	}
	defer m.register(node, l)()
	var writer sync.WaitGroup
	writer.Go(func() {
		l.write(ctx)
		cancel()
	})
	for message := []byte(nil); m.deliver(ctx, Event{node, message}); {
		var err error
		if message, err = l.read(); err != nil {
			break
		}
	}
	cancel()
	writer.Wait()
}

func (m *Mesh) register(node int32, l *link) (unregister func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if former := m.links[node]; former != nil {
		former.end()
	}
	m.links[node] = l
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.links[node] == l {
			delete(m.links, node)
		}
	}
}

func (m *Mesh) deliver(ctx context.Context, event Event) bool {
	select {
	case m.events <- event:
		return true
	case <-ctx.Done():
		return false
	}
}
