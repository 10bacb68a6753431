package wire

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// recordFile returns a file of random bytes on the real disk, and those bytes.
func recordFile(t testing.TB) (*vfs.Handle, []byte) {
	content := make([]byte, 6<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	disk, err := vfs.OpenDisk(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	file, err := vfs.NewPool(disk, 1).Create("records")
	if err == nil {
		err = file.Write(content, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(file.Close)
	return file, content
}

// link is a loopback connection with a Writer at one end.
type link struct {
	writer   *Writer
	peer     net.Conn
	counters SpanCounters
}

func newLink(t testing.TB, sendfile bool) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	l := new(link)
	if l.peer, err = net.Dial("tcp", listener.Addr().String()); err != nil {
		t.Fatal(err)
	}
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = conn.Close(), l.peer.Close() })
	l.writer = NewWriter(conn, sendfile, &l.counters)
	return l
}

func (l *link) carry(r *Response) ([]byte, error) {
	got, sent := make([]byte, r.Len()), make(chan error, 1)
	go func() { sent <- l.writer.Send(r) }()
	_, err := io.ReadFull(l.peer, got)
	return got, errors.Join(err, <-sent)
}

func framed(req Request, msg kmsg.Response) []byte {
	var r Response
	r.Message(req, msg)
	return r.bytes
}

// eachPartition draws topics, no two neighbours alike, with their partitions.
func eachPartition(t *rapid.T, version int16, topic func(TopicPartition), partition func(TopicPartition)) {
	for _, name := range slices.Compact(rapid.SliceOfN(rapid.StringN(0, 150, -1), 0, 3).Draw(t, "topics")) {
		tp := TopicPartition{Topic: name}
		if version >= FirstTopicIDVersion {
			sum := sha256.Sum256([]byte(name))
			tp = TopicPartition{TopicID: [16]byte(sum[:])}
		}
		topic(tp)
		for _, number := range rapid.SliceOfN(rapid.Int32(), 1, 3).Draw(t, "partitions") {
			tp.Partition = number
			partition(tp)
		}
	}
}

func last[E any](s []E) *E { return &s[len(s)-1] }

func fetchResponseProperty(t testing.TB) (property func(*rapid.T), sendfile, portable *link) {
	file, content := recordFile(t)
	sendfile, portable = newLink(t, true), newLink(t, false)
	return func(t *rapid.T) {
		want := &kmsg.FetchResponse{Version: rapid.Int16Range(4, 18).Draw(t, "version"), SessionID: rapid.Int32().Draw(t, "session"), ErrorCode: rapid.Int16().Draw(t, "code")}
		req := Request{Key: 1, Version: want.Version, Flexible: want.IsFlexible(), CorrelationID: rapid.Int32().Draw(t, "id")}
		readCommitted := rapid.Bool().Draw(t, "readCommitted")
		var results [2][]FetchResult
		eachPartition(t, want.Version, func(tp TopicPartition) {
			want.Topics = append(want.Topics, kmsg.FetchResponseTopic{Topic: tp.Topic, TopicID: tp.TopicID})
		}, func(tp TopicPartition) {
			p := kmsg.NewFetchResponseTopicPartition()
			p.Partition, p.ErrorCode = tp.Partition, rapid.Int16().Draw(t, "code")
			p.HighWatermark, p.LastStableOffset, p.LogStartOffset = rapid.Int64().Draw(t, "high"), rapid.Int64().Draw(t, "stable"), rapid.Int64().Draw(t, "start")
			from, length := rapid.Int64Range(0, 5000).Draw(t, "from"), rapid.Int64Range(0, 2*stageBytes).Draw(t, "length")
			p.RecordBatches = content[from : from+length]
			var aborted []AbortedTransaction
			if readCommitted {
				p.AbortedTransactions = []kmsg.FetchResponseTopicPartitionAbortedTransaction{}
				aborted = rapid.SliceOfN(rapid.Make[AbortedTransaction](), 0, 200).Draw(t, "aborted")
			}
			for _, a := range aborted {
				p.AbortedTransactions = append(p.AbortedTransactions, kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: a.ProducerID, FirstOffset: a.FirstOffset})
			}
			last(want.Topics).Partitions = append(last(want.Topics).Partitions, p)
			for path := range results {
				results[path] = append(results[path], FetchResult{tp, p.ErrorCode, p.HighWatermark, p.LastStableOffset, p.LogStartOffset, vfs.Span{}, aborted, nil, nil})
				if length > 0 {
					last(results[path]).Records = file.Span(from, length)
				}
			}
		})
		for path, l := range []*link{sendfile, portable} {
			var r Response
			r.Fetch(req, FetchReply{want.ErrorCode, want.SessionID, readCommitted, results[path]})
			if got, err := l.carry(&r); err != nil || !bytes.Equal(got, framed(req, want)) {
				t.Fatalf("path %d differs from kmsg: %v", path, err)
			}
		}
	}, sendfile, portable
}

