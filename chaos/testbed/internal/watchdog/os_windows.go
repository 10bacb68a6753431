package watchdog

import "syscall"

func ownSession() *syscall.SysProcAttr { return nil }
