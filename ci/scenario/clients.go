package scenario

import (
	"context"
	"fmt"

	"github.com/brokerlab/brokerlab/chaos"
	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/loadgen"
)

// clients is a load as a chaos.Workload. The generator records these faults in the history itself.
type clients struct {
	generator *loadgen.Generator
	// subscription is the one whose consumers are disturbed.
	subscription int
	inGroups     bool
}

func (c clients) Disturb(ctx context.Context, d chaos.Disturbance) (chaos.Heal, error) {
	g := c.generator
	add := func(ctx context.Context) error { return g.AddConsumer(ctx, c.subscription) }
	remove := func(ctx context.Context) error { return g.RemoveConsumer(ctx, c.subscription) }
	var do, undo func(context.Context) error
	var evidence, rebalanced string
	if c.inGroups {
		rebalanced = ", and the group rebalanced"
	}
	switch d.Action {
	case chaos.SlowConsumer:
		return c.slow(d)
	case chaos.CrashProducer:
		do, evidence = func(ctx context.Context) error { return g.CrashProducer(ctx, d.For) }, "died just after a send"
	case chaos.CrashConsumer:
		do, evidence = func(ctx context.Context) error { return g.CrashConsumer(ctx, c.subscription, d.For) }, "died with messages in hand"
	case chaos.AddConsumer:
		do, undo, evidence = add, remove, "joined"+rebalanced
	default:
		do, undo, evidence = remove, add, "left"+rebalanced
	}
	done, err := repeat(ctx, d.Count, do)
	return func(ctx context.Context) (_ chaos.Bite, err error) {
		if undo != nil && d.For > 0 {
			_, err = repeat(ctx, done, undo)
		}
		return chaos.Bite{Confirmed: true, Evidence: fmt.Sprintf("%d %s", done, evidence)}, err
	}, err
}

// repeat does its work all at once, so that a group rebalances as few times as it can.
func repeat(ctx context.Context, times int, do func(context.Context) error) (int, error) {
	errs := make(chan error, times)
	for range times {
		go func() { errs <- do(ctx) }()
	}
	var done int
	var failure error
	for range times {
		if err := <-errs; err != nil {
			failure = err
		} else {
			done++
		}
	}
	return done, failure
}

func (c clients) slow(d chaos.Disturbance) (chaos.Heal, error) {
	restore, err := c.generator.SlowConsumers(c.subscription, d.Count, d.Delay)
	if err != nil {
		return nil, err
	}
	return func(context.Context) (chaos.Bite, error) {
		slowed := restore()
		return chaos.Bite{Confirmed: slowed > 0, Evidence: fmt.Sprintf("%d messages took %v longer each", slowed, d.Delay)}, nil
	}, nil
}

// instances is a load whose consumers are the user's application.
type instances struct {
	clients
	application *testbed.Application
}

func (i instances) Disturb(ctx context.Context, d chaos.Disturbance) (chaos.Heal, error) {
	return i.application.Disturb(ctx, d)
}

// AwaitOutputs implements chaos.OutputWatcher.
func (i instances) AwaitOutputs(ctx context.Context) error { return i.generator.AwaitOutputs(ctx) }
