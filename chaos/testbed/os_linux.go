package testbed

import "syscall"

// dieWithParent leaves no node behind even when brokerlab itself is killed.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