func TestFetchResponseMatchesKmsgOnBothPaths(t *testing.T) {
	property, sendfile, portable := fetchResponseProperty(t)
	rapid.Check(t, property)
	if used := sendfile.counters.Sendfile.Load() > 0; used != vfs.HasSendfile || portable.counters.Sendfile.Load() > 0 {
		t.Errorf("sendfile sent %d bytes on its path and %d on the portable one", sendfile.counters.Sendfile.Load(), portable.counters.Sendfile.Load())
	}
}

func FuzzFetchResponse(f *testing.F) {
	property, _, _ := fetchResponseProperty(f)
	f.Fuzz(rapid.MakeFuzz(property))
}

func TestSpansLargerThanTheSocketBufferInPipelinedFrames(t *testing.T) {
	file, content := recordFile(t)
	for _, sendfile := range []bool{true, false} {
		var r Response
		for range 2 {
			r.Fetch(Request{Version: 4}, FetchReply{Results: []FetchResult{{Records: file.Span(0, int64(len(content)))}}})
		}
		want := framed(Request{Key: 1}, &kmsg.FetchResponse{Version: 4, Topics: []kmsg.FetchResponseTopic{
			{Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: content}}},
		}})
		if got, err := newLink(t, sendfile).carry(&r); err != nil || !bytes.Equal(got, bytes.Repeat(want, 2)) {
			t.Errorf("sendfile %v: wrong bytes, %v", sendfile, err)
		}
	}
}

func TestProduceResponseMatchesKmsg(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := &kmsg.ProduceResponse{Version: rapid.Int16Range(3, 13).Draw(t, "version")}
		var results []ProduceResult
		eachPartition(t, want.Version, func(tp TopicPartition) {
			want.Topics = append(want.Topics, kmsg.ProduceResponseTopic{Topic: tp.Topic, TopicID: tp.TopicID})
		}, func(tp TopicPartition) {
			p := kmsg.NewProduceResponseTopicPartition()
			p.Partition, p.ErrorCode, p.ErrorMessage = tp.Partition, rapid.Int16().Draw(t, "code"), rapid.Ptr(rapid.String(), true).Draw(t, "message")
			p.BaseOffset, p.LogAppendTime, p.LogStartOffset = rapid.Int64().Draw(t, "base"), rapid.Int64().Draw(t, "time"), rapid.Int64().Draw(t, "start")
			blamed := rapid.SliceOfN(rapid.Make[refusal.Record](), 0, 3).Draw(t, "blamed")
			for _, record := range blamed {
				p.ErrorRecords = append(p.ErrorRecords, kmsg.ProduceResponseTopicPartitionErrorRecord{RelativeOffset: record.Index, ErrorMessage: &record.Reason})
			}
			last(want.Topics).Partitions = append(last(want.Topics).Partitions, p)
			results = append(results, ProduceResult{tp, p.ErrorCode, p.ErrorMessage, blamed, p.BaseOffset, p.LogAppendTime, p.LogStartOffset, nil})
		})
		req := Request{Version: want.Version, Flexible: want.IsFlexible()}
		var r Response
		if r.Produce(req, results); !bytes.Equal(r.bytes, framed(req, want)) {
			t.Fatalf("got %x, want %x", r.bytes, framed(req, want))
		}
	})
}

func parsed(t *rapid.T, msg kmsg.Request, firstFlexible int16) Request {
	frame := kmsg.NewRequestFormatter(kmsg.FormatterClientID("test")).AppendRequest(nil, msg, 7)
	req, err := ParseRequest(frame[sizeBytes:], firstFlexible)
	if err != nil || req.Key != msg.Key() || req.Version != msg.GetVersion() || req.CorrelationID != 7 || string(req.ClientID) != "test" {
		t.Fatalf("header %+v, %v", req, err)
	}
	return req
}

