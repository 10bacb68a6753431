package faultfs

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/brokerlab/brokerlab/internal/testenv"
)

// The name is one that a shell would drop.
const writerVariable = "faultfs.writer"

func TestMain(m *testing.M) {
	if os.Getenv(writerVariable) == "" {
		os.Exit(m.Run())
	}
	if err := writeInEveryWay(); err != nil {
		fmt.Print(err)
	}
	_ = unix.Kill(os.Getpid(), unix.SIGKILL)
}

// ways has a file for each way to overwrite "old" with "new", and what a power cut leaves of it.
var ways = map[string]string{
	"write": "old", "mmap": "old", "fsync": "new", "fdatasync": "new", "msync": "new", "O_SYNC": "new", "O_DSYNC": "new", "O_DIRECT": "old",
}

func writeInEveryWay() (err error) {
	for way := range ways {
		fd, openErr := unix.Open(way, unix.O_RDWR|map[string]int{"O_SYNC": unix.O_SYNC, "O_DSYNC": unix.O_DSYNC, "O_DIRECT": unix.O_DIRECT}[way], 0)
		err = errors.Join(err, openErr)
		if way == "mmap" || way == "msync" {
			mapped, mapErr := unix.Mmap(fd, 0, 3, unix.PROT_WRITE, unix.MAP_SHARED)
			copy(mapped, "new")
			if err = errors.Join(err, mapErr); way == "msync" {
				err = errors.Join(err, unix.Msync(mapped, unix.MS_SYNC))
			}
			continue
		}
		_, writeErr := unix.Write(fd, []byte("new"))
		err = errors.Join(err, writeErr)
		if sync := map[string]func(int) error{"fsync": unix.Fsync, "fdatasync": unix.Fdatasync}[way]; sync != nil {
			err = errors.Join(err, sync(fd))
		}
	}
	return err
}

// live runs a command for one life of the disk, and returns its output.
func live(t *testing.T, d *Disk, cmd *exec.Cmd) string {
	t.Helper()
	var out []byte
	cmd.Dir, cmd.Env = d.dir, append(cmd.Env, "LC_ALL=C", "PATH="+os.Getenv("PATH"))
	must(t, d.Run(cmd, func() { out, _ = cmd.CombinedOutput() }))
	return string(out)
}

func script(t *testing.T, d *Disk, text string) string {
	t.Helper()
	return live(t, d, exec.Command(shell, "-c", text))
}

func TestEveryWayToSyncIsHonoured(t *testing.T) {
	testenv.NeedRoot(t)
	d := newDisk(t)
	for way := range ways {
		must(t, os.WriteFile(filepath.Join(d.dir, way), []byte("old"), 0o666))
	}
	self, err := os.Executable()
	must(t, err)
	writer := exec.Command(self)
	writer.Env = []string{writerVariable + "=1"}
	if out := live(t, d, writer); out != "" {
		t.Fatal(out)
	}
	if got := script(t, d, "cat *"); got != strings.Repeat("new", len(ways)) {
		t.Errorf("a kill left %q", got)
	}
	_, err = d.CutPower(nil)
	must(t, err)
	for way, want := range ways {
		if got := script(t, d, "cat "+way); got != want {
			t.Errorf("after %s a power cut left %q, want %q", way, got, want)
		}
	}
}

func TestNamesAreTreatedAsKindlyAsExt4Does(t *testing.T) {
	testenv.NeedRoot(t)
	d := newDisk(t)
	script(t, d, `for f in replaced rewritten removed grown; do printf old >$f; sync $f; done
		printf new >tmp; mv tmp replaced; printf new >rewritten; rm removed; printf new >unsynced
		mkdir a; printf new >>grown; mv grown a; mv a b`)
	_, err := d.CutPower(nil)
	must(t, err)
	const want = "b/grown=old replaced=new rewritten=new unsynced= "
	if got := script(t, d, `for f in b/* r* u*; do printf '%s=%s ' $f "$(cat $f)"; done`); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAKillDoesNotFlushAFileThatWasEmptied(t *testing.T) {
	testenv.NeedRoot(t)
	d := newDisk(t)
	script(t, d, "printf old >f; sync f")
	cmd := exec.Command(shell, "-c", "exec 3>f; printf new >&3; echo written; read never")
	cmd.Dir = d.dir
	_, err := cmd.StdinPipe()
	must(t, err)
	said, err := cmd.StdoutPipe()
	must(t, err)
	must(t, d.Run(cmd, func() {
		if cmd.Start() == nil {
			_, _ = said.Read(make([]byte, 1))
			d.Doom()
			_, _ = cmd.Process.Kill(), cmd.Wait()
		}
	}))
	if discarded, err := d.CutPower(nil); discarded != 3 || err != nil {
		t.Errorf("a power cut discarded %d bytes, want 3; %v", discarded, err)
	}
}

func TestFaultsFailWhatTheyShould(t *testing.T) {
	testenv.NeedRoot(t)
	const attempts = `exec 2>/dev/null; cat f; printf x >>f && printf ' append'; printf o 1<>f && printf ' overwrite'
		mkdir d && rmdir d && printf ' mkdir'; sync f && printf ' sync'; sync . && printf ' syncdir'`
	for want, fault := range map[string]Fault{
		"old overwrite sync syncdir": {Full: true},
		"old":                        {Broken: true},
		"old append overwrite mkdir sync syncdir": {SyncDelay: time.Millisecond},
	} {
		d := newDisk(t)
		script(t, d, "printf old >f")
		lift := d.Inject(fault)
		if got, struck := script(t, d, attempts), lift(); got != want || struck < 2 || d.Status().Hurt != (fault.SyncDelay == 0) {
			t.Errorf("%+v struck %d operations, and let through %q; want %q", fault, struck, got, want)
		}
		if got := script(t, d, "printf x >>f"); got != "" || d.Status() != (Status{}) {
			t.Errorf("after %+v was lifted: %q and %+v", fault, got, d.Status())
		}
	}
}

func TestAKillEndsASlowSyncAndLeavesNoMount(t *testing.T) {
	testenv.NeedRoot(t)
	d := newDisk(t)
	// The program is on the mount too.
	program := filepath.Join(d.dir, "program")
	must(t, os.WriteFile(program, []byte("#!/bin/sh\nprintf new >f; exec sync f\n"), 0o777))
	defer d.Inject(Fault{SyncDelay: time.Hour})()
	cmd := exec.Command(program)
	cmd.Dir = d.dir
	var mounts []byte
	must(t, d.Run(cmd, func() {
		if cmd.Start() != nil {
			return
		}
		for deadline := time.Now().Add(time.Minute); !d.Status().Slow && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		mounts, _ = os.ReadFile("/proc/self/mounts")
		_, _ = cmd.Process.Kill(), cmd.Wait()
	}))
	if len(mounts) == 0 || strings.Contains(string(mounts), d.dir) {
		t.Errorf("while it ran, the machine's mounts were %q", mounts)
	}
	if discarded, err := d.CutPower(nil); discarded != 3 || err != nil {
		t.Errorf("a power cut discarded %d bytes, want 3; %v", discarded, err)
	}
}
