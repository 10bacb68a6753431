//go:build unix

package speed

import (
	"os"
	"syscall"
)

func setFrozen(p *os.Process, frozen bool) error {
	if frozen {
		return p.Signal(syscall.SIGSTOP)
	}
	return p.Signal(syscall.SIGCONT)
}
