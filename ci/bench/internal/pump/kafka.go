package pump

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// These are the last versions without tagged fields, after which a batch ends its request.
	produceVersion, fetchVersion = 8, 11
	// FetchBytes is the most that one fetch asks of a partition.
	FetchBytes = 1 << 20
	fetchWait  = 100 * time.Millisecond
	// patience bounds the life of a connection.
	patience = 2 * time.Minute
)

// Topic is a Target on a Kafka-protocol cluster.
type Topic struct {
	Client *kgo.Client
	Name   string
}

// Conn frames requests and replies with their size.
type Conn struct {
	net.Conn
	in    *bufio.Reader
	frame []byte
}

// NewConn takes over a connection, which has a few minutes to live.
func NewConn(conn net.Conn) *Conn {
	_ = conn.SetDeadline(time.Now().Add(patience)) // A failure shows at the first read.
	return &Conn{Conn: conn, in: bufio.NewReader(conn)}
}

// ReadFrame returns bytes that last until the next call.
func (c *Conn) ReadFrame() ([]byte, error) {
	var size [4]byte
	if _, err := io.ReadFull(c.in, size[:]); err != nil {
		return nil, err
	}
	n := int(binary.BigEndian.Uint32(size[:]))
	c.frame = slices.Grow(c.frame[:0], n)[:n]
	_, err := io.ReadFull(c.in, c.frame)
	return c.frame, err
}

func (c *Conn) readReply(into kmsg.UnsafeReadFrom) error {
	frame, err := c.ReadFrame()
	if err != nil {
		return err
	}
	return into.UnsafeReadFrom(frame[min(4, len(frame)):])
}

func (t Topic) dialLeader(ctx context.Context, partition int32) (*Conn, error) {
	metadata, err := kadm.NewClient(t.Client).Metadata(ctx, t.Name)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(metadata.Brokers, func(b kgo.BrokerMetadata) bool {
		return b.NodeID == metadata.Topics[t.Name].Partitions[partition].Leader
	})
	if i < 0 {
		return nil, fmt.Errorf("partition %d of %s has no leader", partition, t.Name)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(metadata.Brokers[i].Host, strconv.Itoa(int(metadata.Brokers[i].Port))))
	if err != nil {
		return nil, err
	}
	return NewConn(conn), nil
}

// Ends implements Target.
func (t Topic) Ends(ctx context.Context) ([]int64, error) {
	listed, err := kadm.NewClient(t.Client).ListEndOffsets(ctx, t.Name)
	if err = cmp.Or(err, listed.Error()); err != nil {
		return nil, err
	}
	ends := make([]int64, len(listed[t.Name]))
	listed.Each(func(o kadm.ListedOffset) { ends[o.Partition] = o.Offset })
	return ends, nil
}

type kafkaWriter struct {
	*Conn
	producer int64
	// frames has a request for each partition, and sequences the next of each.
	frames               [][]byte
	sequences            []int32
	batchBytes, messages int
	reply                kmsg.ProduceResponse
}

// Writer implements Target, as an idempotent producer with acks=all.
func (t Topic) Writer(ctx context.Context, partitions []int32, batch []byte) (Writer, error) {
	id, err := kmsg.NewPtrInitProducerIDRequest().RequestWith(ctx, t.Client)
	if err == nil {
		err = kerr.ErrorForCode(id.ErrorCode)
	}
	if err != nil {
		return nil, fmt.Errorf("getting a producer id: %w", err)
	}
	w := &kafkaWriter{
		producer: id.ProducerID, sequences: make([]int32, len(partitions)), reply: kmsg.ProduceResponse{Version: produceVersion},
		batchBytes: len(batch), messages: int(binary.BigEndian.Uint32(batch[countAt:])),
	}
	for _, p := range partitions {
		w.frames = append(w.frames, new(kmsg.RequestFormatter).AppendRequest(nil, &kmsg.ProduceRequest{
			Version: produceVersion, Acks: -1, TimeoutMillis: int32(patience.Milliseconds()),
			Topics: []kmsg.ProduceRequestTopic{{Topic: t.Name, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: p, Records: bytes.Clone(batch)}}}},
		}, 1))
	}
	w.Conn, err = t.dialLeader(ctx, partitions[0])
	return w, err
}

func (w *kafkaWriter) Send(turn int) error {
	frame := w.frames[turn]
	seal(frame[len(frame)-w.batchBytes:], w.producer, w.sequences[turn])
	w.sequences[turn] += int32(w.messages)
	_, err := w.Write(frame)
	return err
}

func (w *kafkaWriter) AwaitAck() error {
	if err := w.readReply(&w.reply); err != nil {
		return err
	}
	return kerr.ErrorForCode(w.reply.Topics[0].Partitions[0].ErrorCode)
}

type kafkaReader struct {
	*Conn
	request kmsg.FetchRequest
	reply   kmsg.FetchResponse
	frame   []byte
}

// Reader implements Target.
func (t Topic) Reader(ctx context.Context, partition int32) (_ Reader, err error) {
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.PartitionMaxBytes = partition, FetchBytes
	r := &kafkaReader{request: kmsg.NewFetchRequest(), reply: kmsg.FetchResponse{Version: fetchVersion}}
	r.request.Version, r.request.MinBytes, r.request.MaxWaitMillis = fetchVersion, 1, int32(fetchWait.Milliseconds())
	r.request.Topics = []kmsg.FetchRequestTopic{{Topic: t.Name, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	r.Conn, err = t.dialLeader(ctx, partition)
	return r, err
}

func (r *kafkaReader) Fetch(next int64) (int64, error) {
	r.request.Topics[0].Partitions[0].FetchOffset = next
	r.frame = new(kmsg.RequestFormatter).AppendRequest(r.frame[:0], &r.request, 1)
	if _, err := r.Write(r.frame); err != nil {
		return next, err
	}
	if err := r.readReply(&r.reply); err != nil {
		return next, err
	} else if len(r.reply.Topics) == 0 {
		return next, errors.New("a fetch was answered for no topic")
	}
	got := r.reply.Topics[0].Partitions[0]
	if err := kerr.ErrorForCode(got.ErrorCode); err != nil {
		return next, err
	}
	return verify(got.RecordBatches, next)
}
