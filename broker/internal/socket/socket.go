// Package socket owns TCP connections whose reads and writes pass by Go's scheduler.
//
// Go prepares for any system call to block: it wakes its monitor thread, which
// hands the processor to another thread if the call takes some tens of microseconds,
// as a write over loopback does. A socket of Go's never blocks, so that is all waste.
package socket

import (
	"context"
	"net"
)

// Listener wraps the connections that l accepts.
func Listener(l *net.TCPListener) net.Listener { return listener{l} }

type listener struct{ *net.TCPListener }

func (l listener) Accept() (net.Conn, error) { return wrap(l.TCPListener.Accept()) }

func (l listener) Close() error { return Unlisten(l.TCPListener) }

// Dial connects over TCP.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	return wrap(new(net.Dialer).DialContext(ctx, "tcp", address))
}
