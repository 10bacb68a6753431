package host

import "net"

// Unlisten closes a listener, and frees its port at once. Close alone does not while
// another goroutine is starting a program, which has a copy of every descriptor until it runs.
func Unlisten(l *net.TCPListener) error {
	last, copyErr := l.File()
	err := l.Close()
	if copyErr == nil {
		if raw, err := last.SyscallConn(); err == nil {
			_ = raw.Control(shutDown)
		}
		_ = last.Close()
	}
	return err
}
