package loadgen

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// alarm sleeps to within tens of microseconds, without spinning.
//
// On Linux an idle Go program waits for its timers in epoll, which counts in
// milliseconds. A timerfd ends that wait on time. The Go timer stays, as the
// read's deadline, because a busy program checks timers far more often than it
// polls descriptors.
type alarm struct {
	fd   int
	file *os.File
	buf  [8]byte
}

func newAlarm() (*alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	return &alarm{fd: fd, file: os.NewFile(uintptr(fd), "timerfd")}, nil
}

// sleep takes a positive duration. A nil alarm uses Go's timer alone.
func (a *alarm) sleep(d time.Duration) {
	if a == nil {
		time.Sleep(d)
		return
	}
	// Setting the timer also clears an expiry that the last read missed.
	err := unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil)
	if err == nil {
		err = a.file.SetReadDeadline(time.Now().Add(d))
	}
	if err == nil {
		_, err = a.file.Read(a.buf[:])
	}
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		// The coarser sleep shows in the generator's lag.
		time.Sleep(d)
	}
}

func (a *alarm) close() {
	if a != nil {
		_ = a.file.Close()
	}
}
