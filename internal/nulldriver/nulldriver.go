// Package nulldriver owns a driver with no system behind it, against which the generator alone is measured.
package nulldriver

import (
	"context"
	"errors"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// Driver acknowledges each send at once, in one partition, and keeps nothing. Its log reads as empty.
type Driver struct{}

var _ interface {
	client.Driver
	client.Log
} = Driver{}

// Provision accepts anything.
func (Driver) Provision(context.Context, client.Spec) (client.Deployment, error) {
	return client.Deployment{}, nil
}

// Producer numbers its own messages from zero.
func (Driver) Producer(_ context.Context, done client.Completion) (client.Producer, error) {
	return &producer{done: done}, nil
}

// Consumer is refused, since nothing is kept.
func (Driver) Consumer(context.Context, client.Subscription) (client.Consumer, error) {
	return nil, errors.ErrUnsupported
}

// Observe has nothing to tell.
func (Driver) Observe(context.Context) (client.Observations, error) {
	return client.Observations{}, nil
}

// Ends is those of an empty log.
func (Driver) Ends(context.Context) ([]history.Position, error) { return []history.Position{{}}, nil }

// Trim has nothing to delete.
func (Driver) Trim(context.Context, []history.Position) error { return nil }

// Teardown has nothing to delete.
func (Driver) Teardown(context.Context) error { return nil }

// Close has nothing to release.
func (Driver) Close() {}

type producer struct {
	done client.Completion
	next int64
}

func (p *producer) Send(token uint32, m client.Message) {
	p.done(token, history.Position{Topic: m.Destination, Offset: p.next}, history.OK, nil)
	p.next++
}

func (*producer) Close() {}
