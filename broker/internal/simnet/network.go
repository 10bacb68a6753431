// Package simnet owns a network in memory, for whole clusters under
// testing/synctest: links can be cut and delayed, and hosts can crash. It has no
// goroutines of its own, and waits only on channels and timers.
package simnet

import (
	"sync"
	"time"
)

// Network is safe for concurrent use.
type Network struct {
	mu     sync.Mutex // guards everything in the package; never held while waiting
	hosts  map[string]*Host
	routes map[[2]string]*route
	// changed wakes dials, which depend on hosts and routes alike.
	changed signal
}

// route is one direction between two names. It outlives the hosts that bear them.
type route struct {
	blocked bool
	delay   time.Duration
}

// New returns a network without hosts.
func New() *Network {
	return &Network{hosts: map[string]*Host{}, routes: map[[2]string]*route{}}
}

// Host returns the running host of that name, or a fresh one if there is none.
func (n *Network) Host(name string) *Host {
	n.mu.Lock()
	defer n.mu.Unlock()
	former := n.hosts[name]
	if former != nil && !former.crashed {
		return former
	}
	h := &Host{network: n, name: name, listeners: map[int]*listener{}, conns: map[*conn]struct{}{}, lastPort: firstEphemeralPort - 1}
	n.hosts[name] = h
	if former != nil {
		// The new host knows nothing of the old one's connections, and says so.
		former.resetPeers()
	}
	n.changed.broadcast()
	return h
}

// Block silently holds what goes from one host to another, as a lost link does:
// dials either way hang, and bytes wait, to arrive once it is unblocked.
func (n *Network) Block(from, to string, blocked bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	r := n.route(from, to)
	healed := r.blocked && !blocked
	if h := n.hosts[to]; h != nil {
		for c := range h.conns {
			if c.in.route == r {
				c.in.advance() // what has arrived stays readable
				if healed {
					c.in.resend()
				}
			}
		}
	}
	r.blocked = blocked
	n.changed.broadcast()
}

// SetDelay sets how long what is sent from now on takes from one host to another.
func (n *Network) SetDelay(from, to string, d time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.route(from, to).delay = d
}

func (n *Network) route(from, to string) *route {
	key := [2]string{from, to}
	if n.routes[key] == nil {
		n.routes[key] = new(route)
	}
	return n.routes[key]
}

// signal is a condition variable whose wait can also end with a time or a channel.
type signal struct{ waiters chan struct{} }

// next returns a channel that the next broadcast closes.
func (s *signal) next() <-chan struct{} {
	if s.waiters == nil {
		s.waiters = make(chan struct{})
	}
	return s.waiters
}

func (s *signal) broadcast() {
	if s.waiters != nil {
		close(s.waiters)
		s.waiters = nil
	}
}

// wait releases the lock until s is broadcast, done is closed, or the earliest time that is not zero.
func (n *Network) wait(s *signal, done <-chan struct{}, times ...time.Time) {
	woken := s.next()
	n.mu.Unlock()
	defer n.mu.Lock()
	var earliest time.Time
	for _, t := range times {
		if !t.IsZero() && (earliest.IsZero() || t.Before(earliest)) {
			earliest = t
		}
	}
	var timeout <-chan time.Time
	if !earliest.IsZero() {
		timer := time.NewTimer(time.Until(earliest))
		defer timer.Stop()
		timeout = timer.C
	}
	select {
	case <-woken:
	case <-done:
	case <-timeout:
	}
}

func passed(t time.Time) bool { return !t.IsZero() && !time.Now().Before(t) }
