//go:build !windows

package liveness

import "syscall"

const errRefused = syscall.ECONNREFUSED
