package brokertest

import (
	"context"
	"encoding/binary"
	"net"
	"sync"
)

// link is one direction between two nodes.
type link struct{ from, to int32 }

// network decides what gets through between the nodes' sockets. Its mutex also
// guards its hosts and their connections, and is never held while waiting.
type network struct {
	mu      sync.Mutex
	changed chan struct{} // closed and replaced when something may get through that did not
	blocked map[link]bool
	hosts   []*host         // every one so far, by serial
	latest  map[int32]*host // by node
	traps   traps
}

func newNetwork() *network {
	return &network{changed: make(chan struct{}), blocked: map[link]bool{}, latest: map[int32]*host{}}
}

// update makes a change under the lock, and has every waiter look again.
func (n *network) update(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	close(n.changed)
	n.changed = make(chan struct{})
}

func (n *network) setBlocked(blocked bool, links ...link) {
	n.update(func() {
		for _, l := range links {
			n.blocked[l] = blocked
		}
	})
}

// linked reports whether two nodes can hear each other.
func (n *network) linked(a, b int32) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return !n.blocked[link{a, b}] && !n.blocked[link{b, a}]
}

// silent reports whether nothing from a host reaches a node. The caller holds the lock.
func (n *network) silent(from *host, to int32) bool {
	return from.dark || n.blocked[link{from.id, to}]
}

func (n *network) newHost(id int32) *host {
	h := &host{network: n, id: id, conns: map[*conn]struct{}{}}
	n.update(func() {
		h.serial = uint32(len(n.hosts))
		n.hosts, n.latest[id] = append(n.hosts, h), h
	})
	return h
}

// hostBySerial returns nil if there is none.
func (n *network) hostBySerial(serial uint32) *host {
	n.mu.Lock()
	defer n.mu.Unlock()
	if uint64(serial) >= uint64(len(n.hosts)) {
		return nil
	}
	return n.hosts[serial]
}

// dial connects a host to a node. The connection begins with the host's serial,
// from which the other end learns which link it is on.
func (n *network) dial(ctx context.Context, from *host, to int32, address string) (net.Conn, error) {
	remote, err := n.awaitRoute(ctx, from, to)
	if err != nil {
		return nil, err
	}
	socket, err := new(net.Dialer).DialContext(ctx, "tcp4", address)
	if err != nil {
		return nil, err
	}
	c := from.adopt(socket.(*net.TCPConn))
	c.remote.Store(remote)
	if _, err := c.Write(binary.BigEndian.AppendUint32(nil, from.serial)); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

// awaitRoute waits for both directions, which a handshake and a refusal alike need.
func (n *network) awaitRoute(ctx context.Context, from *host, to int32) (*host, error) {
	for {
		n.mu.Lock()
		remote, changed := n.latest[to], n.changed
		open := remote != nil && !from.crashed.Load() && !n.silent(from, to) && !n.silent(remote, from.id)
		n.mu.Unlock()
		if open {
			return remote, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
