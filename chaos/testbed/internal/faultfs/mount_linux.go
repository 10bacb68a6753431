package faultfs

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

const (
	shell         = "/bin/sh"
	maxWriteBytes = 1 << 20
	// lingerTimeout is how long a node's children have to die, and to write their mapped pages back.
	lingerTimeout = 10 * time.Second
)

// Check makes a mount, to say why this process cannot.
func Check() error {
	if _, err := exec.LookPath(shell); err != nil {
		return err
	}
	// Nobody sees the mount, and nothing is written through it.
	return (&Disk{dir: os.TempDir()}).whileMounted(func() {})
}

// Run mounts the disk, and calls run, which must start cmd and wait for it
// without leaving its goroutine. Only cmd and its children see the mount.
func (d *Disk) Run(cmd *exec.Cmd, run func()) error {
	if cmd.Err != nil {
		return cmd.Err
	}
	throughShell(cmd)
	d.doomed.Store(false)
	d.mu.Lock()
	d.failed = 0
	d.mu.Unlock()
	return d.whileMounted(run)
}

var shellVariable = regexp.MustCompile(`^[A-Za-z_]\w*=`)

// throughShell leaves it to a shell to enter the folder and load the program.
// From a fork until the exec, Go can neither collect garbage nor, therefore, be
// sure to serve the mount, so a child that touched it then could hang both.
func throughShell(cmd *exec.Cmd) {
	args := []string{shell, "-c", `cd "$0" && exec "$@"`, cmd.Dir}
	// A shell may drop the variables whose names it cannot spell.
	if odd := slices.DeleteFunc(slices.Clone(cmd.Env), shellVariable.MatchString); len(odd) > 0 {
		args = slices.Concat(args, []string{"env", "--"}, odd)
	}
	cmd.Path, cmd.Args, cmd.Dir = shell, slices.Concat(args, []string{cmd.Path}, cmd.Args[1:]), ""
}

// mount is one life of a Disk.
type mount struct {
	*Disk
	// open holds the handles that the kernel has not released, as it need not when a mount ends.
	open sync.Map
}

// whileMounted calls f on a thread that sees the mount. The server's threads see the folder under it.
func (d *Disk) whileMounted(f func()) error {
	done := make(chan error)
	onSpareThread(func() { done <- (&mount{Disk: d}).hold(f) })
	if err := <-done; err != nil {
		return fmt.Errorf("mounting FUSE over %s: %w", d.dir, err)
	}
	return nil
}

// onSpareThread starts f on a thread that ends with it.
func onSpareThread(f func()) {
	locked := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// The main thread cannot end. While it is held here, f gets another.
			onSpareThread(f)
			runtime.UnlockOSThread()
			close(locked)
			return
		}
		close(locked)
		f()
	}()
	<-locked
}

func (m *mount) hold(f func()) error {
	root, err := fs.NewLoopbackRoot(m.dir)
	if err != nil {
		return err
	}
	device, err := m.attach()
	if err != nil {
		return err
	}
	// Nothing changes under a mount, so the kernel may remember what it has seen.
	remember := time.Minute
	options := &fs.Options{EntryTimeout: &remember, AttrTimeout: &remember, NullPermissions: true}
	options.MaxWrite, options.DisableXAttrs, options.Logger = maxWriteBytes, true, log.New(io.Discard, "", 0)
	options.MountOptions.Logger = options.Logger
	top := &node{LoopbackNode: root.(*fs.LoopbackNode), mount: m}
	top.RootData.RootNode = top

	serving, served := make(chan error), make(chan struct{})
	go func() {
		defer close(served)
		server, err := fuse.NewServer(fs.NewNodeFS(top, options), fmt.Sprintf("/dev/fd/%d", device), &options.MountOptions)
		if serving <- err; err == nil {
			server.Serve()
		}
	}()
	if err = <-serving; err == nil {
		f()
	}
	if err := m.detach(); err != nil {
		return err
	}
	<-served
	for h := range m.open.Range {
		h.(interface{ release() }).release()
	}
	return err
}

// attach moves this thread into a namespace of its own, and mounts there.
func (m *mount) attach() (device int, err error) {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return 0, os.NewSyscallError("unshare", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return 0, os.NewSyscallError("mount", err)
	}
	if device, err = unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0); err != nil {
		return 0, &os.PathError{Op: "open", Path: "/dev/fuse", Err: err}
	}
	options := fmt.Sprintf("fd=%d,rootmode=%o,user_id=%d,group_id=%d,max_read=%d,allow_other,default_permissions",
		device, unix.S_IFDIR, os.Geteuid(), os.Getegid(), maxWriteBytes)
	if err := unix.Mount("brokerlab", m.dir, "fuse.brokerlab", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return 0, errors.Join(os.NewSyscallError("mount", err), unix.Close(device))
	}
	return device, nil
}

func (m *mount) detach() error {
	for deadline := time.Now().Add(lingerTimeout); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if unix.Unmount(m.dir, 0) == nil {
			return nil
		}
	}
	return os.NewSyscallError("umount", unix.Unmount(m.dir, unix.MNT_FORCE|unix.MNT_DETACH))
}
