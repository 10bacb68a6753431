package testbed

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// ownGroup keeps the console's Ctrl-C from a node, which must stay up to be read back.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// Windows has no gentler signal that every program understands.
func terminateGroup(p *os.Process) { killGroup(p) }
func killGroup(p *os.Process)      { _ = p.Kill() }

const canFreeze = false

func freezeGroup(*os.Process) error { return errors.ErrUnsupported }
func thawGroup(*os.Process)         {}

func bytesOnDisk(info fs.FileInfo) int64 { return info.Size() }
