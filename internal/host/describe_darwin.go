package host

import (
	"golang.org/x/sys/unix"

	"github.com/brokerlab/brokerlab/internal/result"
)

func describe(m *result.Machine) {
	m.Kernel, _ = unix.Sysctl("kern.osrelease")
	m.CPU, _ = unix.Sysctl("machdep.cpu.brand_string")
	memory, _ := unix.SysctlUint64("hw.memsize")
	m.MemoryBytes = int64(memory)
}
