package speed

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers"
	"github.com/brokerlab/brokerlab/internal/host"
	"github.com/brokerlab/brokerlab/internal/nulldriver"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/internal/units"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen"
)

const leadIn = 500 * time.Millisecond

// alone comes first, while no broker runs.
func (b *bench) alone(ctx context.Context) error {
	return b.interleave(ctx,
		trial{generator, "null", func(ctx context.Context) (figures, error) {
			w, _, err := b.onNullDriver(ctx, 0)
			return figures{"null rate": w.messages / w.cpu.Seconds(), "null allocations": 1000 * w.allocations / w.messages}, err
		}},
		trial{generator, "lag", func(ctx context.Context) (figures, error) {
			w, m, err := b.onNullDriver(ctx, 10_000)
			if err != nil {
				return nil, err
			}
			return figures{"lag": float64(m.Latency.GeneratorLag.P99), "paced cores": w.cpu.Seconds() / b.Window.Seconds()}, nil
		}})
}

// spent is what this process used for so many messages.
type spent struct {
	cpu                   time.Duration
	messages, allocations float64
}

// onNullDriver stamps, checksums, times and records each message of 100 bytes.
func (b *bench) onNullDriver(ctx context.Context, rate float64) (s spent, m *loadgen.Measurements, err error) {
	w := loadgen.Workload{
		Topics: 1, Partitions: 1, Producers: 1, Consumers: 1, Rate: rate, Warmup: leadIn, Duration: b.Window + leadIn/5, Drain: time.Second,
		SizeBytes: 100, BufferBytes: 32 * units.MiB, Delivery: history.AtLeastOnce,
	}
	h, err := history.NewWriter(io.Discard, w.Header([]string{"null"}, history.Promise{}))
	if err != nil {
		return s, nil, err
	}
	g, err := loadgen.Start(ctx, nulldriver.Driver{}, w, h, io.Discard)
	if err != nil {
		return s, nil, err
	}
	read := func() spent {
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		use, useErr := host.OwnUse()
		err = errors.Join(err, useErr)
		return spent{use.CPU, float64(g.Progress().Acked), float64(memory.Mallocs)}
	}
	retry.Pause(ctx, leadIn)
	before := read()
	retry.Pause(ctx, b.Window)
	after := read()
	m, finishErr := g.Finish(ctx)
	return spent{after.cpu - before.cpu, after.messages - before.messages, after.allocations - before.allocations}, m, errors.Join(err, finishErr)
}

// clientTrials set the generator beside other clients of the reference broker.
func (b *bench) clientTrials(ctx context.Context, ours func() (*system, error)) []trial {
	return []trial{
		on(perfTest, "efficiency", ours, b.javaProducer(ctx)),
		on(generator, "efficiency", ours, func(ctx context.Context, s *system) (figures, error) {
			if err := b.touchMemory(512); err != nil {
				return nil, err
			}
			r, err := b.run(ctx, s, "--rate", "max", "--size", "100", "--subscriptions", "0", "--set", "workload.batch_size=131072")
			if err != nil {
				return nil, err
			}
			return figures{"efficiency": 1e6 / *r.Usage.Generator.CPUPerMessageUS}, nil
		}),
		on("bare loop", "rate", ours, b.bareLoop),
		on(generator, "rate", ours, func(ctx context.Context, s *system) (figures, error) {
			if err := b.touchMemory(1024); err != nil {
				return nil, err
			}
			r, err := b.run(ctx, s, "--rate", "max", "--set", "workload.assignment=fixed")
			if err != nil {
				return nil, err
			}
			return figures{"rate": r.Throughput.MessagesPerS}, nil
		}),
	}
}

// bareLoop is the generator's default load, with its driver and settings, and with no stamp, clock, histogram or history.
func (b *bench) bareLoop(ctx context.Context, s *system) (_ figures, err error) {
	const size, slots = units.KiB, 32 * units.MiB / (units.KiB + 256)
	driver, err := drivers.Open(ctx, s.URL())
	if err != nil {
		return nil, err
	}
	defer driver.Close()
	spec := client.Existing("bare-" + rand.Text())
	spec.Existing, spec.Partitions, spec.Linger, spec.MaxMessageBytes = false, 6, time.Millisecond, size
	defer func() { err = errors.Join(err, driver.Teardown(ctx)) }()
	if _, err := driver.Provision(ctx, spec); err != nil {
		return nil, err
	}
	var acked atomic.Int64
	free := make(chan uint32, slots)
	for token := range uint32(slots) {
		free <- token
	}
	producer, err := driver.Producer(ctx, func(token uint32, _ history.Position, outcome history.Outcome, _ error) {
		if free <- token; outcome == history.OK {
			acked.Add(1)
		}
	})
	if err != nil {
		return nil, err
	}
	defer producer.Close()
	ends, err := driver.(client.Log).Ends(ctx)
	consumer, consumerErr := driver.Consumer(ctx, client.Subscription{From: ends})
	if err = errors.Join(err, consumerErr, b.touchMemory(1024)); err != nil {
		return nil, err
	}
	defer consumer.Close()

	looping, stop := context.WithCancel(ctx)
	var loops sync.WaitGroup
	var receiveErr error
	loops.Go(func() {
		for value := make([]byte, size); looping.Err() == nil; {
			producer.Send(<-free, client.Message{Value: value})
		}
	})
	loops.Go(func() {
		var err error
		for into := make([]client.Delivery, 1024); err == nil; {
			_, err = consumer.Receive(looping, into)
		}
		if looping.Err() == nil {
			receiveErr = err
		}
	})
	retry.Pause(ctx, leadIn)
	began, before := time.Now(), acked.Load()
	retry.Pause(ctx, b.Window)
	rate := float64(acked.Load()-before) / time.Since(began).Seconds()
	stop()
	loops.Wait()
	return figures{"rate": rate}, receiveErr
}
