package testbed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// killTimeout covers a process that is in the middle of a slow disk operation.
	killTimeout  = time.Minute
	logTailBytes = 4096
)

// process is one life of a member.
type process struct {
	label, log string
	handle     *os.Process
	asked      atomic.Bool

	// exit, succeeded and excused may be read once exited is closed.
	exited    chan struct{}
	exit      error
	succeeded bool
	// excused says that a fault of the disk explains its exit.
	excused bool
}

// startProcess calls crashed if the process ends without being asked to.
func startProcess(label string, command []string, m *member, d *disk, logPath string, crashed func(error)) (*process, error) {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, fmt.Errorf("opening the log of %s: %w", label, err)
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = m.dir, append(os.Environ(), m.env...), log, log
	cmd.SysProcAttr = ownGroup()

	p := &process{label: label, log: logPath, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux kills the child when the thread that started it ends, so this
		// goroutine keeps its thread for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var startErr error
		diskErr := d.run(cmd, func() {
			if startErr = m.namespace.Do(cmd.Start); startErr == nil {
				started <- nil
				p.succeeded = cmd.Wait() == nil
				// A script's children would outlive it.
				killGroup(cmd.Process)
				p.excused = d.excusesExit()
			}
		})
		if startErr != nil || cmd.Process == nil {
			started <- errors.Join(startErr, diskErr)
			return
		}
		p.exit = fmt.Errorf("%s ended (%v)%s; see %s", label, cmd.ProcessState, lastWords(logPath), logPath)
		close(p.exited)
		if !p.asked.Load() && !p.excused {
			crashed(p.exit)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", label, err)
	}
	p.handle = cmd.Process
	return p, nil
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// end gives the process grace to shut down, or less if the context ends, and then kills it.
func (p *process) end(ctx context.Context, grace time.Duration) error {
	p.asked.Store(true)
	if grace > 0 && p.alive() {
		terminateGroup(p.handle)
		select {
		case <-p.exited:
		case <-time.After(grace):
		case <-ctx.Done():
		}
	}
	if p.alive() {
		killGroup(p.handle)
	}
	select {
	case <-p.exited:
		return nil
	case <-time.After(killTimeout):
		return fmt.Errorf("%s, process %d, outlived a kill by %v", p.label, p.handle.Pid, killTimeout)
	}
}

// lastWords quotes the end of a log, which usually names the cause of an exit.
func lastWords(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	// A shorter log is read from its start.
	_, _ = file.Seek(-logTailBytes, io.SeekEnd)
	tail, _ := io.ReadAll(io.LimitReader(file, logTailBytes))
	last := ""
	for line := range strings.Lines(string(tail)) {
		// Indented lines are the frames of a stack trace.
		if strings.TrimSpace(line) != "" && line[0] != '\t' && line[0] != ' ' {
			last = strings.TrimSpace(line)
		}
	}
	if last == "" {
		return ""
	}
	return fmt.Sprintf(" after logging %.300q", last)
}
