package speed

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/ci/bench/internal/pump"
	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/internal/units"
)

const (
	partitions = 3
	batchBytes = 128 << 10
	// transactors is how many clients commit side by side.
	transactors = 8
	// start names the one trial that is of a cold JVM.
	start = "start"
)

var (
	single    = pump.Load{MessageBytes: 100, BatchMessages: 1, Connections: 8, InFlight: 1}
	pipelined = pump.Load{MessageBytes: 100, BatchMessages: 1, Connections: 8, InFlight: 5}
	batched   = inBatches(units.KiB)
)

func inBatches(messageBytes int) pump.Load {
	return pump.Load{MessageBytes: messageBytes, BatchMessages: batchBytes / messageBytes, Connections: partitions, InFlight: 5, Consume: true}
}

func (b *bench) pumping(name, topicName string, partitions int, load pump.Load, settings ...string) func(context.Context, *system) (figures, error) {
	return func(ctx context.Context, s *system) (figures, error) {
		topic, err := s.topic(ctx, topicName, partitions, settings...)
		if err != nil {
			return nil, err
		}
		return b.pumped(ctx, name, topic, load, s.use)
	}
}

// contenders have the same timers. Kafka's default would keep a deleted segment for a minute.
func (b *bench) contenders(ctx context.Context, nodes int) map[string]func() (*system, error) {
	const check = "log.retention.check.interval.ms"
	return map[string]func() (*system, error){
		reference: b.lazily(ctx, testbed.Options{System: reference, Nodes: nodes, Settings: map[string]string{check: "100"}}),
		kafka:     b.lazily(ctx, testbed.Options{System: kafka, Nodes: nodes, Settings: map[string]string{check: "100", "log.segment.delete.delay.ms": "0"}}),
	}
}

func (b *bench) oneNode(ctx context.Context) error {
	systems := b.contenders(ctx, 1)
	ours := systems[reference]
	copying := b.lazily(ctx, testbed.Options{System: reference, Settings: map[string]string{"log.retention.check.interval.ms": "100", "fetch.path": "portable"}})
	trials := []trial{on(portable, "batched", copying, b.pumping("batched", "batched", partitions, batched)), b.floorTrial(ctx)}
	var starts []trial
	for name, launched := range systems {
		trials = append(trials,
			on(name, "single", launched, b.pumping("single", "single", partitions, single)),
			on(name, "pipelined", launched, b.pumping("pipelined", "single", partitions, pipelined)),
			on(name, "batched", launched, b.pumping("batched", "batched", partitions, batched)),
			on(name, "backlog", launched, b.publishBesideBacklog))
		starts = append(starts, on(name, start, b.lazily(ctx, testbed.Options{System: name}), startToFirstWrite))
	}
	if err := b.interleave(ctx, trials...); err != nil {
		return err
	}
	return errors.Join(b.interleave(ctx, b.clientTrials(ctx, ours)...), b.interleave(ctx, starts...), b.interleave(ctx, b.scaleTrials(ours)...))
}

func (b *bench) scaleTrials(ours func() (*system, error)) (trials []trial) {
	for size, n := range map[string]int{"few": 100, "many": 1000} {
		crowd := single
		crowd.Connections = n
		trials = append(trials,
			on(reference, size+" partitions", ours, b.pumping(size+" partitions", size, n, single)),
			on(reference, size+" connections", ours, b.pumping(size+" connections", "single", partitions, crowd)),
			on(reference, size+" bytes", ours, func(ctx context.Context, s *system) (figures, error) { return b.fetchAtRandom(ctx, s, size, n) }))
	}
	return trials
}

func (b *bench) threeNodes(ctx context.Context) error {
	var trials []trial
	for name, launched := range b.contenders(ctx, 3) {
		for size, bytes := range map[string]int{"small": 100, "large": units.KiB} {
			trials = append(trials,
				on(name, size, launched, b.pumping(size, "plain", partitions, inBatches(bytes))),
				on(name, size+" synced", launched, b.pumping(size+" synced", "synced", partitions, inBatches(bytes), "flush.messages", "1")))
		}
		trials = append(trials, on(name, "latency", launched, b.latency), on(name, "transactions", launched, b.transactions))
	}
	return b.interleave(ctx, trials...)
}

func (b *bench) otherBrokers(ctx context.Context) error {
	var trials []trial
	for _, name := range []string{reference, "rabbitmq", "redis", "nats"} {
		launched := b.lazily(ctx, testbed.Options{System: name, Durability: client.DurabilityDisk})
		trials = append(trials, on(name, "on disk", launched, func(ctx context.Context, s *system) (figures, error) {
			if err := b.touchMemory(512); err != nil {
				return nil, err
			}
			before, _ := s.use()
			r, err := b.run(ctx, s, "--durability", "disk", "--rate", "max", "--partitions", "1", "--set", "workload.buffer_size=1MiB")
			if err != nil {
				return nil, err
			}
			cpu, _ := s.use()
			return figures{"rate on disk": r.Throughput.MessagesPerS, "cpu on disk": micros(cpu-before) / float64(r.Messages.Acked)}, nil
		}))
	}
	return b.interleave(ctx, trials...)
}

var noLinger = []string{"--rate", "10000", "--partitions", "3", "--set", "workload.linger=0"}

func (b *bench) latency(ctx context.Context, s *system) (figures, error) {
	if err := b.touchMemory(128); err != nil {
		return nil, err
	}
	r, err := b.run(ctx, s, noLinger...)
	if err != nil {
		return nil, err
	}
	return figures{"end-to-end p99": float64(r.Latency.EndToEnd.P99) / 1000, "end-to-end p50": float64(r.Latency.EndToEnd.P50) / 1000}, nil
}

