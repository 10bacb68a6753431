package journal

import (
	"io"
	"net"
	"testing"

	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func TestSendfileReachesThroughTheJournal(t *testing.T) {
	if !vfs.HasSendfile {
		t.Skip("this system has no sendfile")
	}
	j, err := Open(t.TempDir(), t.TempDir())
	must(t, err)
	defer j.Close()
	file, err := vfs.NewPool(j, 1).Create("a")
	must(t, err)
	defer file.Close()
	must(t, file.Write([]byte("message"), 0))

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, listener.Close()) }()
	sender, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	receiver, err := listener.Accept()
	must(t, err)
	defer func() { must(t, receiver.Close()) }()
	socket, err := sender.(*net.TCPConn).SyscallConn()
	must(t, err)
	span := file.Span(0, 7)
	defer span.Release()
	_, err = span.SendTo(socket, 0, 7)
	must(t, err)
	must(t, sender.Close())
	if got, err := io.ReadAll(receiver); string(got) != "message" {
		t.Errorf("got %q and %v", got, err)
	}
}
