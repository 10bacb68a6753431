package node

import (
	"cmp"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/broker/internal/batch/batchtest"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

func resized(frame []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(frame)-4)), frame[4:]...)
}

func TestMalformedRequestCostsOnlyItsConnection(t *testing.T) {
	n := start(t, vfs.NewMem(), nil)
	bystander := n.dial()
	topic := bystander.create(1, nil)
	produce := frame(produceOf(topic, batchtest.Encode(values("a"))), 0)
	noTopics := frame(&kmsg.MetadataRequest{Version: 1}, 0)
	for name, bad := range map[string][]byte{
		"HTTP":           []byte("GET / HTTP/1.1\r\n\r\n"),
		"negative size":  {0xff, 0xff, 0xff, 0xff, 0, 0},
		"no header":      {0, 0, 0, 2, 0, 0},
		"huge produce":   {0x7f, 0xff, 0xff, 0xff, 0, 0},
		"huge metadata":  {0x04, 0, 0, 0, 0, 3},
		"unknown key":    {0, 0, 0, 10, 0x7f, 0, 0, 0, 0, 0, 0, 0, 0, 0},
		"long client id": {0, 0, 0, 10, 0, 3, 0, 0, 0, 0, 0, 0, 0x7f, 0},
		"unserved key":   frame(new(kmsg.LeaderAndISRRequest), 0),
		"old produce":    frame(&kmsg.ProduceRequest{Version: 2}, 0),
		"new fetch":      frame(&kmsg.FetchRequest{Version: 19}, 0),
		"cut body":       resized(produce[:len(produce)-10]),
		"huge array":     slices.Concat(noTopics[:len(noTopics)-4], []byte{0x7f, 0xff, 0xff, 0xff}),
	} {
		c := n.dial()
		good := &kmsg.ApiVersionsRequest{}
		_, err := c.conn.Write(append(frame(good, 0), bad...))
		must(t, err)
		wantCode(t, "the request before "+name, receive[*kmsg.ApiVersionsResponse](c, good).ErrorCode, nil)
		c.wantClosed(name)
	}
	if offset := bystander.produce(topic, values("a")); offset != 0 {
		t.Errorf("malformed requests wrote %d records", offset)
	}
}

func TestStalledHugeFramesHoldUpNoOrdinaryRequest(t *testing.T) {
	n := start(t, vfs.NewMem(), nil)
	for range 8 {
		_, err := n.dial().conn.Write(append([]byte{0x06, 0, 0, 0}, make([]byte, 40_000)...))
		must(t, err)
	}
	c := n.dial()
	if offset := c.produce(c.create(1, nil), values(strings.Repeat("x", 500_000))); offset != 0 {
		t.Errorf("got offset %d", offset)
	}
}

func TestApiVersionsNegotiation(t *testing.T) {
	c := start(t, vfs.NewMem(), nil).dial()
	c.send(&kmsg.ApiVersionsRequest{Version: 99})
	refused := receive[*kmsg.ApiVersionsResponse](c, &kmsg.ApiVersionsRequest{})
	wantCode(t, "too new", refused.ErrorCode, kerr.UnsupportedVersion)
	req := &kmsg.ApiVersionsRequest{Version: min(refused.ApiKeys[0].MaxVersion, 4), ClientSoftwareName: "a b", ClientSoftwareVersion: "1.0"}
	wantCode(t, "space in the name", ask[*kmsg.ApiVersionsResponse](c, req).ErrorCode, kerr.InvalidRequest)
}

// Every advertised version answers a good request, and survives damaged copies of it.
func TestEveryAdvertisedVersion(t *testing.T) {
	var log lastPanic
	n := startLogging(t, vfs.NewMem(), nil, &log)
	c := n.dial()
	topic := c.create(1, nil)
	samples := sampleRequests(topic)
	luck := rand.New(rand.NewPCG(1, 1))
	for _, api := range ask[*kmsg.ApiVersionsResponse](c, &kmsg.ApiVersionsRequest{}).ApiKeys {
		req := samples(api.ApiKey)
		if api.ApiKey == kmsg.Produce.Int16() {
			api.MinVersion = 3
		}
		for version := api.MinVersion; version <= api.MaxVersion; version++ {
			req.SetVersion(version)
			ask[kmsg.Response](c, req)
			for range 12 {
				damaged := frame(req, 0)
				damaged[12+luck.IntN(len(damaged)-12)] = []byte{0, 1, 0x7f, 0x80, 0xff}[luck.IntN(5)]
				sendAndHangUp(t, n.addr, damaged)
			}
		}
	}
	must(t, n.Close())
	if line := log.Load(); line != nil {
		t.Error(*line)
	}
}

// sampleRequests returns a request for each key, which for most is empty.
func sampleRequests(topic string) func(key int16) kmsg.Request {
	samples := map[int16]kmsg.Request{}
	for _, req := range []kmsg.Request{
		produceOf(topic, batchtest.Encode(values("a"))), fetchOf(topic, 0),
		&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}},
		&kmsg.ListOffsetsRequest{Topics: []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: make([]kmsg.ListOffsetsRequestTopicPartition, 1)}}},
		&kmsg.DeleteRecordsRequest{Topics: []kmsg.DeleteRecordsRequestTopic{{Topic: topic, Partitions: make([]kmsg.DeleteRecordsRequestTopicPartition, 1)}}},
		&kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topicOf("other", 1, configs{"flush.ms": "0"})}},
		&kmsg.DeleteTopicsRequest{TopicNames: []string{"other"}, Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: new("other")}}},
		&kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic}}},
		&kmsg.JoinGroupRequest{Group: "g", SessionTimeoutMillis: 6000, ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range"}}},
		&kmsg.OffsetCommitRequest{Group: "g", Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{{Topic: topic, Partitions: make([]kmsg.OffsetCommitRequestTopicPartition, 1)}}},
		&kmsg.InitProducerIDRequest{TransactionalID: new("x"), TransactionTimeoutMillis: 1000, ProducerID: -1, ProducerEpoch: -1},
	} {
		samples[req.Key()] = req
	}
	return func(key int16) kmsg.Request { return cmp.Or(samples[key], kmsg.RequestForKey(key)) }
}

func sendAndHangUp(t *testing.T, addr string, request []byte) {
	t.Helper()
	c := running{t: t, addr: addr}.dial()
	_, err := c.conn.Write(request)
	must(t, err)
	_ = c.conn.(*net.TCPConn).CloseWrite() // fails if the node has hung up first
	if _, err := io.Copy(io.Discard, c.conn); os.IsTimeout(err) {
		t.Fatalf("the node hangs on %x", request)
	}
	_ = c.conn.(*net.TCPConn).SetLinger(0) // A fuzzer would run out of ports.
	must(t, c.conn.Close())
}
