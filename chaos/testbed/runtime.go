package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/brokerlab/brokerlab/chaos/testbed/internal/containers"
	"github.com/brokerlab/brokerlab/chaos/testbed/internal/netns"
)

// The runtimes.
const (
	ProcessRuntime   = "process"
	ContainerRuntime = "container"
)

// runner is how members run: as processes, in containers, or inside this process.
type runner interface {
	// prepare gets what the members need, before any of them starts.
	prepare(context.Context, *plan) error
	// isolate makes a network that has only loopback, for all the lives of a member.
	isolate(*member) (*netns.Namespace, error)
	// start takes over the log, unless it fails.
	start(j job, log *os.File) (life, error)
	// close comes last, even if prepare failed or was never called.
	close() error
}

// job is a member's command, or its setup.
type job struct {
	*member
	label   string
	command []string
	disk    *disk
}

// life is a job from its start to its end. All but wait may be called at any time.
type life interface {
	// wait returns once nothing of it is left, and says how it ended.
	wait() (how string, succeeded bool)
	terminate()
	kill()
	freeze() error
	thaw() error
}

func inContainers(s system, o Options) bool {
	file, fromFile := s.(*fromFile)
	return o.Runtime == ContainerRuntime || fromFile && file.contained
}

func checkRuntime(s system, o Options) error {
	contained := inContainers(s, o)
	switch {
	case o.Runtime != "" && o.Runtime != ProcessRuntime && o.Runtime != ContainerRuntime:
		return fmt.Errorf("there is no runtime %.40q; use %s or %s", o.Runtime, ProcessRuntime, ContainerRuntime)
	case !contained && o.Image != "":
		return errors.New("an image is of use only in containers; add --runtime container")
	case contained && mountedFor(s, o) != "":
		return fmt.Errorf("%w: on this system the fault %s needs a FUSE mount, which containers do not get; use --runtime process",
			errors.ErrUnsupported, mountedFor(s, o))
	}
	return nil
}

func runnerFor(s system, o Options, run *footprint) runner {
	switch {
	case inContainers(s, o):
		return &containerRunner{run: run, binary: o.Binary, networks: map[*member]containers.Network{}}
	case inProcess(s, o):
		return inProcessRunner{}
	default:
		return &processRunner{run: run}
	}
}
