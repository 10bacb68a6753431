package drivertest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

var (
	benchMessages = flag.Int("messages", 100_000, "messages in each round of BenchmarkAgainstBareLoop")
	benchRounds   = flag.Int("rounds", 5, "rounds for each side of BenchmarkAgainstBareLoop")
)

// Load is the work of one round, which is the same for both sides.
type Load struct {
	// Spec has been provisioned by Driver, afresh. It has one destination and, unless
	// it is a log, one subscription.
	Spec   client.Spec
	Driver client.Driver
	// Messages copies of Value are sent without keys, at most Window unacknowledged.
	Messages, Window int
	Value            []byte
}

// Loop is one connected producer and one connected consumer, which run side by side.
type Loop struct {
	// Produce returns when every message is acknowledged, and Consume when every one
	// is received and, from a queue, acknowledged.
	Produce, Consume func(context.Context) error
	Close            func()
}

// AgainstBareLoop times the driver and a bare loop on its client library in
// turns, so that a change in the machine's mood falls on both. It reports each
// side's median rate and their ratio. Connecting is not timed.
func AgainstBareLoop(b *testing.B, system System, bare func(context.Context, Load) (Loop, error)) {
	sides := [2]func(context.Context, Load) (Loop, error){driverLoop, bare}
	var rates [2][]float64
	for b.Loop() {
		// Round 0 warms the system up.
		for round := range *benchRounds + 1 {
			for turn := range sides {
				side := (round + turn) % len(sides)
				took, err := timeRound(b.Context(), system, sides[side])
				if err != nil {
					b.Fatalf("%s: %v", [...]string{"the driver", "the bare loop"}[side], err)
				}
				if round > 0 {
					rates[side] = append(rates[side], float64(*benchMessages)/took.Seconds())
				}
			}
		}
	}
	if len(rates[0]) == 0 {
		b.Fatal("-rounds must be at least 1")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(rates[0]), "driver-msgs/s")
	b.ReportMetric(median(rates[1]), "bare-msgs/s")
	b.ReportMetric(median(rates[0])/median(rates[1]), "driver/bare")
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func timeRound(ctx context.Context, system System, connect func(context.Context, Load) (Loop, error)) (_ time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	load := Load{Spec: system.spec(newPrefix()), Messages: *benchMessages, Window: 1024, Value: make([]byte, 1024)}
	load.Spec.Destinations, load.Spec.Groups, load.Spec.Transactions = load.Spec.Destinations[:1], nil, false
	if load.Spec.Pattern == client.PatternQueue && load.Spec.Queue.Prefetch == 0 {
		load.Spec.Queue.Prefetch = 256
	}
	if load.Driver, err = system.Open(ctx); err != nil {
		return 0, err
	}
	defer load.Driver.Close()
	defer func() { err = errors.Join(err, load.Driver.Teardown(context.WithoutCancel(ctx))) }()
	if _, err := load.Driver.Provision(ctx, load.Spec); err != nil {
		return 0, err
	}
	loop, err := connect(ctx, load)
	if err != nil {
		return 0, err
	}
	defer loop.Close()

	running, stop := context.WithCancel(ctx)
	defer stop()
	ended, start := make(chan error), time.Now()
	go func() { ended <- loop.Produce(running) }()
	go func() { ended <- loop.Consume(running) }()
	if err = <-ended; err != nil {
		stop()
	}
	err = errors.Join(err, <-ended)
	return time.Since(start), err
}

func driverLoop(ctx context.Context, load Load) (Loop, error) {
	var sub client.Subscription
	if len(load.Spec.Subscriptions) > 0 {
		sub.Name = load.Spec.Subscriptions[0]
	}
	for partition := range int32(load.Spec.Partitions) {
		sub.From = append(sub.From, history.Position{Partition: partition})
	}
	consumer, err := load.Driver.Consumer(ctx, sub)
	if err != nil {
		return Loop{}, err
	}
	free, failed := make(chan uint32, load.Window), make(chan error, 1)
	producer, err := load.Driver.Producer(ctx, func(token uint32, _ history.Position, outcome history.Outcome, err error) {
		if outcome == history.OK {
			free <- token
			return
		}
		select {
		case failed <- fmt.Errorf("a send is %v: %w", outcome, err):
		default:
		}
	})
	if err != nil {
		consumer.Close()
		return Loop{}, err
	}
	for token := range uint32(load.Window) {
		free <- token
	}
	return Loop{
		Produce: func(ctx context.Context) error { return produce(ctx, producer, load, free, failed) },
		Consume: func(ctx context.Context) error { return consume(ctx, consumer, load) },
		Close:   func() { producer.Close(); consumer.Close() },
	}, nil
}

func produce(ctx context.Context, producer client.Producer, load Load, free <-chan uint32, failed <-chan error) error {
	// The last turns only collect the tokens.
	for i := range load.Messages + load.Window {
		var token uint32
		select {
		case token = <-free:
		default:
			select {
			case token = <-free:
			case err := <-failed:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if i < load.Messages {
			producer.Send(token, client.Message{Value: load.Value})
		}
	}
	return nil
}

func consume(ctx context.Context, consumer client.Consumer, load Load) error {
	into, receipts := make([]client.Delivery, load.Window), make([]uint64, load.Window)
	for received := 0; received < load.Messages; {
		n, err := consumer.Receive(ctx, into)
		if err != nil {
			return fmt.Errorf("after %d messages: %w", received, err)
		}
		received += n
		if load.Spec.Pattern == client.PatternQueue {
			for i := range n {
				receipts[i] = into[i].Receipt
			}
			if err := consumer.(client.Settler).Ack(ctx, receipts[:n]); err != nil {
				return err
			}
		}
	}
	return nil
}
