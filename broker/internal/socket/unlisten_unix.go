//go:build unix

package socket

import "syscall"

func shutDown(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RD) }
