package speed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/chaos/testbed"
	"github.com/brokerlab/brokerlab/ci/bench/internal/floor"
	"github.com/brokerlab/brokerlab/ci/bench/internal/pump"
	"github.com/brokerlab/brokerlab/internal/result"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/internal/units"
)

// system is a launched contender.
type system struct {
	*testbed.Cluster
	client *kgo.Client
	topics map[string]bool
}

// lazily launches a system when its first trial needs it, and keeps it warm until the stage ends.
func (b *bench) lazily(ctx context.Context, o testbed.Options) func() (*system, error) {
	return sync.OnceValues(func() (_ *system, err error) {
		s := &system{topics: map[string]bool{}}
		o.Binary, o.Dir = b.Binary, b.Dir
		if o.LogDir, err = os.MkdirTemp(b.Dir, "logs"); err != nil {
			return nil, err
		}
		if s.Cluster, err = testbed.Launch(ctx, o); err != nil {
			return nil, err
		}
		b.cleanUps = append(b.cleanUps, s.Close)
		if s.client, err = kgo.NewClient(kgo.SeedBrokers(s.Addresses()...), kgo.DisableClientMetrics()); err == nil {
			b.cleanUps = append(b.cleanUps, func() error { s.client.Close(); return nil })
		}
		return s, err
	})
}

// on makes a trial of a system.
func on(contender, name string, launched func() (*system, error), measure func(context.Context, *system) (figures, error)) trial {
	return trial{contender, name, func(ctx context.Context) (figures, error) {
		s, err := launched()
		if err != nil {
			return nil, err
		}
		return measure(ctx, s)
	}}
}

// topic makes one the first time. It keeps one full segment, so that the load runs past its retention.
func (s *system) topic(ctx context.Context, name string, partitions int, settings ...string) (pump.Topic, error) {
	topic, admin := pump.Topic{Client: s.client, Name: name}, kadm.NewClient(s.client)
	if s.topics[name] {
		return topic, nil
	}
	nodes, segment := len(s.Nodes()), strconv.Itoa(floor.SegmentBytes)
	configs := map[string]*string{"segment.bytes": &segment, "retention.bytes": new(strconv.Itoa(floor.SegmentBytes / 2)), "min.insync.replicas": new(strconv.Itoa(nodes/2 + 1))}
	for pair := range slices.Chunk(settings, 2) {
		configs[pair[0]] = &pair[1]
	}
	if _, err := admin.CreateTopic(ctx, int32(partitions), int16(nodes), configs, name); err != nil {
		return topic, fmt.Errorf("creating the topic %s: %w", name, err)
	}
	s.topics[name] = true
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return topic, retry.Until(ctx, 50*time.Millisecond, func() error { _, err := topic.Ends(ctx); return err })
}

func (s *system) use() (cpu time.Duration, memoryBytes int64) {
	for _, u := range s.Usage() {
		cpu, memoryBytes = cpu+u.CPU, max(memoryBytes, u.MemoryBytes)
	}
	return cpu, memoryBytes
}

// pumped returns the rate, the CPU a message in µs and the memory in MiB, under those words and the name.
func (b *bench) pumped(ctx context.Context, name string, target pump.Target, load pump.Load, use func() (time.Duration, int64)) (found figures, err error) {
	if load.Consume {
		if err := b.touchMemory(512); err != nil {
			return nil, err
		}
	}
	err = pump.Run(ctx, target, load, func(through func() int64) {
		cpuBefore, _ := use()
		began, before := time.Now(), through()
		retry.Pause(ctx, b.Window)
		messages, elapsed := float64(through()-before), time.Since(began)
		cpu, memory := use()
		found = figures{"rate " + name: messages / elapsed.Seconds(), "cpu " + name: micros(cpu-cpuBefore) / messages, "memory " + name: float64(memory) / units.MiB}
	})
	return found, err
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// run makes a verified run with the brokerlab command, and fails unless it passes.
func (b *bench) run(ctx context.Context, s *system, args ...string) (*result.Run, error) {
	dir := filepath.Join(b.Dir, "run")
	defer func() { _ = os.RemoveAll(dir) }()
	out, err := exec.CommandContext(ctx, b.Binary, slices.Concat([]string{
		"run", "--target", s.URL(), "--no-ceiling", "--out", dir, "--warmup", "500ms", "--duration", b.Window.String(), "--set", "workload.max_lag=1m",
	}, args)...).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, out)
	}
	return result.Load(dir)
}

// touchMemory writes and deletes a file. A virtual machine may hand free memory back to
// its host, and the first write to such a page then costs more than all that a broker does.
func (b *bench) touchMemory(mebibytes int) error {
	file, err := os.CreateTemp(b.Dir, "touch")
	if err != nil {
		return err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	block := make([]byte, units.MiB)
	for i := 0; i < mebibytes && err == nil; i++ {
		_, err = file.Write(block)
	}
	return err
}
