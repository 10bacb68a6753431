package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/chaos"
)

// Disturb implements chaos.Workload for the faults of chaos.ApplicationLayer. They take the instances in turn.
func (a *Application) Disturb(ctx context.Context, d chaos.Disturbance) (chaos.Heal, error) {
	if d.Action.Layer() != chaos.ApplicationLayer {
		return nil, fmt.Errorf("%w: %s on an application", errors.ErrUnsupported, d.Action)
	}
	struck := a.hold(d.Count)
	phrases, errs := make([]string, len(struck)), make([]error, len(struck))
	var striking sync.WaitGroup
	for n, i := range struck {
		striking.Go(func() {
			how, err := a.strike(ctx, i, d.Action)
			phrases[n], errs[n] = i.label+" "+how, err
		})
	}
	striking.Wait()
	bite := chaos.Bite{Confirmed: len(struck) > 0, Evidence: cmp.Or(strings.Join(phrases, "; "), "no instance was running")}
	return func(context.Context) (chaos.Bite, error) { return bite, a.release(struck) }, errors.Join(errs...)
}

// hold takes running instances that no other fault has.
func (a *Application) hold(count int) (held []*instance) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for range a.instances {
		if len(held) == count {
			break
		}
		i := a.instances[a.turn%len(a.instances)]
		if a.turn++; i.life != nil && !i.held {
			i.held, held = true, append(held, i)
		}
	}
	return held
}

func (a *Application) strike(ctx context.Context, i *instance, action chaos.Action) (how string, err error) {
	var grace time.Duration
	switch action {
	case chaos.PauseInstance:
		a.mu.Lock()
		defer a.mu.Unlock()
		if i.life != nil {
			err = i.life.freeze()
		}
		return "was frozen", err
	case chaos.StopInstance:
		grace = stopGrace
	default:
	}
	how, err = a.end(ctx, i, grace)
	return cmp.Or(how, "had just ended by itself"), err
}

func (a *Application) release(held []*instance) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, i := range held {
		if i.held = false; i.life != nil {
			err = errors.Join(err, i.life.thaw())
		} else {
			err = errors.Join(err, a.start(i))
		}
	}
	return err
}
