//go:build !linux

package host

import (
	"errors"
	"runtime"
)

var errNoAccounts = errors.New("they are read only on Linux, and this is " + runtime.GOOS)

// TreeUse reads a process and its descendants.
func TreeUse(int) (Use, error) { return Use{}, errNoAccounts }

// OwnUse reads this process alone.
func OwnUse() (Use, error) { return Use{}, errNoAccounts }

// MachineTicks reads the machine's cores.
func MachineTicks() (Ticks, error) { return Ticks{}, errNoAccounts }

// CountsWrites reports whether writes to a folder are in Use.WrittenBytes.
func CountsWrites(string) bool { return false }
