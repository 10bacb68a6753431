package node

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// repeater returns a function that sends req and skips the reply. It allocates
// nothing, so that whatever is allocated meanwhile is the node's.
func (c *client) repeater(req kmsg.Request, pipelined int) func() {
	return c.exchanger(slices.Repeat(frame(req, 0), pipelined), pipelined)
}

func (c *client) exchanger(frames []byte, pipelined int) func() {
	return func() {
		_, err := c.conn.Write(frames)
		for i := 0; i < pipelined && err == nil; i++ {
			var size []byte
			if size, err = c.in.Peek(4); err == nil {
				_, err = c.in.Discard(4 + int(binary.BigEndian.Uint32(size)))
			}
		}
		if err != nil {
			c.t.Fatal(err)
		}
	}
}

func batchOf(records, valueBytes int) kmsg.RecordBatch {
	return values(slices.Repeat([]string{strings.Repeat("x", valueBytes)}, records)...)
}

func TestProduceAndPollAllocateNothing(t *testing.T) {
	c := start(t, realDisk(t), nil).dial()
	topic := c.create(1, nil)
	produce := c.repeater(produceOf(topic, batchtest.Encode(batchOf(1, 100))), 1)
	poll := c.repeater(fetchOf(c.create(2, nil), 0, 0), 1)
	for name, request := range map[string]func(){"produce": produce, "poll": poll} {
		if allocs := testing.AllocsPerRun(200, request); allocs > 0 {
			t.Errorf("%s: %v allocations", name, allocs)
		}
	}
}

func BenchmarkProduce(b *testing.B) {
	for _, shape := range []struct {
		records, valueBytes, pipelined int
		flush                          string
	}{{1, 100, 1, ""}, {1, 100, 5, ""}, {100, 1024, 1, ""}, {1, 100, 1, "1"}, {1, 100, 32, "1"}} {
		b.Run(fmt.Sprintf("%dx%dB/pipelined=%d/flush=%s", shape.records, shape.valueBytes, shape.pipelined, shape.flush), func(b *testing.B) {
			given := configs{"segment.bytes": "67108864", "retention.bytes": "67108864"}
			if shape.flush != "" {
				given["flush.messages"] = shape.flush
			}
			c := start(b, realDisk(b), nil).dial()
			records := batchtest.Encode(batchOf(shape.records, shape.valueBytes))
			produce := c.repeater(produceOf(c.create(1, given), records), shape.pipelined)
			b.SetBytes(int64(shape.pipelined * len(records)))
			b.ReportAllocs()
			for b.Loop() {
				produce()
			}
		})
	}
}

func BenchmarkFetch(b *testing.B) {
	for _, path := range []string{"sendfile", "portable"} {
		for _, kib := range []int{1, 8, 64, 900} {
			b.Run(fmt.Sprintf("%s/%dKiB", path, kib), func(b *testing.B) {
				if path == "sendfile" && !vfs.HasSendfile {
					b.Skip("this system has no sendfile")
				}
				c := start(b, realDisk(b), configs{"fetch.path": path}).dial()
				topic := c.create(1, nil)
				c.produce(topic, batchOf(kib, 1024))
				c.in = bufio.NewReaderSize(c.conn, 1<<20)
				fetch := c.repeater(fetchOf(topic, 0), 1)
				b.SetBytes(int64(kib << 10))
				b.ReportAllocs()
				for b.Loop() {
					fetch()
				}
			})
		}
	}
}
