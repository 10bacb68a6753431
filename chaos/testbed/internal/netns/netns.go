// Package netns owns network namespaces that have loopback and nothing else.
// They have no name and no link to the machine's network, so each ends with the
// last process or socket in it, and leaves nothing to clear up.
package netns

import (
	"context"
	"net"
	"os"
)

// Namespace is a private network. A nil Namespace is the machine's own.
type Namespace struct{ handle *os.File }

// Listen listens on a TCP address inside the namespace.
func (n *Namespace) Listen(address string) (listener net.Listener, err error) {
	err = n.Do(func() (err error) {
		listener, err = net.Listen("tcp", address)
		return err
	})
	return listener, err
}

// Dial connects from inside the namespace. The address must hold an IP address,
// since a name would be dialled from other threads.
func (n *Namespace) Dial(ctx context.Context, address string) (conn net.Conn, err error) {
	err = n.Do(func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", address)
		return err
	})
	return conn, err
}

// Do calls f on a thread inside the namespace, where the sockets that f opens
// and the processes that it starts then stay.
func (n *Namespace) Do(f func() error) error {
	if n == nil {
		return f()
	}
	return n.visit(f)
}

// Close lets the namespace end once nothing else is in it.
func (n *Namespace) Close() {
	if n != nil {
		_ = n.handle.Close() // Nothing was written to it.
	}
}
