package wire

import (
	"errors"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// writeAhead writes the bytes that precede a sendfile. MSG_MORE has them share
// a packet with the file's, which saves the peer a wake-up.
func writeAhead(_ net.Conn, socket syscall.RawConn, p []byte) (err error) {
	waitErr := socket.Write(func(fd uintptr) (done bool) {
		for len(p) > 0 && err == nil {
			n, errno := unix.SendmsgN(int(fd), p, nil, nil, unix.MSG_MORE|unix.MSG_NOSIGNAL)
			switch {
			case errors.Is(errno, unix.EAGAIN):
				return false
			case errors.Is(errno, unix.EINTR):
			case errno != nil:
				err = os.NewSyscallError("sendmsg", errno)
			default:
				p = p[n:]
			}
		}
		return true
	})
	if err == nil {
		err = waitErr
	}
	return err
}
