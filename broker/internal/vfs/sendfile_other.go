//go:build !linux && !darwin

package vfs

import (
	"errors"
	"syscall"
)

// HasSendfile reports whether Span.SendTo can work on this system.
const HasSendfile = false

func sendfile(syscall.RawConn, File, int64, int64) (int64, error) {
	return 0, errors.ErrUnsupported
}
