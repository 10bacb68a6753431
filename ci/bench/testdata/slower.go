//go:build linux

// This file is laid over cmd/brokerlab by "bench calibrate", and is in no other build.

package main

import (
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// slowerPercent is set by the linker.
var slowerPercent string

// A thread of the broker burns that share of what all its other threads have
// used. So its CPU for each message is that much higher, however fast the machine.
func init() {
	percent, err := strconv.Atoi(slowerPercent)
	if err != nil || len(os.Args) < 2 || os.Args[1] != "serve" {
		return
	}
	used := func(clock int32) int64 {
		var t unix.Timespec
		_ = unix.ClockGettime(clock, &t)
		return t.Nano()
	}
	go func() {
		runtime.LockOSThread()
		before := used(unix.CLOCK_THREAD_CPUTIME_ID)
		burnt := func() int64 { return used(unix.CLOCK_THREAD_CPUTIME_ID) - before }
		// Each wake-up costs the other threads a little too, so there are few.
		for range time.Tick(25 * time.Millisecond) {
			owed := (used(unix.CLOCK_PROCESS_CPUTIME_ID) - burnt()) * int64(percent) / 100
			for burnt() < owed {
			}
		}
	}()
}
