package testbed

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"

	"github.com/brokerlab/brokerlab/chaos/testbed/internal/netns"
	"github.com/brokerlab/brokerlab/chaos/testbed/internal/watchdog"
)

// processRunner gives each job a process group.
type processRunner struct {
	run      *footprint
	watchdog *watchdog.Watchdog
}

func (r *processRunner) prepare(context.Context, *plan) (err error) {
	r.watchdog, err = watchdog.Start("", "")
	return err
}

func (r *processRunner) isolate(*member) (*netns.Namespace, error) { return netns.New() }

func (r *processRunner) close() error {
	r.watchdog.Close()
	return nil
}

func (r *processRunner) start(j job, log *os.File) (life, error) {
	cmd := exec.Command(j.command[0], j.command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = j.dir, log, log, ownGroup()
	cmd.Env = slices.Concat(os.Environ(), j.env, []string{r.run.manifest.Mark()})
	g := &group{cmd: cmd, ended: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux kills the child when the thread that started it ends, so this
		// goroutine keeps its thread for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(g.ended)
		var startErr error
		diskErr := j.disk.run(cmd, func() {
			if startErr = j.namespace.Do(cmd.Start); startErr != nil {
				return
			}
			defer r.watchdog.Watch(-cmd.Process.Pid)()
			if startErr = r.run.manifest.AddGroup(cmd.Process.Pid); startErr == nil {
				_ = log.Close()
				started <- nil
			} else {
				g.kill()
			}
			_ = cmd.Wait() // Its state says the same.
			// A script's children would outlive it.
			g.kill()
		})
		if startErr != nil || cmd.Process == nil {
			started <- errors.Join(startErr, diskErr)
		}
	}()
	return g, <-started
}

// group is a process, with whatever it started.
type group struct {
	cmd   *exec.Cmd
	ended chan struct{}
}

func (g *group) wait() (how string, succeeded bool) {
	<-g.ended
	state := g.cmd.ProcessState
	return state.String(), state != nil && state.Success()
}

func (g *group) terminate()    { terminateGroup(g.cmd.Process) }
func (g *group) kill()         { killGroup(g.cmd.Process) }
func (g *group) freeze() error { return freezeGroup(g.cmd.Process) }

func (g *group) thaw() error {
	thawGroup(g.cmd.Process)
	return nil
}
