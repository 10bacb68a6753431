package socket

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func pair(t *testing.T) (dialled, accepted net.Conn) {
	t.Helper()
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	l := Listener(tcp)
	defer func() { _ = l.Close() }()
	if dialled, err = Dial(t.Context(), l.Addr().String()); err == nil {
		accepted, err = l.Accept()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = dialled.Close(), accepted.Close() })
	return dialled, accepted
}

func TestMoreThanTheKernelBuffersArrivesWholeAndThenEnds(t *testing.T) {
	from, to := pair(t)
	sent := make([]byte, 16<<20)
	rand.Read(sent)
	written := make(chan error, 1)
	go func() {
		_, err := from.Write(sent)
		written <- errors.Join(err, from.Close())
	}()
	got, err := io.ReadAll(to)
	if err = errors.Join(err, <-written); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d of %d bytes (%v)", len(got), len(sent), err)
	}
}

func TestADeadlineEndsAReadAndAWrite(t *testing.T) {
	c, _ := pair(t)
	if err := c.SetDeadline(time.Now().Add(20 * time.Millisecond)); err != nil {
		t.Fatal(err)
	}
	if n, err := c.Write(make([]byte, 64<<20)); n == 64<<20 || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("wrote %d bytes that nobody reads (%v)", n, err)
	}
	if n, err := c.Read(make([]byte, 1)); n != 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("read %d bytes (%v)", n, err)
	}
}

func TestAReadAndAWriteAllocateNothing(t *testing.T) {
	from, to := pair(t)
	one := make([]byte, 1)
	allocations := testing.AllocsPerRun(100, func() {
		_, writeErr := from.Write(one)
		if _, readErr := to.Read(one); writeErr != nil || readErr != nil {
			t.Fatal(writeErr, readErr)
		}
	})
	if allocations != 0 {
		t.Errorf("got %v allocations", allocations)
	}
}
