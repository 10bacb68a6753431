package rabbitmq

import (
	"context"
	"errors"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/drivertest"
	"github.com/brokerlab/brokerlab/internal/queuedefault"
)

func BenchmarkAgainstBareLoop(b *testing.B) {
	addresses := launch(b)
	for _, queueType := range []string{quorum, classic, stream} {
		s := system(addresses, client.PatternQueue, queueType)
		if queueType == stream {
			s.Pattern, s.Partitions = client.PatternLog, 1
		}
		b.Run(queueType, func(b *testing.B) {
			drivertest.AgainstBareLoop(b, s, func(_ context.Context, load drivertest.Load) (drivertest.Loop, error) {
				return bareLoop(addresses[0], load)
			})
		})
	}
}

func bareLoop(address string, load drivertest.Load) (loop drivertest.Loop, err error) {
	var conns [2]*amqp.Connection
	var channels [2]*amqp.Channel
	for i := range conns {
		if conns[i], err = amqp.Dial("amqp://" + address); err != nil {
			return loop, err
		}
		if channels[i], err = conns[i].Channel(); err != nil {
			return loop, err
		}
	}
	out, in, exchange := channels[0], channels[1], load.Spec.Destinations[0]
	loop.Close = func() { _, _ = conns[0].Close(), conns[1].Close() }
	queue, key, arguments := streamName(exchange, 0), "0", amqp.Table{"x-stream-offset": "first"}
	if load.Spec.Pattern == client.PatternQueue {
		queue, key, arguments = queueName(exchange, load.Spec.Subscriptions[0]), "", nil
	}
	if err := errors.Join(out.Confirm(false), in.Qos(queuedefault.Prefetch, 0, false)); err != nil {
		return loop, err
	}
	confirms := out.NotifyPublish(make(chan amqp.Confirmation, load.Window))
	deliveries, err := in.Consume(queue, "", false, false, false, false, arguments)
	loop.Produce = func(ctx context.Context) error {
		for i := range load.Messages + load.Window {
			if i >= load.Window && !(<-confirms).Ack {
				return errors.New("a message was not confirmed")
			}
			if i < load.Messages {
				if err := out.PublishWithContext(ctx, exchange, key, false, false, amqp.Publishing{Body: load.Value, DeliveryMode: amqp.Persistent}); err != nil {
					return err
				}
			}
		}
		return nil
	}
	loop.Consume = func(ctx context.Context) error {
		defer context.AfterFunc(ctx, loop.Close)()
		for n := 1; n <= load.Messages; n++ {
			d, open := <-deliveries
			if !open {
				return amqp.ErrClosed
			}
			if n%(queuedefault.Prefetch/4) == 0 || n == load.Messages {
				if err := d.Ack(true); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return loop, err
}
