//go:build unix

package host

import "syscall"

func shutDown(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RD) }
