//go:build unix

package testbed

import (
	"io/fs"
	"os"
	"syscall"
)

// ownGroup keeps the terminal's Ctrl-C from a node, which must stay up to be read back.
func ownGroup() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(attr)
	return attr
}

// Signals fail only for a group that is already gone.
func killGroup(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
func thawGroup(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGCONT) }

func terminateGroup(p *os.Process) {
	_ = syscall.Kill(-p.Pid, syscall.SIGTERM)
	thawGroup(p)
}

const canFreeze = true

// freezeGroup sends the one signal that a process can neither catch nor ignore.
func freezeGroup(p *os.Process) error { return syscall.Kill(-p.Pid, syscall.SIGSTOP) }

// bytesOnDisk counts blocks, since Kafka's indexes are large and sparse.
func bytesOnDisk(info fs.FileInfo) int64 {
	if stat, known := info.Sys().(*syscall.Stat_t); known {
		return stat.Blocks * 512
	}
	return info.Size()
}
