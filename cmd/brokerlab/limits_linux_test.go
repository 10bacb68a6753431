package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/internal/testenv"
)

const cappedOpenFiles = 128

// startCapped runs the command with so much memory, past which it would die, and few descriptors.
func startCapped(t *testing.T, mebibytes int, args ...string) *server {
	limits := fmt.Sprintf(`ulimit -d %d && ulimit -n %d && GOMAXPROCS=2 exec "$0" "$@"`, mebibytes<<10, cappedOpenFiles)
	s := startCommand(t, slices.Concat([]string{"sh", "-c", limits, testenv.Binary(t)}, args))
	t.Cleanup(func() {
		// Linux lets one mapping overshoot the cap.
		if ended := s.cmd.ProcessState; ended != nil && ended.SysUsage().(*syscall.Rusage).Maxrss > int64(mebibytes)<<10 {
			t.Errorf("%v took %d MiB", args, ended.SysUsage().(*syscall.Rusage).Maxrss>>10)
		}
	})
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAFilePastALimitIsRefusedUnderACapOnMemory(t *testing.T) {
	t.Parallel()
	laughs := "a0: &a0 [x, x]\n"
	for i := range 60 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range []struct{ command, text, want string }{
		{"run", laughs, "limit of 10,000 values"},
		{"run", strings.Repeat("[", 500_000), "limit of 32 levels"},
		{"run", "name: " + strings.Repeat("x", 2<<20), "1 MiB"},
		{"run", "workload: {partitions: 2000000000}", "partitions"},
		{"run", "workload: {size: 1TiB}", "size"},
		{"check", strings.Repeat("x", 8<<20), "longer than"},
		{"check", "BLHISTRY\x01\x00\x00\x00" + strings.Repeat("\xff", 12), "claims"},
	} {
		path := filepath.Join(t.TempDir(), "file")
		check(t, os.WriteFile(path, []byte(c.text), 0o666))
		startCapped(t, 512, c.command, path).wantExit(exitBadInput, c.want)
	}
	startCapped(t, 512, "run", "/dev/zero").wantExit(exitBadInput, "/dev/zero")
}

// bomb is a batch of less than 1 MiB that would decompress to over 800.
func bomb(t *testing.T, codec kgo.CompressionCodec) []byte {
	compressor, err := kgo.DefaultCompressor(codec)
	check(t, err)
	member, kind := compressor.Compress(new(bytes.Buffer), make([]byte, 16<<20))
	b := kmsg.RecordBatch{Magic: 2, Attributes: int16(kind), ProducerID: -1, FirstSequence: -1, NumRecords: 1, Records: bytes.Repeat(member, min(256, 1_000_000/len(member)))}
	if kind == kgo.CodecSnappy {
		b.Records = binary.AppendUvarint(nil, 2<<30)
	}
	data := b.AppendTo(nil)
	binary.BigEndian.PutUint32(data[8:], uint32(len(data)-12))
	binary.BigEndian.PutUint32(data[17:], crc32.Checksum(data[21:], crc32.MakeTable(crc32.Castagnoli)))
	return data
}

// hangsUp reports whether the broker closes a connection that sends these bytes, without a reply.
func hangsUp(address string, request []byte) bool {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = conn.Write(request)
	_, err = conn.Read(make([]byte, 1))
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)
}

// claiming is version 2 of a request of the largest size, whose first array claims an item for so many of the bytes that follow.
func claiming(key kmsg.Key, itemBytes uint32) []byte {
	const size = 8 << 20
	request := make([]byte, 4+size)
	binary.BigEndian.PutUint32(request, size)
	binary.BigEndian.PutUint32(request[4:], uint32(key)<<16|2)
	binary.BigEndian.PutUint32(request[14:], (size-14)/itemBytes)
	copy(request[len(request)-2:], "\x7f\xff") // The last item is cut short.
	return request
}

func TestARequestPastALimitIsRefusedUnderACapOnMemory(t *testing.T) {
	t.Parallel()
	s := startCapped(t, 1024, "serve", "--listen", "127.0.0.1:0", "--data-dir", t.TempDir())
	address := s.addresses()[0]
	client, err := kgo.NewClient(kgo.SeedBrokers(address))
	check(t, err)
	defer client.Close()
	admin := kadm.NewClient(client)
	created, err := admin.CreateTopic(t.Context(), 1, 1, nil, "t")
	check(t, err)

	if _, err := admin.CreateTopic(t.Context(), 2_000_000_000, 1, nil, "wide"); err == nil {
		t.Error("it made two billion partitions")
	}
	for _, name := range []string{"..", "../escaped", "a/b"} {
		if _, err := admin.CreateTopic(t.Context(), 1, 1, nil, name); !errors.Is(err, kerr.InvalidTopicException) {
			t.Errorf("the topic %q got %v", name, err)
		}
	}
	for _, codec := range []kgo.CompressionCodec{kgo.GzipCompression().WithLevel(9), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		reply, err := (&kmsg.ProduceRequest{Acks: 1, Topics: []kmsg.ProduceRequestTopic{
			{Topic: "t", TopicID: created.ID, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: bomb(t, codec)}}},
		}}).RequestWith(t.Context(), client.SeedBrokers()[0])
		check(t, err)
		if p := reply.Topics[0].Partitions[0]; p.ErrorCode != kerr.MessageTooLarge.Code || !strings.Contains(*p.ErrorMessage, "decompressed") {
			t.Errorf("%v: got %v", codec, kerr.ErrorForCode(p.ErrorCode))
		}
	}
	for range cappedOpenFiles {
		conn, err := net.Dial("tcp", address)
		check(t, err)
		defer func() { _ = conn.Close() }()
	}
	s.await(func() bool { return strings.Contains(s.printed(), "new connections wait") })
	if _, err := client.SeedBrokers()[0].Request(t.Context(), new(kmsg.ProduceRequest{Acks: 1})); err != nil {
		t.Errorf("an earlier connection got %v", err)
	}
	s.signal(syscall.SIGTERM)
	s.wantExit(0, "raise the limit on open files")
}

// The cap is on address space, which Go never gives back, so this does not share a broker with the bombs.
func TestRequestsThatDecodeLargeDoNotPileUp(t *testing.T) {
	t.Parallel()
	s := startCapped(t, 768, "serve", "--listen", "127.0.0.1:0", "--data-dir", t.TempDir())
	address := s.addresses()[0]
	var senders sync.WaitGroup
	for _, request := range [][]byte{{0x7f, 0xff, 0xff, 0xff, 0, 0}, claiming(kmsg.CreateTopics, 1), claiming(kmsg.Metadata, 2)} {
		for range 6 {
			senders.Go(func() {
				if !hangsUp(address, request) {
					t.Errorf("a request that begins % x was not refused", request[:6])
				}
			})
		}
	}
	senders.Wait()
	s.signal(syscall.SIGTERM)
	s.wantExit(0, "the limit is")
}
