// Package containers owns a run's containers and its image, on a Docker engine
// that testcontainers-go finds. Each bears the run's id, by which it is removed.
package containers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

const (
	runLabel = "brokerlab.run"
	// callTimeout bounds a call that makes or removes something. Such a call is
	// never cancelled sooner, since the engine would carry on with it unseen.
	callTimeout = 2 * time.Minute
	pingTimeout = 10 * time.Second
	pollEvery   = 20 * time.Millisecond
)

// Engine is one run's view of a container engine. Its methods may be called from any goroutine.
type Engine struct {
	api *client.Client
	run string
}

// Connect finds the engine, and makes nothing there.
func Connect(ctx context.Context, run string) (*Engine, error) {
	// testcontainers-go would go on to look for another engine than the one that was named.
	if named := os.Getenv(client.EnvOverrideHost); named != "" {
		api, err := dial(ctx, named)
		if err != nil {
			return nil, fmt.Errorf("no Docker engine answers at DOCKER_HOST: %w", err)
		}
		_ = api.Close()
	}
	// It remembers a failed search for good, so the search must not be interrupted.
	var found *testcontainers.DockerClient
	err := call(func(ctx context.Context) (err error) {
		found, err = testcontainers.NewDockerClientWithOpts(ctx)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the container runtime needs a Docker engine; start one, or name it in DOCKER_HOST: %w", err)
	}
	if !isLocal(found.DaemonHost()) {
		_ = found.Close()
		return nil, fmt.Errorf("the Docker engine at %s is not on a unix:// socket; nodes share this machine's folders and loopback, so it must run here", found.DaemonHost())
	}
	return &Engine{api: found.Client, run: run}, nil
}

func isLocal(address string) bool { return strings.HasPrefix(address, "unix://") }

func dial(ctx context.Context, address string) (*client.Client, error) {
	if !isLocal(address) {
		return nil, fmt.Errorf("%s is not a unix:// socket; nodes share this machine's folders and loopback, so the engine must run here", address)
	}
	api, err := client.New(client.WithHost(address))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if _, err := api.Ping(ctx, client.PingOptions{}); err != nil {
		_ = api.Close()
		return nil, err
	}
	return api, nil
}

// Clear removes what a dead run left on the engine at an address.
func Clear(ctx context.Context, address, run string) error {
	api, err := dial(ctx, address)
	if err != nil {
		return err
	}
	return (&Engine{api: api, run: run}).Close()
}

// Address is where the engine listens.
func (e *Engine) Address() string { return e.api.DaemonHost() }

// Label is the NAME=value that all of the run's containers have.
func (e *Engine) Label() string { return runLabel + "=" + e.run }

// Close removes the run's containers and the image that it built.
func (e *Engine) Close() error {
	defer func() { _ = e.api.Close() }()
	err := call(func(ctx context.Context) error {
		left, err := e.api.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("label", e.Label())})
		errs := []error{err}
		for _, c := range left.Items {
			errs = append(errs, e.remove(ctx, c.ID))
		}
		if _, err := e.api.ImageRemove(ctx, e.ownImage(), client.ImageRemoveOptions{PruneChildren: true}); !errdefs.IsNotFound(err) {
			errs = append(errs, err)
		}
		return errors.Join(errs...)
	})
	if err != nil {
		return fmt.Errorf("removing the containers labelled %s: %w", e.Label(), err)
	}
	return nil
}

// remove waits out a conflict, which means that somebody else is removing it too.
func (e *Engine) remove(ctx context.Context, id string) error {
	for {
		_, err := e.api.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		if errdefs.IsNotFound(err) {
			return nil
		} else if !errdefs.IsConflict(err) {
			return err
		}
		time.Sleep(pollEvery)
	}
}

func call(f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	return f(ctx)
}
