//go:build !linux

package wire

import (
	"net"
	"syscall"
)

// writeAhead writes the bytes that precede a sendfile.
func writeAhead(conn net.Conn, _ syscall.RawConn, p []byte) error {
	_, err := conn.Write(p)
	return err
}
