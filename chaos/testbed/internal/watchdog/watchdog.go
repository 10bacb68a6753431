// Package watchdog owns the process that ends a run's nodes if brokerlab is
// killed. It is a shell that reads from a pipe which only brokerlab writes to,
// and so reaches its end at the moment that brokerlab does.
package watchdog

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

// script takes an engine's address and a label, or nothing. Each line that it
// reads replaces the list of what to kill. The docker command, where there is
// one, also reaches a container that is frozen or was just being started.
const script = `
ids=
while read -r line; do ids=$line; done
[ -z "$ids" ] || kill -s KILL -- $ids
[ -n "$1" ] && ids=$(docker --host "$1" ps --all --quiet --filter "label=$2") && [ -n "$ids" ] &&
	exec docker --host "$1" rm --force --volumes $ids
`

const writeTimeout = time.Second

// Watchdog may be used from any goroutine. A nil Watchdog watches nothing.
type Watchdog struct {
	shell *exec.Cmd
	pipe  *os.File

	mu  sync.Mutex
	ids []int
}

// Start returns nil on a system that has no shell. With an engine, the watchdog
// also removes the containers there that have the label.
func Start(engine, label string) (*Watchdog, error) {
	const shell = "/bin/sh"
	if info, _ := os.Stat(shell); info == nil {
		return nil, nil
	}
	input, pipe, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("starting the watchdog: %w", err)
	}
	defer func() { _ = input.Close() }()
	w := &Watchdog{shell: exec.Command(shell, "-c", script, "brokerlab-watchdog", engine, label), pipe: pipe}
	w.shell.Stdin, w.shell.Dir, w.shell.SysProcAttr = input, "/", ownSession()
	if err := w.shell.Start(); err != nil {
		_ = pipe.Close()
		return nil, fmt.Errorf("starting the watchdog: %w", err)
	}
	return w, nil
}

// Watch takes the id of a process, or the negated id of a group. Forget must be
// called as soon as that has ended, before the id can go to another.
func (w *Watchdog) Watch(id int) (forget func()) {
	if w == nil || -1 <= id && id <= 1 {
		return func() {}
	}
	w.change(func() { w.ids = append(w.ids, id) })
	return func() {
		w.change(func() { w.ids = slices.DeleteFunc(w.ids, func(other int) bool { return other == id }) })
	}
}

func (w *Watchdog) change(edit func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit()
	_ = w.pipe.SetWriteDeadline(time.Now().Add(writeTimeout))
	if _, err := fmt.Fprintln(w.pipe, strings.Trim(fmt.Sprint(w.ids), "[]")); err != nil {
		// With a stale list it could kill a stranger. The manifest still covers the run.
		_ = w.shell.Process.Kill()
	}
}

// Close ends the watchdog without setting it off.
func (w *Watchdog) Close() {
	if w != nil {
		_ = w.shell.Process.Kill()
		_ = w.shell.Wait()
		_ = w.pipe.Close()
	}
}
