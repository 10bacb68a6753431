package nats

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/drivertest"
)

func BenchmarkAgainstBareLoop(b *testing.B) {
	address := launch(b, testbed.Options{})
	server, _, _ := strings.Cut(address, "?")
	for _, pattern := range []client.Pattern{client.PatternLog, client.PatternQueue, client.PatternPubSub} {
		b.Run(string(pattern), func(b *testing.B) {
			drivertest.AgainstBareLoop(b, system(address, pattern), func(ctx context.Context, load drivertest.Load) (loop drivertest.Loop, err error) {
				out, outErr := nats.Connect(server)
				in, inErr := nats.Connect(server)
				if err = errors.Join(outErr, inErr); err == nil && pattern == client.PatternPubSub {
					loop, err = bareCore(out, in, load)
				} else if err == nil {
					loop, err = bareJetStream(ctx, out, in, load)
				}
				if loop.Close = func() { out.Close(); in.Close() }; err != nil {
					loop.Close()
				}
				return loop, err
			})
		})
	}
}

// countdown returns what to call for each message, from one goroutine, and what waits for the last.
func countdown(messages int) (count func(error), wait func(context.Context) error) {
	ended := make(chan error, 1)
	count = func(err error) {
		if messages--; messages == 0 || err != nil {
			select {
			case ended <- err:
			default:
			}
		}
	}
	return count, func(ctx context.Context) error {
		select {
		case err := <-ended:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// bareCore has a ping acknowledge each window.
func bareCore(out, in *nats.Conn, load drivertest.Load) (drivertest.Loop, error) {
	subject := load.Spec.Destinations[0]
	count, wait := countdown(load.Messages)
	subscription, err := in.Subscribe(subject, func(*nats.Msg) { count(nil) })
	if err != nil {
		return drivertest.Loop{}, err
	}
	return drivertest.Loop{Consume: wait, Produce: func(context.Context) (err error) {
		for n := 1; n <= load.Messages && err == nil; n++ {
			if err = out.Publish(subject, load.Value); err == nil && (n%load.Window == 0 || n == load.Messages) {
				err = out.Flush()
			}
		}
		return err
	}}, errors.Join(subscription.SetPendingLimits(-1, -1), in.Flush())
}

// bareJetStream publishes asynchronously, with ids as the driver does, and uses the library's own pull loop.
func bareJetStream(ctx context.Context, out, in *nats.Conn, load drivertest.Load) (loop drivertest.Loop, err error) {
	stream := load.Spec.Destinations[0]
	publishing, outErr := jetstream.New(out)
	consuming, inErr := jetstream.New(in)
	if err := errors.Join(outErr, inErr); err != nil {
		return loop, err
	}
	count, wait := countdown(load.Messages)
	var consumer jetstream.Consumer
	handle, prefetch := func(jetstream.Msg) { count(nil) }, readAhead
	if load.Spec.Pattern == client.PatternQueue {
		consumer, err = consuming.Consumer(ctx, stream, load.Spec.Subscriptions[0])
		handle, prefetch = func(m jetstream.Msg) { count(m.Ack()) }, load.Spec.Queue.Prefetch
	} else {
		consumer, err = consuming.OrderedConsumer(ctx, stream, jetstream.OrderedConsumerConfig{})
	}
	if err != nil {
		return loop, err
	}
	pulling, err := consumer.Consume(handle, jetstream.PullMaxMessages(prefetch))
	loop.Consume = func(ctx context.Context) error {
		defer pulling.Stop()
		return wait(ctx)
	}
	loop.Produce = func(ctx context.Context) (err error) {
		window := make([]jetstream.PubAckFuture, load.Window)
		for i := 0; i < load.Messages+load.Window && err == nil; i++ {
			slot := &window[i%load.Window]
			if *slot != nil {
				select {
				case <-(*slot).Ok():
				case err := <-(*slot).Err():
					return err
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			if i < load.Messages {
				*slot, err = publishing.PublishAsync(stream, load.Value, jetstream.WithMsgID(strconv.Itoa(i)))
			}
		}
		return err
	}
	return loop, err
}
