//go:build !race && !386

package socket

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"
)

// maxCallBytes bounds the time for which one call keeps its processor, and the garbage collector waiting.
const maxCallBytes = 1 << 20

// conn has only the methods of a net.Conn, and SyscallConn for sendfile.
type conn struct {
	net.Conn
	raw     syscall.RawConn
	in, out transfer
}

// transfer is the state of one direction, which is here so that a call allocates nothing.
type transfer struct {
	mu    sync.Mutex
	rest  []byte
	done  int
	errno syscall.Errno
	step  func(fd uintptr) (finished bool)
}

func wrap(opened net.Conn, err error) (net.Conn, error) {
	tcp, isTCP := opened.(*net.TCPConn)
	if err != nil || !isTCP {
		return opened, err
	}
	c := &conn{Conn: tcp}
	c.in.step, c.out.step = c.in.read, c.out.write
	c.raw, err = tcp.SyscallConn()
	return c, err
}

func (c *conn) SyscallConn() (syscall.RawConn, error) { return c.raw, nil }

// call reports false if the socket is not ready.
func (t *transfer) call(trap, fd, flags uintptr) (ready bool) {
	for {
		n, _, errno := syscall.RawSyscall6(trap, fd, uintptr(unsafe.Pointer(&t.rest[0])), uintptr(min(len(t.rest), maxCallBytes)), flags, 0, 0)
		switch errno {
		case syscall.EINTR:
			continue
		case syscall.EAGAIN:
			return false
		case 0:
			t.rest, t.done = t.rest[n:], t.done+int(n)
		default:
			t.errno = errno
		}
		return true
	}
}

func (t *transfer) read(fd uintptr) bool { return t.call(syscall.SYS_RECVFROM, fd, 0) }

func (t *transfer) write(fd uintptr) bool {
	for len(t.rest) > 0 && t.errno == 0 {
		if !t.call(syscall.SYS_SENDTO, fd, syscall.MSG_NOSIGNAL) {
			return false
		}
	}
	return true
}

func (c *conn) move(t *transfer, op string, wait func(func(uintptr) bool) error, p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rest, t.done, t.errno = p, 0, 0
	err := wait(t.step)
	if t.rest = nil; err == nil && t.errno != 0 {
		err = &net.OpError{Op: op, Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: os.NewSyscallError(op, t.errno)}
	}
	return t.done, err
}

func (c *conn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	n, err := c.move(&c.in, "read", c.raw.Read, p)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) { return c.move(&c.out, "write", c.raw.Write, p) }
