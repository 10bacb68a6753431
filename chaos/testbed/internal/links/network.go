// Package links owns the proxies that carry a cluster's traffic when faults need
// a hold on it. Each knows both ends of its connections, so that one direction
// between two nodes can be impaired alone.
//
// Toxiproxy does not serve here: its black hole discards bytes and closes the
// connection when lifted, where a partition delivers them late, and its
// bandwidth limit is for each connection and not for a link.
package links

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/internal/host"
)

// maxConnections bounds each route. More wait to be accepted.
const maxConnections = 1024

// Route carries the connections that one party opens to one port of another.
type Route struct {
	From, To string
	Listen   func() (net.Listener, error)
	Dial     func(context.Context) (net.Conn, error)
	// Kafka means that its requests can be intercepted.
	Kafka bool
}

// Network is a set of routes. Its methods may be called from any goroutine.
type Network struct {
	running context.Context
	stop    context.CancelFunc
	work    sync.WaitGroup
	traps   traps

	mu     sync.Mutex
	routes []*route
	links  map[chaos.Link]*link
	down   map[string]bool
}

type route struct {
	Route
	out, back *link
	slots     chan struct{}
	// listener is nil while the route refuses connections.
	listener net.Listener
}

// New returns a network with no routes.
func New() *Network {
	n := &Network{links: map[chaos.Link]*link{}, down: map[string]bool{}}
	n.running, n.stop = context.WithCancel(context.Background())
	return n
}

// Add begins to serve the routes.
func (n *Network) Add(routes ...Route) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, r := range routes {
		n.routes = append(n.routes, &route{
			Route: r, out: n.link(r.From, r.To), back: n.link(r.To, r.From), slots: make(chan struct{}, maxConnections),
		})
	}
	return n.reconcile()
}

func (n *Network) link(from, to string) *link {
	name := chaos.Link{From: from, To: to}
	if n.links[name] == nil {
		n.links[name] = newLink()
	}
	return n.links[name]
}

// SetDown says whether a node's process is gone. Its ports then refuse, as they
// would without a proxy, which is how many systems notice a death at once.
func (n *Network) SetDown(node string, down bool) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.down[node] = down
	return n.reconcile()
}

// reconcile opens and closes listeners. It needs mu.
func (n *Network) reconcile() error {
	var errs []error
	for _, r := range n.routes {
		// Not even a refusal crosses a blocked link.
		wanted := n.running.Err() == nil && (!n.down[r.To] || r.out.now().block || r.back.now().block)
		switch {
		case wanted && r.listener == nil:
			listener, err := r.Listen()
			if err != nil {
				errs = append(errs, fmt.Errorf("opening the link from %s to %s: %w", r.From, r.To, err))
				continue
			}
			r.listener = listener
			n.work.Go(func() { n.accept(r, listener) })
		case !wanted && r.listener != nil:
			errs = append(errs, host.Unlisten(r.listener.(*net.TCPListener)))
			r.listener = nil
		}
	}
	return errors.Join(errs...)
}

func (n *Network) accept(r *route, listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			// Descriptors may come free.
			sleep(n.running, 50*time.Millisecond, nil)
			continue
		}
		select {
		case r.slots <- struct{}{}:
			n.work.Go(func() {
				defer func() { <-r.slots }()
				n.carry(r, conn)
			})
		case <-n.running.Done():
			abort(conn)
		}
	}
}

// Impair implements chaos.Network.
func (n *Network) Impair(_ context.Context, i chaos.Impairment) (chaos.Heal, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.routes) == 0 {
		return nil, errNoRoutes
	}
	added := &rule{Impairment: i}
	for _, l := range i.Links {
		n.link(l.From, l.To).add(added)
	}
	return func(context.Context) (chaos.Bite, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		for _, l := range i.Links {
			n.links[l].remove(added)
		}
		return added.bite(), n.reconcile()
	}, n.reconcile()
}

var errNoRoutes = fmt.Errorf("%w: the cluster was not launched for faults of the network", errors.ErrUnsupported)

// Close breaks every connection.
func (n *Network) Close() {
	n.stop()
	n.mu.Lock()
	_ = n.reconcile() // A listener that fails to close is closed all the same.
	n.mu.Unlock()
	n.work.Wait()
}

// sleep reports whether the time ran out before anything else happened.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	if d <= 0 {
		return true
	}
	select {
	case <-time.After(d):
		return true
	case <-wake:
	case <-ctx.Done():
	}
	return false
}
