package node

import (
	"bufio"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience only turns a hang into a failure.
const patience = time.Minute

type configs = map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t testing.TB, what string, got int16, want error) {
	t.Helper()
	if err := kerr.ErrorForCode(got); !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

type running struct {
	*Node
	t    testing.TB
	addr string
}

func realDisk(t testing.TB) vfs.FS {
	t.Helper()
	disk, err := vfs.OpenDisk(t.TempDir())
	must(t, err)
	return disk
}

func start(t testing.TB, disk vfs.FS, given configs) running {
	t.Helper()
	return startLogging(t, disk, given, io.Discard)
}

func startLogging(t testing.TB, disk vfs.FS, given configs, log io.Writer) running {
	t.Helper()
	resolved, err := settings.Parse(given)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	self := controller.Endpoint{Host: "127.0.0.1", Port: int32(listener.Addr().(*net.TCPAddr).Port)}
	n, err := Start(t.Context(), Config{
		ID: 1, Settings: resolved, Logger: slog.New(slog.NewTextHandler(log, nil)), FS: disk, Listener: listener,
		Advertised: func(net.Addr) controller.Endpoint { return self }, Wall: time.Now, Descriptors: 4096,
	})
	must(t, err)
	t.Cleanup(func() { _ = n.Close() })
	return running{n, t, listener.Addr().String()}
}

// client sends exactly the requests that a test builds, and retries nothing.
type client struct {
	t              testing.TB
	conn           net.Conn
	in             *bufio.Reader
	sent, received int32
}

func (r running) dial() *client {
	r.t.Helper()
	conn, err := net.Dial("tcp", r.addr)
	must(r.t, err)
	must(r.t, conn.SetDeadline(time.Now().Add(patience)))
	r.t.Cleanup(func() { _ = conn.Close() })
	return &client{t: r.t, conn: conn, in: bufio.NewReader(conn)}
}

func frame(req kmsg.Request, correlationID int32) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("test")).AppendRequest(nil, req, correlationID)
}

func (c *client) send(req kmsg.Request) {
	c.t.Helper()
	_, err := c.conn.Write(frame(req, c.sent))
	must(c.t, err)
	c.sent++
}

func receive[Resp kmsg.Response](c *client, req kmsg.Request) Resp {
	c.t.Helper()
	var head struct{ Size, CorrelationID int32 }
	must(c.t, binary.Read(c.in, binary.BigEndian, &head))
	body := make([]byte, head.Size-4)
	_, err := io.ReadFull(c.in, body)
	must(c.t, err)
	if head.CorrelationID != c.received {
		c.t.Fatalf("got reply %d, want %d", head.CorrelationID, c.received)
	}
	c.received++
	resp := req.ResponseKind()
	if resp.IsFlexible() && resp.Key() != kmsg.ApiVersions.Int16() {
		body = body[1:]
	}
	must(c.t, resp.ReadFrom(body))
	return resp.(Resp)
}

func ask[Resp kmsg.Response](c *client, req kmsg.Request) Resp {
	c.t.Helper()
	c.send(req)
	return receive[Resp](c, req)
}

func (c *client) wantClosed(what string) {
	c.t.Helper()
	if _, err := c.in.ReadByte(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Errorf("%s: the connection stayed open (%v)", what, err)
	}
}

func topicOf(name string, partitions int32, given configs) kmsg.CreateTopicsRequestTopic {
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: 1}
	for name, value := range given {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	return topic
}

func (c *client) tryCreate(topics ...kmsg.CreateTopicsRequestTopic) []kmsg.CreateTopicsResponseTopic {
	c.t.Helper()
	return ask[*kmsg.CreateTopicsResponse](c, &kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: 30_000, Topics: topics}).Topics
}

func freshName() string { return "test-" + rand.Text() }

func (c *client) create(partitions int32, given configs) string {
	c.t.Helper()
	created := c.tryCreate(topicOf(freshName(), partitions, given))[0]
	must(c.t, kerr.ErrorForCode(created.ErrorCode))
	return created.Topic
}

