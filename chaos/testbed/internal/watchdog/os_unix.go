//go:build unix

package watchdog

import "syscall"

// ownSession keeps away the signals that are sent to brokerlab's group or terminal.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