func TestProduceRequestMatchesKmsg(t *testing.T) {
	var got ProduceRequest // reused, as a connection does
	rapid.Check(t, func(t *rapid.T) {
		sent := &kmsg.ProduceRequest{
			Version: rapid.Int16Range(3, 13).Draw(t, "version"), TransactionID: rapid.Ptr(rapid.String(), true).Draw(t, "transaction"),
			Acks: rapid.Int16().Draw(t, "acks"), TimeoutMillis: rapid.Int32().Draw(t, "timeout"),
		}
		var want []ProducePartition
		eachPartition(t, sent.Version, func(tp TopicPartition) {
			sent.Topics = append(sent.Topics, kmsg.ProduceRequestTopic{Topic: tp.Topic, TopicID: tp.TopicID})
			last(sent.Topics).UnknownTags.Set(9, []byte("tag"))
		}, func(tp TopicPartition) {
			records := rapid.SliceOfN(rapid.Byte(), 1, 200).Draw(t, "records")
			last(sent.Topics).Partitions = append(last(sent.Topics).Partitions, kmsg.ProduceRequestTopicPartition{Partition: tp.Partition, Records: records})
			want = append(want, ProducePartition{tp, records})
		})
		req := parsed(t, sent, 9)
		err := got.Decode(req)
		if err != nil || got.Acks != sent.Acks || got.TimeoutMillis != sent.TimeoutMillis || !reflect.DeepEqual(append([]ProducePartition(nil), got.Partitions...), want) {
			t.Fatalf("got %+v, %v", got, err)
		}
		req.Body = req.Body[:rapid.IntRange(0, len(req.Body)-2).Draw(t, "cut")]
		if err := new(ProduceRequest).Decode(req); !errors.Is(err, ErrMalformed) {
			t.Fatalf("a cut request gave %v", err)
		}
	})
}

