package rabbitmq

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
)

// Preflight tries each permission with a request that does nothing. RabbitMQ checks
// the permission before it looks for the queue or the exchange.
func (d *driver) Preflight(ctx context.Context, spec client.Spec) (missing []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	l, err := layoutOf(spec)
	if err != nil {
		return nil, err
	}
	try := func(permission string, request func(*amqp.Channel) error) {
		if err := d.admin.ask(ctx, 0, request); hasCode(err, amqp.AccessRefused) {
			missing = append(missing, permission)
		}
	}
	bindings := l.bindings()
	if !l.Existing {
		// What is created is named alike, so the first stands for all.
		bindings = bindings[:min(1, len(bindings))]
	}
	for i, b := range bindings {
		var q amqp.Queue
		lookErr := d.admin.ask(ctx, 0, func(ch *amqp.Channel) (err error) { q, err = inspect(ch, b.queue); return err })
		if lookErr == nil && l.Pattern == client.PatternQueue && q.Messages+q.Consumers > 0 {
			return nil, unsupported.Errorf("the queue %s has %d messages and %d consumers that are not this run's, and consuming takes messages away; give the run an empty queue of its own",
				b.queue, q.Messages, q.Consumers)
		}
		if lookErr != nil || l.Pattern == client.PatternQueue {
			// Unacknowledged, a message that has just come goes back with the channel.
			try("read on the queue "+b.queue, func(ch *amqp.Channel) error { _, _, err := ch.Get(b.queue, false); return err })
		}
		if lookErr != nil && !l.Existing {
			// There is no such queue, and this one could not delete it if there were.
			try("configure on the queue "+b.queue, func(ch *amqp.Channel) error { _, err := ch.QueueDelete(b.queue, true, true, false); return err })
		}
		// An exchange that exists would pass the message on. The default one has no queue for it.
		if i == 0 && (b.exchange == "" || !l.Existing && lookErr != nil) {
			try(fmt.Sprintf("write on the exchange %s", cmp.Or(b.exchange, "amq.default")), func(ch *amqp.Channel) error {
				if err := ch.Publish(b.exchange, rand.Text(), false, false, amqp.Publishing{}); err != nil {
					return err
				}
				return refusalOf(ch)
			})
		}
	}
	return missing, ctx.Err()
}

// refusalOf makes a round trip, by the end of which a refused publish has closed the channel.
func refusalOf(ch *amqp.Channel) error {
	closed := ch.NotifyClose(make(chan *amqp.Error, 1))
	err := ch.Qos(1, 0, false)
	if err != nil && !hasCode(err, amqp.AccessRefused) {
		return whyClosed(closed)
	}
	return err
}
