package netns

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

const ownNamespace = "/proc/thread-self/ns/net"

// New makes a namespace, which takes CAP_SYS_ADMIN and CAP_NET_ADMIN.
func New() (*Namespace, error) {
	n := &Namespace{}
	err := leaveHome(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() (err error) {
		if err := raiseLoopback(); err != nil {
			return err
		}
		n.handle, err = os.Open(ownNamespace)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("making a network namespace: %w", err)
	}
	return n, nil
}

// Of returns the namespace that another process is in.
func Of(pid int) (*Namespace, error) {
	handle, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	if err != nil {
		return nil, fmt.Errorf("entering a container's network, which needs an engine that shares this kernel and a sleep command in the image: %w", err)
	}
	return &Namespace{handle: handle}, nil
}

func (n *Namespace) visit(f func() error) error {
	return leaveHome(func() error { return enter(n.handle) }, f)
}

// leaveHome moves this thread, calls f, and moves it back.
func leaveHome(move, f func() error) error {
	runtime.LockOSThread()
	home, err := os.Open(ownNamespace)
	if err == nil {
		defer func() { _ = home.Close() }()
		err = move()
	}
	if err == nil {
		err = f()
		if stranded := enter(home); stranded != nil {
			// The thread stays locked, so that no other goroutine runs in the wrong network.
			return errors.Join(err, stranded)
		}
	}
	runtime.UnlockOSThread()
	return err
}

func enter(namespace *os.File) (err error) {
	raw, err := namespace.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) { err = unix.Setns(int(fd), unix.CLONE_NEWNET) }); closed != nil {
		return closed
	}
	return err
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