// backlog returns a log of so many MiB, and its end.
func (s *system) backlog(ctx context.Context, mebibytes int) (topic pump.Topic, end int64, err error) {
	name := fmt.Sprint("backlog-", mebibytes)
	isNew, messages := !s.topics[name], int64(mebibytes)*units.MiB/int64(batched.MessageBytes)
	if topic, err = s.topic(ctx, name, 1, "retention.bytes", "-1"); err != nil || !isNew {
		return topic, messages, err
	}
	w, err := topic.Writer(ctx, []int32{0}, pump.NewBatch(batched.BatchMessages, batched.MessageBytes))
	if err != nil {
		return topic, 0, err
	}
	defer func() { _ = w.Close() }()
	for ; end < messages && err == nil; end += int64(batched.BatchMessages) {
		if err = w.Send(0); err == nil {
			err = w.AwaitAck()
		}
	}
	return topic, messages, err
}

func (b *bench) publishBesideBacklog(ctx context.Context, s *system) (figures, error) {
	topic, end, err := s.backlog(ctx, 1000)
	if err = errors.Join(err, b.touchMemory(64)); err != nil {
		return nil, err
	}
	reader, err := topic.Reader(ctx, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	var done atomic.Bool
	var draining errgroup.Group
	began, drained := time.Now(), int64(0)
	draining.Go(func() (err error) {
		for next := int64(0); err == nil && !done.Load(); next %= end {
			from := next
			next, err = reader.Fetch(from)
			drained += next - from
		}
		return err
	})
	r, err := b.run(ctx, s, append(noLinger, "--subscriptions", "0")...)
	done.Store(true)
	if err = errors.Join(err, draining.Wait()); err != nil {
		return nil, err
	}
	mebibytes := float64(drained) * float64(batched.MessageBytes) / units.MiB
	return figures{"publish p99": float64(r.Latency.Publish.P99) / 1000, "drain": mebibytes / time.Since(began).Seconds()}, nil
}

func (b *bench) fetchAtRandom(ctx context.Context, s *system, size string, mebibytes int) (figures, error) {
	topic, end, err := s.backlog(ctx, mebibytes)
	if err != nil {
		return nil, err
	}
	reader, err := topic.Reader(ctx, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	before, _ := s.use()
	fetches := 0.0
	for began := time.Now(); err == nil && time.Since(began) < b.Window; fetches++ {
		_, err = reader.Fetch(rand.Int64N(end))
	}
	cpu, _ := s.use()
	return figures{"cpu " + size + " bytes": micros(cpu-before) / fetches}, err
}

// transactions each write one message, to the partitions in turn.
func (b *bench) transactions(ctx context.Context, s *system) (figures, error) {
	topic, err := s.topic(ctx, "transactions", partitions)
	if err != nil {
		return nil, err
	}
	var committed atomic.Int64
	var done atomic.Bool
	var committing, ready errgroup.Group
	for i := range transactors {
		c, err := kgo.NewClient(kgo.SeedBrokers(s.Addresses()...), kgo.DisableClientMetrics(), kgo.TransactionalID(fmt.Sprint("speed-", i)),
			kgo.DefaultProduceTopic(topic.Name), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()),
			// The library's pause after a transaction that is still ending would be counted against the broker.
			kgo.ConcurrentTransactionsBackoff(time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 5 * time.Millisecond }))
		if err != nil {
			return nil, err
		}
		defer c.Close()
		commit := func() error {
			return errors.Join(c.BeginTransaction(), c.ProduceSync(ctx, kgo.StringRecord(strings.Repeat("x", 100))).FirstErr(), c.EndTransaction(ctx, kgo.TryCommit))
		}
		ready.Go(func() error {
			err := commit()
			committing.Go(func() error {
				for ; err == nil && !done.Load(); committed.Add(1) {
					err = commit()
				}
				return err
			})
			return nil
		})
	}
	_ = ready.Wait() // Its errors come by the other group.
	began, before := time.Now(), committed.Load()
	retry.Pause(ctx, b.Window)
	rate := float64(committed.Load()-before) / time.Since(began).Seconds()
	done.Store(true)
	return figures{"transactions": rate}, committing.Wait()
}

// startToFirstWrite restarts a node that has one small topic. Its storage is thus formatted already.
func startToFirstWrite(ctx context.Context, s *system) (figures, error) {
	topic, err := s.topic(ctx, "start", 1)
	node := s.Nodes()[0]
	if err = errors.Join(err, s.Stop(ctx, node)); err != nil {
		return nil, err
	}
	const again = 2 * time.Millisecond
	began := time.Now()
	var starting errgroup.Group
	starting.Go(func() error { return s.Start(ctx, node) })
	writing, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	// Asking less often as time passes keeps the client from slowing a start that takes long.
	for err = errors.New("not tried"); err != nil && retry.Pause(writing, max(again, time.Since(began)/50)); {
		var c *kgo.Client
		if c, err = kgo.NewClient(kgo.SeedBrokers(s.Addresses()...), kgo.DisableClientMetrics(), kgo.RequestRetries(0), kgo.DefaultProduceTopic(topic.Name),
			kgo.ProducerLinger(0), kgo.MetadataMinAge(10*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return again })); err != nil {
			break
		}
		if err = c.Ping(writing); err == nil {
			err = c.ProduceSync(writing, kgo.StringRecord("first")).FirstErr()
		}
		c.Close()
	}
	return figures{"start": micros(time.Since(began)) / 1000}, errors.Join(err, starting.Wait())
}
