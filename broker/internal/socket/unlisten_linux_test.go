package socket

import (
	"net"
	"testing"
)

func TestAPortIsFreeThoughAStartingProgramHasItsListener(t *testing.T) {
	first, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	inherited, err := first.File()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = inherited.Close() }()
	// The connection keeps the system from handing the port to anybody else.
	anchor, err := net.Dial("tcp", first.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = anchor.Close() }()
	accepted, err := first.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = accepted.Close() }()
	if err := Listener(first).Close(); err != nil {
		t.Fatal(err)
	}
	second, err := net.Listen("tcp", first.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	_ = second.Close()
}