func TestFetchRequestMatchesKmsg(t *testing.T) {
	var got FetchRequest
	rapid.Check(t, func(t *rapid.T) {
		sent := kmsg.NewPtrFetchRequest()
		sent.Version, sent.IsolationLevel = rapid.Int16Range(4, 18).Draw(t, "version"), rapid.Int8Range(0, 1).Draw(t, "isolation")
		sent.MaxWaitMillis, sent.MinBytes, sent.MaxBytes = rapid.Int32().Draw(t, "wait"), rapid.Int32().Draw(t, "min"), rapid.Int32().Draw(t, "max")
		var forgotten []TopicPartition
		if sent.Version >= 7 {
			sent.SessionID, sent.SessionEpoch = rapid.Int32().Draw(t, "session"), rapid.Int32().Draw(t, "epoch")
			eachPartition(t, sent.Version, func(tp TopicPartition) {
				sent.ForgottenTopics = append(sent.ForgottenTopics, kmsg.FetchRequestForgottenTopic{Topic: tp.Topic, TopicID: tp.TopicID})
			}, func(tp TopicPartition) {
				last(sent.ForgottenTopics).Partitions = append(last(sent.ForgottenTopics).Partitions, tp.Partition)
				forgotten = append(forgotten, tp)
			})
		}
		var want []FetchPartition
		eachPartition(t, sent.Version, func(tp TopicPartition) {
			sent.Topics = append(sent.Topics, kmsg.FetchRequestTopic{Topic: tp.Topic, TopicID: tp.TopicID})
		}, func(tp TopicPartition) {
			p := kmsg.NewFetchRequestTopicPartition()
			p.Partition, p.FetchOffset, p.PartitionMaxBytes = tp.Partition, rapid.Int64().Draw(t, "offset"), rapid.Int32().Draw(t, "max")
			if sent.Version >= 9 {
				p.CurrentLeaderEpoch = rapid.Int32().Draw(t, "epoch")
			}
			last(sent.Topics).Partitions = append(last(sent.Topics).Partitions, p)
			want = append(want, FetchPartition{tp, p.CurrentLeaderEpoch, p.LastFetchedEpoch, p.PartitionMaxBytes, p.FetchOffset})
		})
		err := got.Decode(parsed(t, sent, 12))
		header := FetchRequest{sent.MaxWaitMillis, sent.MinBytes, sent.MaxBytes, sent.IsolationLevel == 1, sent.SessionID, sent.SessionEpoch, got.Partitions, got.Forgotten}
		if err != nil || !reflect.DeepEqual(got, header) || !slices.Equal(got.Partitions, want) || !slices.Equal(got.Forgotten, forgotten) {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func TestTooManyPartitionsAreRefused(t *testing.T) {
	sent := kmsg.ProduceRequest{Version: 3, Topics: []kmsg.ProduceRequestTopic{
		{Partitions: make([]kmsg.ProduceRequestTopicPartition, MaxPartitionsPerRequest+1)},
	}}
	if err := new(ProduceRequest).Decode(Request{Version: 3, Body: sent.AppendTo(nil)}); !errors.Is(err, ErrMalformed) {
		t.Errorf("got %v", err)
	}
}

func TestTaggedFieldsMatchKmsg(t *testing.T) {
	tp, leader := TopicPartition{Topic: "t", Partition: 3}, &LeaderHint{ID: 2, Epoch: 7, Host: strings.Repeat("h", 200), Port: 9092}
	hinted := kmsg.ProduceResponseTopicPartition{Partition: 3, CurrentLeader: kmsg.ProduceResponseTopicPartitionCurrentLeader{LeaderID: 2, LeaderEpoch: 7}}
	diverged := kmsg.NewFetchResponseTopicPartition()
	diverged.Partition, diverged.LastStableOffset, diverged.LogStartOffset, diverged.RecordBatches = 3, 0, 0, []byte{}
	diverged.DivergingEpoch.Epoch, diverged.DivergingEpoch.EndOffset = 4, 99
	for version := int16(9); version <= 12; version++ {
		produce := &kmsg.ProduceResponse{
			Version: version,
			Topics:  []kmsg.ProduceResponseTopic{{Topic: "t", Partitions: []kmsg.ProduceResponseTopicPartition{hinted, hinted}}},
			Brokers: []kmsg.ProduceResponseBroker{{NodeID: 2, Host: leader.Host, Port: 9092}},
		}
		if version < firstLeaderHintVersion {
			produce.Brokers, produce.Topics[0].Partitions = nil, slices.Repeat([]kmsg.ProduceResponseTopicPartition{{
				Partition: 3, CurrentLeader: kmsg.NewProduceResponseTopicPartitionCurrentLeader(),
			}}, 2)
		}
		var r Response
		req := Request{Version: version, Flexible: true}
		if r.Produce(req, slices.Repeat([]ProduceResult{{TopicPartition: tp, Leader: leader}}, 2)); !bytes.Equal(r.bytes, framed(req, produce)) {
			t.Errorf("Produce %d: got %x, want %x", version, r.bytes, framed(req, produce))
		}

		fetch := &kmsg.FetchResponse{Version: version, Topics: []kmsg.FetchResponseTopic{{Topic: "t", Partitions: []kmsg.FetchResponseTopicPartition{diverged}}}}
		r.Reset()
		req.Flexible = fetch.IsFlexible()
		if r.Fetch(req, FetchReply{Results: []FetchResult{{TopicPartition: tp, Diverged: &EpochEnd{4, 99}}}}); !bytes.Equal(r.bytes, framed(req, fetch)) {
			t.Errorf("Fetch %d: got %x, want %x", version, r.bytes, framed(req, fetch))
		}
	}

	moved := diverged
	moved.DivergingEpoch.Default()
	moved.CurrentLeader.LeaderID, moved.CurrentLeader.LeaderEpoch = 2, 7
	fetch := &kmsg.FetchResponse{
		Version: FirstFetchHintVersion, Topics: []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{moved}}},
		Brokers: []kmsg.FetchResponseBroker{{NodeID: 2, Host: leader.Host, Port: 9092}},
	}
	var r Response
	req := Request{Key: 1, Version: fetch.Version, Flexible: true}
	if r.Fetch(req, FetchReply{Results: []FetchResult{{TopicPartition: tp, Leader: leader}}}); !bytes.Equal(r.bytes, framed(req, fetch)) {
		t.Errorf("Fetch with a leader: got %x, want %x", r.bytes, framed(req, fetch))
	}
}
