package broker_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/brokerlab/brokerlab/broker"
	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
)

// codecs are in the order of their numbers in the protocol.
var codecs = []string{"none", "gzip", "snappy", "lz4", "zstd"}

func missingPeer(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("BROKERLAB_REQUIRE_PEERS") == "1" {
		t.Fatalf("%s is missing; run ci/peers/install", what)
	}
	t.Skipf("%s is missing; run ci/peers/install", what)
}

func needProgram(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		missingPeer(t, program)
	}
}

func run(t *testing.T, stdin, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, stderr.String())
	}
	return string(stdout)
}

// keyedLines compress well, since clients send a batch plain if it does not.
func keyedLines() string {
	var lines strings.Builder
	for i := range 200 {
		fmt.Fprintf(&lines, "key%d:%s\n", i, strings.Repeat("value ", 100))
	}
	return lines.String()
}

// wantStored checks the codec of every batch in the only segment under dir.
func wantStored(t *testing.T, dir string, codec int) {
	t.Helper()
	segments, _ := filepath.Glob(filepath.Join(dir, "logs", "*", "*.log"))
	if len(segments) != 1 {
		t.Fatalf("segments: %v", segments)
	}
	data, err := os.ReadFile(segments[0])
	must(t, err)
	records := 0
	for _, b := range batchtest.Decode(data) {
		if records += int(b.NumRecords); int(b.Attributes&7) != codec {
			t.Errorf("the batch at offset %d has codec %d, want %d", b.FirstOffset, b.Attributes&7, codec)
		}
	}
	if records != strings.Count(keyedLines(), "\n") {
		t.Errorf("%d records are stored", records)
	}
}

func TestKcatWithEveryCodec(t *testing.T) {
	needProgram(t, "kcat")
	for number, codec := range codecs {
		t.Run(codec, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			b := start(t, broker.Config{Listen: anyPort, DataDir: dir})
			run(t, keyedLines(), "kcat", "-b", b.Addr(), "-P", "-t", "t", "-K:", "-z", codec, "-X", "enable.idempotence=true")
			wantStored(t, dir, number)
			got := run(t, "", "kcat", "-b", b.Addr(), "-C", "-t", "t", "-K:", "-e", "-X", "check.crcs=true", "-X", "fetch.wait.max.ms=10")
			if got != keyedLines() {
				t.Errorf("consumed %d bytes, want %d", len(got), len(keyedLines()))
			}
			if listing := run(t, "", "kcat", "-b", b.Addr(), "-L"); !strings.Contains(listing, `topic "t" with 1 partitions`) {
				t.Errorf("the listing is %s", listing)
			}
		})
	}
}

// Java is tried with snappy, which it frames in a way of its own.
func TestKafkaConsoleTools(t *testing.T) {
	home := os.Getenv("KAFKA_HOME")
	if home == "" {
		missingPeer(t, "KAFKA_HOME")
	}
	needProgram(t, "java")
	t.Parallel()
	dir := t.TempDir()
	b := start(t, broker.Config{Listen: anyPort, DataDir: dir})
	_, err := kadm.NewClient(connect(t, b)).CreateTopic(t.Context(), 1, 1, nil, "t")
	must(t, err)
	tool := func(stdin, class string, args ...string) string {
		java := []string{"-XX:TieredStopAtLevel=1", "-cp", filepath.Join(home, "libs", "*"), "org.apache.kafka.tools." + class}
		return run(t, stdin, "java", append(append(java, "--bootstrap-server", b.Addr(), "--topic", "t"), args...)...)
	}
	tool(keyedLines(), "ConsoleProducer", "--compression-codec", "snappy")
	wantStored(t, dir, 2)
	got := tool("", "consumer.ConsoleConsumer", "--partition", "0", "--offset", "earliest", "--max-messages", "200")
	if !strings.Contains(got, keyedLines()) {
		t.Errorf("consumed %.500q", got)
	}
}
