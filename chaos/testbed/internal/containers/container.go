package containers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

// Spec says what to run.
type Spec struct {
	// Name needs to be unique only in its run.
	Name, Image string
	// Command replaces the image's entry point, and runs in Dir. Without one, the image's own runs.
	Command []string
	Dir     string
	// Env holds NAME=value.
	Env []string
	// Writable and ReadOnly are folders of this machine, which keep their paths. Either may be empty.
	Writable, ReadOnly string
	Network            Network
}

// Network is where a container's sockets are.
type Network string

// The networks that need no other container.
const (
	MachineNetwork Network = "host"
	LoopbackOnly   Network = "none"
)

// Container is one life of a program. It is never started again.
type Container struct {
	engine *Engine
	id     string
	// PID is that of its first process, or zero if this process cannot see that one.
	PID int
}

// Start runs a container as this process's user, so that its files can be deleted.
func (e *Engine) Start(s Spec) (*Container, error) {
	c := &Container{engine: e}
	err := call(func(ctx context.Context) error {
		made, err := testcontainers.GenericContainer(ctx, testcontainers.GenericContainerRequest{
			Started: true, Logger: log.New(io.Discard, "", 0),
			ContainerRequest: testcontainers.ContainerRequest{
				Name: "brokerlab-" + e.run + "-" + s.Name, Image: s.Image, Entrypoint: s.Command, Labels: map[string]string{runLabel: e.run},
				ConfigModifier: s.configure, HostConfigModifier: s.configureHost,
			},
		})
		if made != nil {
			c.id = made.GetContainerID()
		}
		if err == nil {
			c.PID = c.visiblePID(ctx)
		} else if c.id != "" {
			err = errors.Join(err, e.remove(ctx, c.id))
		}
		return err
	})
	return c, err
}

func (s Spec) configure(c *container.Config) {
	// The init process then passes a signal to a script's children too.
	c.Env = append([]string{"TINI_KILL_PROCESS_GROUP=1"}, s.Env...)
	c.User = fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid())
	c.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}}
	if len(s.Command) > 0 {
		c.WorkingDir = s.Dir
	}
	if s.Network == LoopbackOnly {
		// Java looks its host's name up.
		c.Hostname = "localhost"
	}
}

func (s Spec) configureHost(h *container.HostConfig) {
	h.NetworkMode, h.Init = container.NetworkMode(s.Network), new(true)
	// An engine's default driver may be one that cannot be read back.
	h.LogConfig = container.LogConfig{Type: "json-file"}
	for _, dir := range []string{s.ReadOnly, s.Writable} {
		if dir != "" {
			h.Mounts = append(h.Mounts, mount.Mount{Type: mount.TypeBind, Source: dir, Target: dir, ReadOnly: dir == s.ReadOnly})
		}
	}
}

// visiblePID checks the engine's answer, which is about another machine if the engine runs in a virtual one.
func (c *Container) visiblePID(ctx context.Context) int {
	found, err := c.engine.api.ContainerInspect(ctx, c.id, client.ContainerInspectOptions{})
	if err != nil || found.Container.State == nil {
		return 0
	}
	pid := found.Container.State.Pid
	if groups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid)); !strings.Contains(string(groups), c.id) {
		return 0
	}
	return pid
}

// Network lets another container share this one's.
func (c *Container) Network() Network { return Network("container:" + c.id) }

// Wait copies the container's output until it ends, and returns its exit status.
func (c *Container) Wait(output io.Writer) (status int64, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	api := c.engine.api
	logs, err := api.ContainerLogs(ctx, c.id, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Follow: true})
	if err == nil {
		_, err = stdcopy.StdCopy(output, output, logs)
		_ = logs.Close()
	}
	if err != nil {
		fmt.Fprintf(output, "brokerlab lost the rest of this log: %v\n", err)
	}
	waiting := api.ContainerWait(ctx, c.id, client.ContainerWaitOptions{Condition: container.WaitConditionNotRunning})
	select {
	case result := <-waiting.Result:
		return result.StatusCode, nil
	case err := <-waiting.Error:
		return 0, err
	}
}

// Signal sends a signal by its name, such as KILL.
func (c *Container) Signal(name string) error {
	return call(func(ctx context.Context) error {
		_, err := c.engine.api.ContainerKill(ctx, c.id, client.ContainerKillOptions{Signal: name})
		return err
	})
}

// Pause freezes every process in the container.
func (c *Container) Pause() error {
	return call(func(ctx context.Context) error {
		_, err := c.engine.api.ContainerPause(ctx, c.id, client.ContainerPauseOptions{})
		return err
	})
}

// Resume leaves a container alone that is not paused.
func (c *Container) Resume() error {
	return call(func(ctx context.Context) error {
		found, err := c.engine.api.ContainerInspect(ctx, c.id, client.ContainerInspectOptions{})
		if err == nil && found.Container.State.Paused {
			_, err = c.engine.api.ContainerUnpause(ctx, c.id, client.ContainerUnpauseOptions{})
		}
		return err
	})
}

// Remove frees the container's name.
func (c *Container) Remove() error {
	return call(func(ctx context.Context) error { return c.engine.remove(ctx, c.id) })
}
