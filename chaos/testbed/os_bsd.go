//go:build unix && !linux

package testbed

import "syscall"

// dieWithParent has no equivalent on macOS.
func dieWithParent(*syscall.SysProcAttr) {}
