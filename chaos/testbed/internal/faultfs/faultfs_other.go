//go:build !linux

package faultfs

import (
	"errors"
	"math/rand/v2"
	"os/exec"
)

var errNotLinux = errors.New("this is not Linux")

type undoLog struct{}

func newUndoLog(string) (*undoLog, error) { return nil, errNotLinux }
func (*undoLog) close()                   {}
func (*undoLog) settleAll()               {}

// Check fails on this system.
func Check() error { return errNotLinux }

// Run fails on this system.
func (*Disk) Run(*exec.Cmd, func()) error { return errNotLinux }

// CutPower fails on this system.
func (*Disk) CutPower(*rand.Rand) (int64, error) { return 0, errNotLinux }
