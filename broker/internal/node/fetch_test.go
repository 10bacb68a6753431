package node

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// forever outlasts patience, so a poll that should have been woken fails its test.
const forever = int32(2 * patience / time.Millisecond)

func TestFetchBounds(t *testing.T) {
	c := start(t, vfs.NewMem(), nil).dial()
	topic := c.create(2, nil)
	three := batchtest.Encode(values("a", "b", "c"))
	for range 2 {
		ask[*kmsg.ProduceResponse](c, produceOf(topic, three, three))
	}
	sizes := func(req *kmsg.FetchRequest) (batches []int) {
		for _, p := range c.fetch(req) {
			if p.ErrorCode != 0 || p.HighWatermark != 6 || p.LastStableOffset != 6 || p.RecordBatches == nil {
				t.Errorf("got %+v", p)
			}
			batches = append(batches, len(p.RecordBatches)/len(three))
		}
		return batches
	}
	tiny, tinyAfterEmpty := fetchOf(topic, 0, 0), fetchOf(topic, 6, 0)
	tiny.MaxBytes, tinyAfterEmpty.MaxBytes = 1, 1
	for req, want := range map[*kmsg.FetchRequest][]int{fetchOf(topic, 1, 4): {2, 1}, fetchOf(topic, 6, 6): {0, 0}, tiny: {1, 0}, tinyAfterEmpty: {0, 1}} {
		if got := sizes(req); !slices.Equal(got, want) {
			t.Errorf("%+v: got %v batches, want %v", req.Topics, got, want)
		}
	}

	beyond, ahead, session := fetchOf(topic, 7), fetchOf(topic, 6), fetchOf(topic, 6)
	beyond.MaxWaitMillis, ahead.Topics[0].Partitions[0].CurrentLeaderEpoch = forever, 1
	session.SessionID, session.SessionEpoch = 5, 1
	wantCode(t, "beyond the end", c.fetch(beyond)[0].ErrorCode, kerr.OffsetOutOfRange)
	wantCode(t, "newer epoch", c.fetch(ahead)[0].ErrorCode, kerr.UnknownLeaderEpoch)
	wantCode(t, "session", ask[*kmsg.FetchResponse](c, session).ErrorCode, kerr.FetchSessionIDNotFound)
	wantCode(t, "no topic", c.fetch(fetchOf(freshName(), 0))[0].ErrorCode, kerr.UnknownTopicOrPartition)
}

func TestLongPoll(t *testing.T) {
	n := start(t, vfs.NewMem(), nil)
	producer, consumer := n.dial(), n.dial()
	topic := producer.create(2, nil)
	size := len(batchtest.Encode(values("a")))

	req := fetchOf(topic, 0, 0)
	req.MaxWaitMillis = 1
	if got := consumer.fetch(req)[0]; got.ErrorCode != 0 || len(got.RecordBatches) > 0 {
		t.Errorf("an expired poll gave %+v", got)
	}
	req.MaxWaitMillis, req.MinBytes = forever, int32(3*size)
	consumer.send(req)
	for range 3 {
		producer.produce(topic, values("a"))
	}
	if got := receive[*kmsg.FetchResponse](consumer, req).Topics[0].Partitions[0]; len(got.RecordBatches) != 3*size {
		t.Errorf("the poll for three batches gave %+v", got)
	}
	req.MinBytes++
	consumer.send(req)
	wantCode(t, "deletion", producer.deleteTopic(kmsg.DeleteTopicsRequestTopic{Topic: &topic}), nil)
	wantCode(t, "poll of a deleted topic", receive[*kmsg.FetchResponse](consumer, req).Topics[0].Partitions[0].ErrorCode, kerr.UnknownTopicOrPartition)
}

