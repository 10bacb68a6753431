package sim

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
)

const (
	clientHost = "client"
	acksAll    = -1
	// requestMillis is the timeout that requests carry. A reply may take twice that.
	requestMillis = 1000
)

// client speaks to one node. It connects when it has to.
type client struct {
	cluster *cluster
	id      int32
	conn    net.Conn
}

func (c *cluster) client(id int32) *client { return &client{cluster: c, id: id} }

func (c *client) close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}

func (c *client) send(req kmsg.Request) (err error) {
	if c.conn == nil {
		ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
		defer cancel()
		if c.conn, err = c.cluster.network.Host(clientHost).Dial(ctx, fmt.Sprint(hostName(c.id), ":", clientPort)); err != nil {
			return err
		}
	}
	_ = c.conn.SetDeadline(time.Now().Add(2 * requestMillis * time.Millisecond))
	if _, err = c.conn.Write(new(kmsg.RequestFormatter).AppendRequest(nil, req, 0)); err != nil {
		c.close()
	}
	return err
}

func receive[R kmsg.Response](c *client, req kmsg.Request) (resp R, err error) {
	var head [8]byte
	if _, err = io.ReadFull(c.conn, head[:]); err == nil {
		body := make([]byte, binary.BigEndian.Uint32(head[:])-4)
		if _, err = io.ReadFull(c.conn, body); err == nil {
			if resp = req.ResponseKind().(R); resp.IsFlexible() {
				body = body[1:] // the header's tagged fields, of which there are none
			}
			if err = resp.ReadFrom(body); err != nil {
				c.cluster.t.Errorf("node %d sent a malformed %T: %v", c.id, resp, err)
			}
		}
	}
	if err != nil {
		c.close()
	}
	return resp, err
}

func call[R kmsg.Response](c *client, req kmsg.Request) (resp R, err error) {
	if err := c.send(req); err != nil {
		return resp, err
	}
	return receive[R](c, req)
}

func (c *client) createTopic(asked kmsg.CreateTopicsRequestTopic) error {
	resp, err := call[*kmsg.CreateTopicsResponse](c, &kmsg.CreateTopicsRequest{
		Version: 4, TimeoutMillis: requestMillis, Topics: []kmsg.CreateTopicsRequestTopic{asked},
	})
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(resp.Topics[0].ErrorCode)
}

func (c *client) deleteTopic(name string) error {
	resp, err := call[*kmsg.DeleteTopicsResponse](c, &kmsg.DeleteTopicsRequest{Version: 3, TimeoutMillis: requestMillis, TopicNames: []string{name}})
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(resp.Topics[0].ErrorCode)
}

func (c *client) setConfig(name, key, value string) error {
	resp, err := call[*kmsg.IncrementalAlterConfigsResponse](c, &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: key, Value: &value}},
	}}})
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(resp.Resources[0].ErrorCode)
}

func (c *client) deleteRecords(partition int32, below int64) error {
	resp, err := call[*kmsg.DeleteRecordsResponse](c, &kmsg.DeleteRecordsRequest{
		Version: 1, TimeoutMillis: requestMillis,
		Topics: []kmsg.DeleteRecordsRequestTopic{{Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: partition, Offset: below}}}},
	})
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
}

func (c *client) producerID() (int64, error) {
	resp, err := call[*kmsg.InitProducerIDResponse](c, &kmsg.InitProducerIDRequest{Version: 1})
	if err != nil {
		return 0, err
	}
	return resp.ProducerID, kerr.ErrorForCode(resp.ErrorCode)
}

// leader returns whom the node takes to lead a partition.
func (c *client) leader(partition int32) (id, epoch int32, err error) {
	resp, err := call[*kmsg.MetadataResponse](c, &kmsg.MetadataRequest{Version: 8, Topics: []kmsg.MetadataRequestTopic{{Topic: new(topic)}}})
	if err == nil {
		err = kerr.ErrorForCode(resp.Topics[0].ErrorCode)
	}
	if err != nil {
		return 0, 0, err
	}
	p := resp.Topics[0].Partitions[partition]
	return p.Leader, p.LeaderEpoch, kerr.ErrorForCode(p.ErrorCode)
}

func batchOf(values ...string) kmsg.RecordBatch {
	return batchtest.Values(time.Now().UnixMilli(), values...)
}

func produceRequest(name string, partition int32, acks int16, b kmsg.RecordBatch) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: 8, Acks: acks, TimeoutMillis: requestMillis, Topics: []kmsg.ProduceRequestTopic{{
		Topic: name, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: batchtest.Encode(b)}},
	}}}
}

// produced waits for the reply to the oldest Produce that has none yet.
func (c *client) produced() (offset int64, err error) {
	resp, err := receive[*kmsg.ProduceResponse](c, &kmsg.ProduceRequest{Version: 8})
	if err != nil {
		return 0, err
	}
	p := resp.Topics[0].Partitions[0]
	return p.BaseOffset, kerr.ErrorForCode(p.ErrorCode)
}

func (c *client) produce(name string, partition int32, acks int16, b kmsg.RecordBatch) (offset int64, err error) {
	if err := c.send(produceRequest(name, partition, acks, b)); err != nil {
		return 0, err
	}
	return c.produced()
}

// fetch reads each partition from its offset, whether the node leads or follows.
func (c *client) fetch(offsets map[int32]int64) ([]kmsg.FetchResponseTopicPartition, error) {
	wanted := kmsg.FetchRequestTopic{Topic: topic}
	for partition, offset := range offsets {
		wanted.Partitions = append(wanted.Partitions, kmsg.FetchRequestTopicPartition{
			Partition: partition, FetchOffset: offset, CurrentLeaderEpoch: -1, PartitionMaxBytes: 1 << 20,
		})
	}
	resp, err := call[*kmsg.FetchResponse](c, &kmsg.FetchRequest{
		Version: 11, ReplicaID: -1, MaxWaitMillis: requestMillis, MinBytes: 1, MaxBytes: 1 << 20, SessionEpoch: -1, Topics: []kmsg.FetchRequestTopic{wanted},
	})
	if err != nil {
		return nil, err
	}
	return resp.Topics[0].Partitions, nil
}

// ends asks for the end offsets of the first so many partitions.
func (c *client) ends(partitions int) ([]kmsg.ListOffsetsResponseTopicPartition, error) {
	wanted := kmsg.ListOffsetsRequestTopic{Topic: topic}
	for i := range int32(partitions) {
		wanted.Partitions = append(wanted.Partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: i, CurrentLeaderEpoch: -1, Timestamp: -1})
	}
	resp, err := call[*kmsg.ListOffsetsResponse](c, &kmsg.ListOffsetsRequest{Version: 5, ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{wanted}})
	if err != nil {
		return nil, err
	}
	return resp.Topics[0].Partitions, nil
}

type record struct {
	offset int64
	value  string
}

// recordsIn leaves out those below from, which a batch may begin with.
func recordsIn(batches []byte, from int64) (records []record) {
	for _, b := range batchtest.Decode(batches) {
		for rest := b.Records; len(rest) > 0; {
			length, n := binary.Varint(rest)
			var r kmsg.Record
			if err := r.ReadFrom(rest[:n+int(length)]); err != nil {
				panic(err)
			}
			if offset := b.FirstOffset + int64(r.OffsetDelta); offset >= from {
				records = append(records, record{offset, string(r.Value)})
			}
			rest = rest[n+int(length):]
		}
	}
	return records
}
