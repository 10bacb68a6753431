package testbed

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// killTimeout covers a process that is in the middle of a slow disk operation.
	killTimeout  = time.Minute
	logTailBytes = 4096
)

// process is one life of a member, under any runner.
type process struct {
	label, log string
	life
	asked   atomic.Bool
	account *account

	// exit, succeeded and excused may be read once exited is closed.
	exited    chan struct{}
	exit      error
	succeeded bool
	// excused says that a fault of the disk explains its exit.
	excused bool
}

// startProcess calls crashed if the job ends without being asked to.
func startProcess(r runner, j job, logPath string, crashed func(error)) (*process, error) {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, fmt.Errorf("opening the log of %s: %w", j.label, err)
	}
	p := &process{label: j.label, log: logPath, exited: make(chan struct{}), account: &j.account}
	if p.life, err = r.start(j, log); err != nil {
		_ = log.Close()
		return nil, fmt.Errorf("starting %s: %w", j.label, err)
	}
	p.account.open(p.life)
	go func() {
		var how string
		how, p.succeeded = p.wait()
		p.account.close(p.life)
		p.excused = j.disk.excusesExit()
		p.exit = fmt.Errorf("%s ended (%s)%s; see %s", j.label, how, lastWords(logPath), logPath)
		close(p.exited)
		if !p.asked.Load() && !p.excused {
			crashed(p.exit)
		}
	}()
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
	p.account.note()
	if grace > 0 && p.alive() {
		p.terminate()
		select {
		case <-p.exited:
		case <-time.After(grace):
		case <-ctx.Done():
		}
	}
	if p.alive() {
		p.kill()
	}
	select {
	case <-p.exited:
		return nil
	case <-time.After(killTimeout):
		return fmt.Errorf("%s outlived a kill by %v", p.label, killTimeout)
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
