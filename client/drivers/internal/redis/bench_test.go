package redis

import (
	"context"
	"errors"
	"strings"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/drivertest"
)

func BenchmarkAgainstBareLoop(b *testing.B) {
	// A subscriber that fell behind would be disconnected, and its round would never end.
	unlimited := map[string]string{"client-output-buffer-limit": "pubsub 0 0 0"}
	url := launch(b, testbed.Options{System: "redis", Durability: client.DurabilityNone, Settings: unlimited}).URL()
	for _, name := range []string{"log", "groups", "channels"} {
		system := systems(url)[name]
		system.Partitions = 1
		b.Run(name, func(b *testing.B) {
			drivertest.AgainstBareLoop(b, system, func(ctx context.Context, load drivertest.Load) (drivertest.Loop, error) {
				return bareLoop(ctx, strings.TrimPrefix(url, "redis://"), load)
			})
		})
	}
}

// bare uses the library's own client and typed commands, with the driver's buffer sizes.
type bare struct {
	drivertest.Load
	server *goredis.Client
	key    string
}

func bareLoop(ctx context.Context, address string, load drivertest.Load) (drivertest.Loop, error) {
	// The driver's trimmer would be a cost that a bare loop does not have.
	load.Driver.(*driver).stopTrimming()
	server := goredis.NewClient(&goredis.Options{
		Addr: address, Protocol: 2, MinIdleConns: 3, ReadTimeout: patience, ReadBufferSize: bufferBytes, WriteBufferSize: bufferBytes,
	})
	b := bare{load, server, load.Spec.Destinations[0]}
	loop := drivertest.Loop{Produce: b.produce, Close: func() { _ = server.Close() }}
	err := server.Ping(ctx).Err()
	switch load.Spec.Pattern {
	case client.PatternLog:
		loop.Consume = b.readLog
	case client.PatternQueue:
		loop.Consume = b.work
	case client.PatternPubSub:
		subscription := server.Subscribe(ctx, b.key)
		_, err = subscription.Receive(ctx)
		loop.Consume = func(ctx context.Context) error { return b.listen(ctx, subscription) }
	}
	return loop, err
}

// produce has one pipeline under way, since two would not keep their order.
func (b bare) produce(ctx context.Context) error {
	pipe, entry := b.server.Pipeline(), &goredis.XAddArgs{Stream: b.key, Values: []any{valueField, b.Value}}
	for left := b.Messages; left > 0; left -= b.Window {
		for range min(left, b.Window) {
			if b.Spec.Pattern == client.PatternPubSub {
				pipe.Publish(ctx, b.key, b.Value)
			} else {
				pipe.XAdd(ctx, entry)
			}
		}
		if _, err := pipe.Exec(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (b bare) readLog(ctx context.Context) error {
	for left, last := b.Messages, "0"; left > 0; {
		streams, err := b.server.XRead(ctx, &goredis.XReadArgs{Streams: []string{b.key, last}, Count: int64(b.Window), Block: patience}).Result()
		if err != nil {
			return err
		}
		entries := streams[0].Messages
		left, last = left-len(entries), entries[len(entries)-1].ID
	}
	return nil
}

// work holds at most the prefetch, and settles each batch in the round trip that fetches the next.
func (b bare) work(ctx context.Context) error {
	pipe, group := b.server.Pipeline(), b.Spec.Subscriptions[0]
	next := &goredis.XReadGroupArgs{Group: group, Consumer: "bare", Streams: []string{b.key, ">"}, Count: int64(b.Spec.Queue.Prefetch), Block: patience}
	for left := b.Messages; left > 0; {
		read := pipe.XReadGroup(ctx, next)
		if _, err := pipe.Exec(ctx); err != nil {
			return err
		}
		entries := read.Val()[0].Messages
		ids := make([]string, len(entries))
		for i := range entries {
			ids[i] = entries[i].ID
		}
		pipe.XAckDel(ctx, b.key, group, "ACKED", ids...)
		left -= len(ids)
	}
	_, err := pipe.Exec(ctx)
	return err
}

func (b bare) listen(ctx context.Context, subscription *goredis.PubSub) (err error) {
	for left := b.Messages; left > 0 && err == nil; left-- {
		_, err = subscription.ReceiveMessage(ctx)
	}
	return errors.Join(err, subscription.Close())
}
