package kafka

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/broker/brokertest"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/drivertest"
)

func BenchmarkAgainstBareLoop(b *testing.B) {
	seeds := cluster(b, brokertest.WithNodes(1)).Addrs()
	for _, pattern := range []client.Pattern{client.PatternLog, client.PatternQueue} {
		b.Run(string(pattern), func(b *testing.B) {
			drivertest.AgainstBareLoop(b, system(seeds, pattern), func(ctx context.Context, load drivertest.Load) (drivertest.Loop, error) {
				return bareLoop(ctx, seeds, load)
			})
		})
	}
}

// bareLoop reads a queue as most programs do: in a group, with the library's own commits.
func bareLoop(ctx context.Context, seeds []string, load drivertest.Load) (drivertest.Loop, error) {
	topic, joined := load.Spec.Destinations[0], make(chan struct{}, 1)
	options := []kgo.Opt{
		kgo.SeedBrokers(seeds...), kgo.ConsumeTopics(topic), kgo.FetchMaxWait(fetchMaxWait),
		kgo.FetchMaxPartitionBytes(int32(load.Spec.FetchBytes)), kgo.FetchMaxBytes(minFetchBytes),
	}
	if load.Spec.Pattern == client.PatternQueue {
		options = append(options, kgo.ConsumerGroup(topic+"."+load.Spec.Subscriptions[0]), kgo.AutoCommitInterval(2*commitInterval),
			kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { signal(joined) }))
	} else {
		signal(joined)
	}
	consumer, err := kgo.NewClient(options...)
	if err != nil {
		return drivertest.Loop{}, err
	}
	producer, err := kgo.NewClient(kgo.SeedBrokers(seeds...), kgo.DefaultProduceTopic(topic), kgo.MaxBufferedRecords(load.Window),
		kgo.ProducerLinger(load.Spec.Linger), kgo.ProducerBatchMaxBytes(int32(load.Spec.BatchBytes)), kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		consumer.Close()
		return drivertest.Loop{}, err
	}
	loop := drivertest.Loop{
		Produce: func(ctx context.Context) error {
			var failure atomic.Pointer[error]
			fail := func(err error) { failure.Store(&err) }
			done := func(_ *kgo.Record, err error) {
				if err != nil {
					fail(err)
				}
			}
			for range load.Messages {
				producer.Produce(ctx, &kgo.Record{Value: load.Value}, done)
			}
			if err := producer.Flush(ctx); err != nil || failure.Load() == nil {
				return err
			}
			return *failure.Load()
		},
		Consume: func(ctx context.Context) error {
			for received := 0; received < load.Messages; {
				fetches := consumer.PollFetches(ctx)
				if err := fetches.Err(); err != nil {
					return err
				}
				fetches.EachRecord(func(*kgo.Record) { received++ })
			}
			return nil
		},
		Close: func() { producer.Close(); consumer.Close() },
	}
	select {
	case <-joined:
	case <-ctx.Done():
	}
	if _, _, err := producer.ProducerID(ctx); err != nil {
		loop.Close()
		return drivertest.Loop{}, err
	}
	return loop, nil
}