func TestLookupByTime(t *testing.T) {
	c := start(t, vfs.NewMem(), nil).dial()
	topic := c.create(1, configs{"retention.ms": "-1"})
	at := func(timestamps ...int64) kmsg.RecordBatch {
		var records []batchtest.Record
		for _, timestamp := range timestamps {
			records = append(records, batchtest.Record{Timestamp: timestamp, Value: strings.Repeat("x", 100)})
		}
		return batchtest.Of(records...)
	}
	check := func(want map[int64][2]int64) {
		t.Helper()
		for timestamp, want := range want {
			if got := c.listOffset(topic, timestamp); got.ErrorCode != 0 || [2]int64{got.Offset, got.Timestamp} != want {
				t.Errorf("timestamp %d: got %+v, want offset and time %v", timestamp, got, want)
			}
		}
	}
	check(map[int64][2]int64{-1: {0, -1}, -2: {0, -1}, -3: {-1, -1}, 0: {-1, -1}})
	c.produce(topic, at(100, 300, 200))
	c.produce(topic, batchtest.Compressed(kgo.GzipCompression(), at(250, 600, 400)))
	c.produce(topic, at(500))
	check(map[int64][2]int64{-1: {7, -1}, -2: {0, -1}, -3: {4, 600}, 0: {0, 100}, 101: {1, 300}, 301: {4, 600}, 600: {4, 600}, 601: {-1, -1}})
	wantCode(t, "trim", c.deleteRecords(topic, 2).ErrorCode, nil)
	check(map[int64][2]int64{-2: {2, -1}, 0: {2, 200}, 201: {3, 250}})
}

func TestBothFetchPathsGiveTheSameBytes(t *testing.T) {
	disk := realDisk(t)
	var topic string
	var fetched [][]byte
	for _, path := range []string{"portable", "sendfile"} {
		if path == "sendfile" && !vfs.HasSendfile {
			t.Skip("this system has no sendfile")
		}
		n := start(t, disk, configs{"fetch.path": path})
		c := n.dial()
		if topic == "" {
			topic = c.create(1, nil)
			c.produce(topic, values(strings.Repeat("large", 100_000)))
			c.produce(topic, values("small"))
		}
		records := c.fetch(fetchOf(topic, 0))[0].RecordBatches
		fetched = append(fetched, records)
		must(t, n.Close())
		sent := map[string]int64{"sendfile": n.Sent().Sendfile.Load(), "portable": n.Sent().Copied.Load()}
		if len(batchtest.Decode(records)) != 2 || sent[path] != int64(len(records)) || sent["sendfile"]+sent["portable"] != sent[path] {
			t.Errorf("fetch.path=%s: %d bytes arrived, and the counters say %v", path, len(records), sent)
		}
	}
	if !bytes.Equal(fetched[0], fetched[1]) {
		t.Error("the paths differ")
	}
}

func TestRetentionWhileFetching(t *testing.T) {
	const batches = 150
	disk := realDisk(t)
	n := start(t, disk, configs{"log.segment.bytes": "65536", "log.retention.bytes": "131072"})
	producer, consumer := n.dial(), n.dial()
	topic := producer.create(1, nil)
	req := produceOf(topic, batchtest.Encode(values(strings.Repeat("x", 20_000))))
	written := make(chan error, 1)
	go func() {
		_, err := producer.conn.Write(bytes.Repeat(frame(req, 0), batches))
		written <- err
	}()
	// Reading the oldest segment again and again meets it as it is removed. Three
	// batches fill a segment, so retention settles on the last three segments.
	for oldest := int64(0); oldest < batches-9; oldest = consumer.listOffset(topic, -2).Offset {
		got := consumer.fetch(fetchOf(topic, oldest))[0]
		if err := kerr.ErrorForCode(got.ErrorCode); err != nil && !errors.Is(err, kerr.OffsetOutOfRange) {
			t.Fatal(err)
		}
		for i, b := range batchtest.Decode(got.RecordBatches) {
			if b.FirstOffset != oldest+int64(i) {
				t.Fatalf("batch %d from offset %d has offset %d", i, oldest, b.FirstOffset)
			}
		}
	}
	must(t, errors.Join(<-written, n.Close()))
	if left := segmentFiles(t, disk); len(left) != 3 {
		t.Errorf("segments %v are left", left)
	}
}

func segmentFiles(t *testing.T, disk vfs.FS) (segments []string) {
	t.Helper()
	logs, err := disk.List(logsName)
	must(t, err)
	for _, log := range logs {
		names, err := disk.List(logsName + "/" + log)
		must(t, err)
		segments = append(segments, slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".log") })...)
	}
	return segments
}
