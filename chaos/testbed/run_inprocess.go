package testbed

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/brokerlab/brokerlab/broker"
	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/chaos/testbed/internal/netns"
)

func inProcess(s system, o Options) bool {
	_, isReference := s.(*reference)
	return isReference && o.Binary == "" && !inContainers(s, o)
}

func checkInProcess(s system, o Options) error {
	// Goroutines can be neither frozen nor given a mount of their own.
	if fault := o.firstOf(append([]chaos.Action{chaos.Pause, chaos.MoveController}, failureFaults...)...); fault != "" && inProcess(s, o) {
		return fmt.Errorf("%w: the fault %s needs nodes that are processes; name the brokerlab command as the Binary", errors.ErrUnsupported, fault)
	}
	return nil
}

// inProcessRunner runs nodes of the reference broker as goroutines, on real ports and folders.
type inProcessRunner struct{}

func (inProcessRunner) prepare(context.Context, *plan) error      { return nil }
func (inProcessRunner) isolate(*member) (*netns.Namespace, error) { return nil, errors.ErrUnsupported }
func (inProcessRunner) close() error                              { return nil }

func (inProcessRunner) start(j job, log *os.File) (life, error) {
	e := &embedded{config: j.config, log: log}
	e.config.KillSwitch, e.config.Logger = &broker.KillSwitch{}, slog.New(slog.NewTextHandler(log, nil))
	e.wanted, e.cancel = context.WithCancel(context.Background())
	return e, nil
}

type embedded struct {
	config broker.Config
	log    *os.File
	wanted context.Context
	cancel context.CancelFunc
}

func (e *embedded) wait() (how string, succeeded bool) {
	defer e.kill()
	b, err := broker.Start(e.wanted, e.config)
	if err == nil {
		select {
		case <-e.wanted.Done():
		case <-b.Done():
		}
		err = b.Close()
	}
	if err != nil {
		return err.Error(), false
	}
	return "it shut down", true
}

func (e *embedded) terminate() { e.cancel() }

func (e *embedded) kill() {
	// A killed process logs nothing of its end.
	_ = e.log.Close()
	e.config.KillSwitch.Throw()
	e.cancel()
}

func (e *embedded) freeze() error {
	return fmt.Errorf("%w: it runs inside this process", errors.ErrUnsupported)
}

func (e *embedded) thaw() error { return nil }
