//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brokerlab/brokerlab/internal/testenv"
)

// BenchmarkTenThousandPartitions times each stage, and checks every record.
func BenchmarkTenThousandPartitions(b *testing.B) {
	reportStages(b, scaleTrial{openFiles: 4096, partitions: 10_000, recordsEach: 10, recordBytes: 1 << 10})
}

// BenchmarkRestart has one log, short or long. Either way no more than its last 64 MiB or so lack a checkpoint.
func BenchmarkRestart(b *testing.B) {
	for _, logMiB := range []int{120, 2040} {
		b.Run(fmt.Sprintf("log=%dMiB", logMiB), func(b *testing.B) {
			reportStages(b, scaleTrial{openFiles: 4096, partitions: 1, recordsEach: logMiB * 64, recordBytes: 16 << 10})
		})
	}
}

func TestServeKeepsMorePartitionsThanOpenFilesAcrossAKill(t *testing.T) {
	t.Parallel()
	scaleTrial{openFiles: 128, partitions: 300, recordsEach: 2, recordBytes: 100}.run(t, func(string, time.Duration) {})
}

func reportStages(b *testing.B, trial scaleTrial) {
	testenv.Binary(b)
	totals := map[string]time.Duration{}
	for b.Loop() {
		trial.run(b, func(stage string, took time.Duration) { totals[stage] += took })
	}
	for stage, total := range totals {
		b.ReportMetric(total.Seconds()*1000/float64(b.N), stage+"-ms")
	}
}

// scaleTrial fills one topic on one process, kills it, and reads everything before and after.
type scaleTrial struct {
	openFiles                            int
	partitions, recordsEach, recordBytes int
}

const scaleTopic = "wide"

func (s scaleTrial) run(tb testing.TB, report func(stage string, took time.Duration)) {
	binary, dir := testenv.Binary(tb), tb.TempDir()
	defer func() { _ = os.RemoveAll(dir) }() // at once, since a benchmark may run many trials
	ctx, cancel := context.WithTimeout(tb.Context(), 10*time.Minute)
	defer cancel()
	stage := func(name string, work func() error) {
		began := time.Now()
		if err := work(); err != nil {
			tb.Fatalf("%s: %v", name, err)
		}
		report(name, time.Since(began))
	}
	var client *kgo.Client
	kill := func() {}
	defer func() { kill() }()
	serve := func() (err error) {
		client, kill, err = s.serve(ctx, binary, dir)
		return err
	}
	read := func() error { return s.read(ctx, client) }

	stage("start", serve)
	stage("create", func() error {
		_, err := kadm.NewClient(client).CreateTopic(ctx, int32(s.partitions), 1, nil, scaleTopic)
		return err
	})
	stage("write", func() error { return s.write(ctx, client) })
	stage("read", read)
	kill()
	stage("restart", serve)
	stage("reread", read)
}

// serve returns once the process serves. Kill is never nil.
func (s scaleTrial) serve(ctx context.Context, binary, dir string) (client *kgo.Client, kill func(), err error) {
	// The shell lowers the hard limit too, to which Go would otherwise raise the soft one.
	cmd := exec.CommandContext(ctx, "sh", "-c", `ulimit -n "$0" && exec "$@"`, strconv.Itoa(s.openFiles),
		binary, "serve", "--listen", "127.0.0.1:0", "--data-dir", dir)
	var log bytes.Buffer
	cmd.Stderr = &log
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, func() {}, err
	}
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if client != nil {
			client.Close()
		}
	}
	url, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		kill()
		return nil, kill, fmt.Errorf("the broker did not serve:\n%s", &log)
	}
	client, err = kgo.NewClient(kgo.SeedBrokers(strings.TrimSpace(strings.TrimPrefix(url, "kafka://"))),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MaxBufferedBytes(64<<20))
	return client, kill, err
}

func (s scaleTrial) value(partition int32, offset int64) []byte {
	value := make([]byte, s.recordBytes)
	copy(value, fmt.Sprintf("%d@%d", partition, offset))
	return value
}

func (s scaleTrial) write(ctx context.Context, client *kgo.Client) error {
	sent := kgo.AbortingFirstErrPromise(client)
	for partition := range int32(s.partitions) {
		for offset := range int64(s.recordsEach) {
			client.Produce(ctx, &kgo.Record{Topic: scaleTopic, Partition: partition, Value: s.value(partition, offset)}, sent.Promise())
		}
	}
	return sent.Err()
}

func (s scaleTrial) read(ctx context.Context, client *kgo.Client) error {
	client.AddConsumeTopics(scaleTopic)
	next := make([]int64, s.partitions)
	for left := s.partitions * s.recordsEach; left > 0; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("with %d records left: %w", left, err)
		}
		for r := range fetches.RecordsAll() {
			if r.Offset != next[r.Partition] || r.Offset >= int64(s.recordsEach) || !bytes.Equal(r.Value, s.value(r.Partition, r.Offset)) {
				return fmt.Errorf("partition %d has %.20q at offset %d, where %d was due", r.Partition, r.Value, r.Offset, next[r.Partition])
			}
			next[r.Partition]++
			left--
		}
	}
	return nil
}
