package brokertest

import (
	"errors"
	"net/netip"
	"syscall"
	"testing"
)

// The kernel's search for a free port skips those that such a bind cannot have.
func TestAReservedPortRefusesConnectionsAndStaysInUse(t *testing.T) {
	p, err := reservePort()
	must(t, err)
	defer p.release()
	wantRefusal(t, p.address)
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	must(t, err)
	defer func() { _ = syscall.Close(socket) }()
	at := netip.MustParseAddrPort(p.address)
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: at.Addr().As4(), Port: int(at.Port())}); !errors.Is(err, syscall.EADDRINUSE) {
		t.Fatalf("binding the port gave %v", err)
	}
}
