package speed

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/ci/bench/internal/floor"
	"github.com/brokerlab/brokerlab/internal/host"
	"github.com/brokerlab/brokerlab/internal/retry"
)

// FloorArgument followed by a folder has this program call ServeFloor.
const FloorArgument = "serve-floor"

// ServeFloor prints its address, and returns only with an error.
func ServeFloor(dir string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	return floor.Serve(listener, dir, partitions)
}

func useOf(cmd *exec.Cmd) func() (time.Duration, int64) {
	return func() (time.Duration, int64) {
		use, _ := host.TreeUse(cmd.Process.Pid) // Without it the figure is zero, which shows.
		return use.CPU, 0
	}
}

func kill(cmd *exec.Cmd) error {
	err := cmd.Process.Kill()
	_ = cmd.Wait() // It says that it was killed.
	return err
}

func (b *bench) floorTrial(ctx context.Context) trial {
	target := &floor.Target{BatchMessages: batched.BatchMessages, Acked: make([]atomic.Int64, partitions)}
	started := sync.OnceValues(func() (*exec.Cmd, error) {
		self, selfErr := os.Executable()
		dir, err := os.MkdirTemp(b.Dir, "floor")
		cmd := exec.CommandContext(ctx, self, FloorArgument, dir)
		out, pipeErr := cmd.StdoutPipe()
		if err = errors.Join(selfErr, err, pipeErr); err == nil {
			err = cmd.Start()
		}
		if err != nil {
			return nil, err
		}
		b.cleanUps = append(b.cleanUps, func() error { return errors.Join(kill(cmd), os.RemoveAll(dir)) })
		line, err := bufio.NewReader(out).ReadString('\n')
		target.Address = strings.TrimSpace(line)
		return cmd, err
	})
	return trial{bare, "batched", func(ctx context.Context) (figures, error) {
		cmd, err := started()
		if err != nil {
			return nil, err
		}
		return b.pumped(ctx, "batched", target, batched, useOf(cmd))
	}}
}

// javaProducer keeps one JVM through all rounds, so that it is warm, and freezes it in between.
func (b *bench) javaProducer(ctx context.Context) func(context.Context, *system) (figures, error) {
	var cmd *exec.Cmd
	return func(_ context.Context, s *system) (figures, error) {
		topic, err := s.topic(ctx, "perf-test", 6)
		if err != nil {
			return nil, err
		}
		if cmd == nil {
			// With a file it spends nothing on making payloads.
			payload := filepath.Join(b.Dir, "payload")
			cmd = exec.CommandContext(ctx, "java", "-Xmx512M", "-XX:+UseG1GC", "-XX:-UsePerfData", "-cp", filepath.Join(os.Getenv("KAFKA_HOME"), "libs", "*"),
				"org.apache.kafka.tools.ProducerPerformance", "--topic", topic.Name, "--num-records", "2000000000", "--throughput", "-1", "--payload-file", payload,
				"--producer-props", "bootstrap.servers="+s.Addresses()[0], "acks=all", "linger.ms=1", "batch.size=131072", "request.timeout.ms=600000", "delivery.timeout.ms=1200000")
			if err := os.WriteFile(payload, []byte(strings.Repeat("x", 100)), 0o666); err != nil {
				return nil, err
			} else if err := cmd.Start(); err != nil {
				return nil, err
			}
			b.cleanUps = append(b.cleanUps, func() error { return kill(cmd) })
			retry.Pause(ctx, 3*time.Second)
		}
		if err := setFrozen(cmd.Process, false); err != nil {
			return nil, err
		}
		read := func() (cpu time.Duration, messages int64) {
			ends, endsErr := topic.Ends(ctx)
			for _, end := range ends {
				messages += end
			}
			cpu, _ = useOf(cmd)()
			err = errors.Join(err, endsErr)
			return cpu, messages
		}
		retry.Pause(ctx, 300*time.Millisecond)
		cpuBefore, before := read()
		retry.Pause(ctx, b.Window)
		cpu, after := read()
		if after == before {
			err = errors.Join(err, errors.New("it wrote nothing"))
		}
		return figures{"efficiency": float64(after-before) / (cpu - cpuBefore).Seconds()}, errors.Join(err, setFrozen(cmd.Process, true))
	}
}
