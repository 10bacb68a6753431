//go:build !linux || race || 386

package socket

import "net"

// wrap does nothing under the race detector either, which learns of the order between a write and its read from Go's own calls.
func wrap(conn net.Conn, err error) (net.Conn, error) { return conn, err }