// produceOf sends each of the batches to the partition with its index.
func produceOf(topic string, batches ...[]byte) *kmsg.ProduceRequest {
	data := kmsg.ProduceRequestTopic{Topic: topic}
	for i, records := range batches {
		data.Partitions = append(data.Partitions, kmsg.ProduceRequestTopicPartition{Partition: int32(i), Records: records})
	}
	return &kmsg.ProduceRequest{Version: 11, Acks: -1, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{data}}
}

func (c *client) tryProduce(req *kmsg.ProduceRequest) kmsg.ProduceResponseTopicPartition {
	c.t.Helper()
	return ask[*kmsg.ProduceResponse](c, req).Topics[0].Partitions[0]
}

func (c *client) produce(topic string, b kmsg.RecordBatch) int64 {
	c.t.Helper()
	result := c.tryProduce(produceOf(topic, batchtest.Encode(b)))
	must(c.t, kerr.ErrorForCode(result.ErrorCode))
	return result.BaseOffset
}

func values(values ...string) kmsg.RecordBatch {
	return batchtest.Values(time.Now().UnixMilli(), values...)
}

// fetchOf reads each partition from the offset with its index, without waiting.
func fetchOf(topic string, offsets ...int64) *kmsg.FetchRequest {
	req := kmsg.NewPtrFetchRequest()
	req.Version, req.MinBytes, req.Topics = 12, 1, []kmsg.FetchRequestTopic{{Topic: topic}}
	for i, offset := range offsets {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset, p.PartitionMaxBytes = int32(i), offset, 1<<20
		req.Topics[0].Partitions = append(req.Topics[0].Partitions, p)
	}
	return req
}

func (c *client) fetch(req *kmsg.FetchRequest) []kmsg.FetchResponseTopicPartition {
	c.t.Helper()
	return ask[*kmsg.FetchResponse](c, req).Topics[0].Partitions
}

func (c *client) listOffset(topic string, timestamp int64) kmsg.ListOffsetsResponseTopicPartition {
	c.t.Helper()
	return ask[*kmsg.ListOffsetsResponse](c, &kmsg.ListOffsetsRequest{Version: 7, ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{
		{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{CurrentLeaderEpoch: -1, Timestamp: timestamp}}},
	}}).Topics[0].Partitions[0]
}

func (c *client) deleteRecords(topic string, offset int64) kmsg.DeleteRecordsResponseTopicPartition {
	c.t.Helper()
	return ask[*kmsg.DeleteRecordsResponse](c, &kmsg.DeleteRecordsRequest{Version: 2, TimeoutMillis: 30_000, Topics: []kmsg.DeleteRecordsRequestTopic{
		{Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: offset}}},
	}}).Topics[0].Partitions[0]
}

func (c *client) metadata(topic string, create bool) kmsg.MetadataResponseTopic {
	c.t.Helper()
	req := &kmsg.MetadataRequest{Version: 12, AllowAutoTopicCreation: create, Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}
	return ask[*kmsg.MetadataResponse](c, req).Topics[0]
}

func (c *client) deleteTopic(topic kmsg.DeleteTopicsRequestTopic) int16 {
	c.t.Helper()
	req := &kmsg.DeleteTopicsRequest{Version: 6, TimeoutMillis: 30_000, Topics: []kmsg.DeleteTopicsRequestTopic{topic}}
	return ask[*kmsg.DeleteTopicsResponse](c, req).Topics[0].ErrorCode
}

func (c *client) producerID() int64 {
	c.t.Helper()
	resp := ask[*kmsg.InitProducerIDResponse](c, &kmsg.InitProducerIDRequest{Version: 5, ProducerID: -1, ProducerEpoch: -1})
	must(c.t, kerr.ErrorForCode(resp.ErrorCode))
	return resp.ProducerID
}
