//go:build linux || darwin

package vfs

import (
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// HasSendfile reports whether Span.SendTo can work on this system.
const HasSendfile = true

// sendfile passes the offset explicitly, so that any number of connections can
// send from one descriptor at once.
func sendfile(socket syscall.RawConn, file File, offset, length int64) (sent int64, err error) {
	if decorated, ok := file.(interface{ Unwrap() File }); ok {
		file = decorated.Unwrap()
	}
	source, ok := file.(diskFile)
	if !ok {
		return 0, errors.ErrUnsupported
	}
	in := int(source.Fd())
	waitErr := socket.Write(func(out uintptr) (done bool) {
		for sent < length && err == nil {
			at := offset + sent
			n, errno := unix.Sendfile(int(out), in, &at, int(length-sent))
			// Darwin reports progress together with EAGAIN and EINTR.
			sent += int64(max(n, 0))
			switch {
			case errors.Is(errno, unix.EAGAIN):
				return sent == length
			case errors.Is(errno, unix.EINTR):
			case errors.Is(errno, unix.EINVAL):
				err = errors.ErrUnsupported
			case errno != nil:
				err = os.NewSyscallError("sendfile", errno)
			case n == 0:
				err = io.ErrUnexpectedEOF
			}
		}
		return true
	})
	if err == nil {
		err = waitErr
	}
	return sent, err
}
