package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/internal/retry"
)

// adminChannels bounds the declarations, deletions and questions under way together.
const adminChannels = 8

func (d *driver) Provision(ctx context.Context, spec client.Spec) (_ client.Deployment, err error) {
	if d.layout, err = layoutOf(spec); err != nil {
		return client.Deployment{}, err
	}
	if spec.Existing {
		err = d.find(ctx)
	} else {
		err = d.create(ctx)
	}
	if err != nil {
		return client.Deployment{}, err
	}
	d.written = make([]atomic.Bool, len(spec.Destinations)*d.layout.Partitions)
	return d.describe(ctx)
}

// each runs do side by side, with a time limit for each, and stops at the first error.
func each[T any](ctx context.Context, all []T, do func(ctx context.Context, i int, one T) error) error {
	var doing errgroup.Group
	var failed atomic.Bool
	doing.SetLimit(adminChannels)
	for i, one := range all {
		if failed.Load() {
			break
		}
		doing.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, adminTimeout)
			defer cancel()
			err := do(ctx, i, one)
			if err != nil {
				failed.Store(true)
			}
			return err
		})
	}
	return doing.Wait()
}

func (d *driver) create(ctx context.Context) error {
	err := each(ctx, d.layout.exchanges(), func(ctx context.Context, _ int, name string) error { return d.createExchange(ctx, name) })
	if err != nil {
		return err
	}
	bindings := d.layout.bindings()
	if err := each(ctx, bindings, d.createBound); err != nil || len(bindings) == 0 {
		return err
	}
	d.spread(ctx, bindings[max(0, len(bindings)-adminChannels):])
	return nil
}

func (d *driver) createExchange(ctx context.Context, name string) error {
	if found, err := d.hasExchange(ctx, name); err != nil {
		return err
	} else if found {
		return fmt.Errorf("the exchange %s exists already", name)
	}
	kind := amqp.ExchangeFanout
	if d.layout.Pattern == client.PatternLog {
		kind = amqp.ExchangeDirect
	}
	// A declaration that fails may have been applied all the same.
	d.own(d.exchanges, name)
	err := d.admin.ask(ctx, 0, func(ch *amqp.Channel) error {
		return ch.ExchangeDeclare(name, kind, d.layout.durable, false, false, false, nil)
	})
	if err != nil {
		return fmt.Errorf("declaring the exchange %s: %w", name, err)
	}
	return nil
}

func (d *driver) createBound(ctx context.Context, node int, b binding) error {
	if d.layout.Queue.MaxDeliveries > 0 {
		if err := d.createQueue(ctx, node, deadName(b.queue), d.layout.placement()); err != nil {
			return err
		}
	}
	if err := d.createQueue(ctx, node, b.queue, d.layout.argumentsOf(b.queue)); err != nil {
		return err
	}
	if err := d.admin.ask(ctx, node, b.bind); err != nil {
		return fmt.Errorf("binding the queue %s: %w", b.queue, err)
	}
	return nil
}

func (b binding) bind(ch *amqp.Channel) error {
	if b.exchange == "" {
		// The default exchange routes to every queue that the node knows.
		_, err := inspect(ch, b.queue)
		return err
	}
	return ch.QueueBind(b.queue, b.key, b.exchange, false, nil)
}

// spread waits until every node that answers routes by the latest bindings, and so by all before them.
func (d *driver) spread(ctx context.Context, latest []binding) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var spreading sync.WaitGroup
	for node := range d.cluster.Addresses {
		spreading.Go(func() {
			l, err := d.admin.linkTo(ctx, node)
			for i := 0; err == nil && i < len(latest); i++ {
				// A node that is behind does not know the queue yet.
				err = retry.Until(ctx, retryPause, func() error { return l.ask(ctx, latest[i].bind) })
			}
		})
	}
	spreading.Wait()
}

func (d *driver) createQueue(ctx context.Context, node int, name string, arguments amqp.Table) error {
	if found, err := d.hasQueue(ctx, name); err != nil {
		return err
	} else if found {
		return fmt.Errorf("the queue %s exists already", name)
	}
	d.own(d.queues, name)
	err := d.admin.ask(ctx, node, func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(name, d.layout.durable, false, false, false, arguments)
		return err
	})
	if hasCode(err, amqp.PreconditionFailed) {
		return unsupported.Errorf("RabbitMQ refuses the queue: %v", err)
	} else if err != nil {
		return fmt.Errorf("declaring the queue %s: %w", name, err)
	}
	return nil
}

func (d *driver) own(set map[string]bool, name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	set[name] = true
}

func (d *driver) hasExchange(ctx context.Context, name string) (bool, error) {
	return d.has(ctx, name, func(ch *amqp.Channel) error {
		return ch.ExchangeDeclarePassive(name, "", false, false, false, false, nil)
	})
}

func (d *driver) hasQueue(ctx context.Context, name string) (bool, error) {
	return d.has(ctx, name, func(ch *amqp.Channel) error {
		_, err := inspect(ch, name)
		return err
	})
}

func inspect(ch *amqp.Channel, queue string) (amqp.Queue, error) {
	return ch.QueueDeclarePassive(queue, false, false, false, false, nil)
}

func (d *driver) has(ctx context.Context, name string, look func(*amqp.Channel) error) (bool, error) {
	err := d.admin.ask(ctx, 0, look)
	if err != nil && !hasCode(err, amqp.NotFound) {
		return false, fmt.Errorf("looking for %s: %w", name, err)
	}
	return err == nil, nil
}

// find checks that what Provision would have made is there, and counts a log's partitions.
func (d *driver) find(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	if d.layout.Pattern == client.PatternLog {
		for d.layout.Partitions = 1; ; d.layout.Partitions++ {
			if found, err := d.hasQueue(ctx, streamName(d.layout.Destinations[0], d.layout.Partitions)); err != nil {
				return err
			} else if !found {
				break
			}
		}
	}
	need := func(kind, name string, has func(context.Context, string) (bool, error)) error {
		found, err := has(ctx, name)
		if err == nil && !found {
			return fmt.Errorf("the %s %s does not exist", kind, name)
		}
		return err
	}
	err := each(ctx, d.layout.exchanges(), func(_ context.Context, _ int, name string) error { return need("exchange", name, d.hasExchange) })
	if err != nil {
		return err
	}
	return each(ctx, d.layout.bindings(), func(_ context.Context, _ int, b binding) error { return need("queue", b.queue, d.hasQueue) })
}

func (d *driver) Teardown(ctx context.Context) error {
	d.mu.Lock()
	queues, exchanges := slices.Sorted(maps.Keys(d.queues)), slices.Sorted(maps.Keys(d.exchanges))
	d.mu.Unlock()
	// The queues go first, since they hold the space.
	return errors.Join(
		each(ctx, queues, func(ctx context.Context, _ int, name string) error { return d.deleteQueue(ctx, name) }),
		each(ctx, exchanges, func(ctx context.Context, _ int, name string) error {
			return d.delete(ctx, d.exchanges, name, func(ch *amqp.Channel) error { return ch.ExchangeDelete(name, false, false) })
		}))
}

func (d *driver) deleteQueue(ctx context.Context, name string) error {
	return d.delete(ctx, d.queues, name, func(ch *amqp.Channel) error {
		_, err := ch.QueueDelete(name, false, false, false)
		return err
	})
}

func (d *driver) delete(ctx context.Context, owned map[string]bool, name string, remove func(*amqp.Channel) error) error {
	if err := d.admin.ask(ctx, 0, remove); err != nil {
		return fmt.Errorf("deleting %s: %w", name, err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(owned, name)
	return nil
}
