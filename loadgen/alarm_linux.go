package loadgen

import (
	"errors"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// alarm sleeps to within tens of microseconds, without spinning.
//
// On Linux an idle Go program waits for its timers in epoll, which counts in
// milliseconds. A timerfd ends that wait on time. The Go timer stays, as the
// read's deadline, because a busy program checks timers far more often than it
// polls descriptors.
type alarm struct {
	file *os.File
	raw  syscall.RawConn
	// These are for arm, which is bound once.
	wait  func(fd uintptr) bool
	spec  unix.ItimerSpec
	armed bool
	errno syscall.Errno
}

func newAlarm() (*alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	a := &alarm{file: os.NewFile(uintptr(fd), "timerfd")}
	a.wait = a.arm
	if a.raw, err = a.file.SyscallConn(); err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

// arm sets the timer when it is first called, which also clears the last expiry, so that nothing need be read.
// The call is raw since it cannot block, and any other would wake the runtime's monitor thread.
func (a *alarm) arm(fd uintptr) (done bool) {
	if a.armed {
		return true
	}
	a.armed = true
	_, _, a.errno = unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, fd, 0, uintptr(unsafe.Pointer(&a.spec)), 0, 0, 0)
	return a.errno != 0
}

// sleep takes a positive duration. A nil alarm uses Go's timer alone.
func (a *alarm) sleep(d time.Duration) {
	if a == nil {
		time.Sleep(d)
		return
	}
	a.spec.Value, a.armed = unix.NsecToTimespec(int64(d)), false
	err := a.file.SetReadDeadline(time.Now().Add(d))
	if err == nil {
		err = a.raw.Read(a.wait)
	}
	if a.errno != 0 || err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		// The coarser sleep shows in the generator's lag.
		time.Sleep(d)
	}
}

func (a *alarm) close() {
	if a != nil {
		_ = a.file.Close()
	}
}
