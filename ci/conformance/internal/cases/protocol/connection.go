package protocol

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

// pause lets a broker read one piece of a request before the next is sent.
const pause = 20 * time.Millisecond

var connectionCases = check.InArea("connection",
	check.Case{
		Name: "a request that arrives in pieces is answered once it is whole",
		Why:  "TCP may cut a request anywhere, even inside its length.",
		Run: func(c *check.C) {
			conn, request := c.Any(), kit.MetadataRequest()
			raw, id := frame(c, conn, request)
			for _, piece := range [][]byte{raw[:2], raw[2:keyAt], raw[keyAt:clientIDAt], raw[clientIDAt : len(raw)-1]} {
				conn.Write("a piece of a Metadata request", piece)
				conn.WantSilence(pause)
			}
			conn.Write("the last byte of a Metadata request", raw[len(raw)-1:])
			wantBrokers(c, readReply(c, conn, request, id).(*kmsg.MetadataResponse))
		},
	},
	check.Case{
		Name: "a hundred requests in one write are each answered, in order",
		Why:  "Clients pipeline requests, and match each reply to the oldest one outstanding.",
		Run: func(c *check.C) {
			conn, request := c.Any(), kit.MetadataRequest()
			var all []byte
			var ids []int32
			for range 100 {
				raw, id := frame(c, conn, request)
				all, ids = append(all, raw...), append(ids, id)
			}
			conn.Write("a hundred Metadata requests", all)
			for _, id := range ids {
				wantBrokers(c, readReply(c, conn, request, id).(*kmsg.MetadataResponse))
			}
		},
	},
	check.Case{
		Name: "a quick request's reply does not overtake a slow one's",
		Why:  "The Java client drops a connection on which replies come out of order.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			request := p.FetchRequest(0)
			request.MinBytes, request.MaxWaitMillis = 1, 500
			slow, quick := check.Send(p.Conn(), request), check.Send(p.Conn(), kit.MetadataRequest())
			c.OK(kit.Fetched(c, slow.Reply()).ErrorCode)
			wantBrokers(c, quick.Reply())
		},
	},
	check.Case{
		Name: "a pipelined request sees the effect of the one before it",
		Why:  "The protocol promises that one connection's requests take effect in the order they were sent.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			write := check.Send(p.Conn(), p.ProduceRequest(kit.Values("a").Bytes()))
			read := check.Send(p.Conn(), p.FetchRequest(0))
			c.OK(kit.Produced(c, write.Reply()).ErrorCode)
			fetched := kit.Decode(c, kit.Fetched(c, read.Reply()).RecordBatches)
			check.EqualList(c, "the fetched values", kit.ValuesOf(fetched), []string{"a"})
		},
	},
	check.Case{
		Name: "any correlation id is echoed, even a negative or a repeated one",
		Why:  "Clients start their counters where they like, and a long-lived one wraps around.",
		Run: func(c *check.C) {
			for _, id := range []int32{0, math.MaxInt32, math.MinInt32, -1, 7, 7} {
				request := kit.MetadataRequest()
				raw, _ := frame(c, c.Any(), request)
				binary.BigEndian.PutUint32(raw[correlationIDAt:], uint32(id))
				c.Any().Write("Metadata with a chosen correlation id", raw)
				wantBrokers(c, readReply(c, c.Any(), request, id).(*kmsg.MetadataResponse))
			}
		},
	},
	check.Case{
		Name: "the client id may be null or empty",
		Why:  "The client id is optional, and some clients send none unless one is configured.",
		Run: func(c *check.C) {
			withLength := func(length ...byte) func([]byte) []byte {
				return func(raw []byte) []byte { return slices.Concat(raw[:clientIDAt], length, raw[afterClientID:]) }
			}
			wantEditedAnswered(c, "a null client id", withLength(0xff, 0xff))
			wantEditedAnswered(c, "an empty client id", withLength(0, 0))
		},
	},
	check.Case{
		Name: "a connection need not begin with ApiVersions, and may mix versions",
		Why:  "Older releases of sarama take their versions from configuration, and never negotiate.",
		Run: func(c *check.C) {
			conn, advertised := c.Dial(c.Live()[0]), c.Advertised(kmsg.Metadata)
			for _, version := range []int16{advertised.Max, max(advertised.Min, 1), advertised.Max} {
				wantBrokers(c, check.Do(conn, kit.MetadataRequest(), check.At(version)))
			}
		},
	},
	check.Case{
		Name: "fifty connections from one client are served side by side",
		Why:  "Each producer and consumer in a process opens connections of its own, under the same client id.",
		Run: func(c *check.C) {
			var pending []*check.Pending[*kmsg.MetadataResponse]
			for range 50 {
				pending = append(pending, check.Send(c.Dial(c.Live()[0]), kit.MetadataRequest()))
			}
			for _, request := range slices.Backward(pending) {
				wantBrokers(c, request.Reply())
			}
		},
	},
	check.Case{
		Name: "too new an ApiVersions is answered in version 0 with the range to retry in",
		Why:  "Every client that is newer than the broker opens this way, and retries on the same connection.",
		Run: func(c *check.C) {
			conn, request := c.Any(), apiVersionsRequest()
			request.Version = 3
			raw, id := conn.Frame(request)
			binary.BigEndian.PutUint16(raw[versionAt:], 999)
			conn.Write("ApiVersions v999", raw)
			reply := readReply(c, conn, &kmsg.ApiVersionsRequest{Version: 0}, id).(*kmsg.ApiVersionsResponse)
			c.Code(reply.ErrorCode, kerr.UnsupportedVersion)
			offered, listed := rangesOf(c, reply)[kmsg.ApiVersions]
			check.That(c, "the listed requests", reply.ApiKeys, listed, "ApiVersions among them")
			retry := check.Do(conn, apiVersionsRequest(), offered)
			c.OK(retry.ErrorCode)
			check.Equal(c, "the range of ApiVersions on retrying", rangesOf(c, retry)[kmsg.ApiVersions], offered)
			wantServing(c, conn)
		},
	},
	check.Case{
		Name: "the reply to a flexible ApiVersions has no tags in its header",
		Why:  "A client must find the error code in the same place before it knows which versions the broker has.",
		Run: func(c *check.C) {
			request := apiVersionsRequest()
			raw, id := frame(c, c.Any(), request, check.From(3))
			c.Any().Write("a flexible ApiVersions", raw)
			reply := readReply(c, c.Any(), request, id).(*kmsg.ApiVersionsResponse)
			c.OK(reply.ErrorCode)
			_, listed := rangesOf(c, reply)[kmsg.Metadata]
			check.That(c, "the listed requests", reply.ApiKeys, listed, "Metadata among them")
			wantServing(c, c.Any())
		},
	},
	check.Case{
		Name: "a client software name with a space in it is an invalid request",
		Why:  "A client that is developed against a lenient broker would be unable to connect to Kafka.",
		Run: func(c *check.C) {
			request := apiVersionsRequest()
			request.ClientSoftwareName = "two words"
			c.Code(check.Do(c.Any(), request, check.From(3)).ErrorCode, kerr.InvalidRequest)
		},
	},
	check.Case{
		Name: "unknown tagged fields in a request's header are skipped",
		Why:  "Tagged fields let a newer client add to the header without a new version.",
		Run: func(c *check.C) {
			wantEditedAnswered(c, "two tags in its header", func(raw []byte) []byte {
				tags := []byte{2, 90, 3, 'a', 'b', 'c', 91, 0}
				return slices.Concat(raw[:afterClientID], tags, raw[afterClientID+1:])
			}, check.From(firstFlexibleMetadata))
		},
	},
	check.Case{
		Name: "unknown tagged fields are skipped at every depth of a request's body",
		Why:  "A newer client may add a tagged field to any structure of a version that the broker already serves.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			request := p.ProduceRequest(kit.Values("a").Bytes())
			// The tag and its size each take two bytes.
			const tag, size = 1000, 300
			request.UnknownTags.Set(tag, make([]byte, size))
			request.Topics[0].UnknownTags.Set(tag, make([]byte, size))
			request.Topics[0].Partitions[0].UnknownTags.Set(tag, make([]byte, size))
			c.OK(p.Produce(request, check.From(9)).ErrorCode)
			p.WantValues("a")
		},
	},
	check.Case{
		Name: "bytes after the end of a request's body are ignored",
		Why:  "When it asks for all topics, as kcat -L does, librdkafka sends surplus bytes.",
		Run: func(c *check.C) {
			wantEditedAnswered(c, "three surplus bytes", func(raw []byte) []byte { return append(raw, 0, 0, 0) })
			wantServing(c, c.Any())
		},
	},
	check.Case{
		Name:      "a version that is not advertised costs only its connection",
		Why:       "No reply exists that the client could read, so it learns of its mistake by the close and not by a timeout.",
		Malformed: true,
		Run: func(c *check.C) {
			wantOnlySenderDropped(c, "Metadata v999", func(raw []byte) []byte {
				binary.BigEndian.PutUint16(raw[versionAt:], 999)
				return raw
			})
		},
	},
	check.Case{
		Name:      "an unknown request key costs only its connection",
		Why:       "A client that tries a request of some other broker's must neither hang nor disturb the rest.",
		Malformed: true,
		Run: func(c *check.C) {
			wantOnlySenderDropped(c, "a request with key 31999", func(raw []byte) []byte {
				binary.BigEndian.PutUint16(raw[keyAt:], 31999)
				return raw
			})
		},
	},
	check.Case{
		Name:      "a frame length that is negative or absurd costs only its connection",
		Why:       "An HTTP health check on the wrong port reads as a frame of over a gigabyte, which no broker should wait for.",
		Malformed: true,
		Run: func(c *check.C) {
			wantOnlySenderDropped(c, "a frame length of -1", func(raw []byte) []byte {
				binary.BigEndian.PutUint32(raw, math.MaxUint32)
				return raw
			})
			wantOnlySenderDropped(c, "an HTTP request", func([]byte) []byte { return []byte("GET / HTTP/1.1\r\n\r\n") })
		},
	},
	check.Case{
		Name:      "a frame that ends before its request does costs only its connection",
		Why:       "One client's encoding bug must not take the broker from the others.",
		Malformed: true,
		Run: func(c *check.C) {
			wantOnlySenderDropped(c, "a frame that ends inside the header", func(raw []byte) []byte { return resized(raw[:correlationIDAt]) })
			wantOnlySenderDropped(c, "Metadata with no body", func(raw []byte) []byte { return resized(raw[:afterClientID]) })
		},
	},
	check.Case{
		Name:      "a list that claims more elements than its frame holds costs only its connection",
		Why:       "A broker that believes the count reads past the request, or allocates for elements that never come.",
		Malformed: true,
		Run: func(c *check.C) {
			wantOnlySenderDropped(c, "Metadata that claims a million topics", func(raw []byte) []byte {
				binary.BigEndian.PutUint32(raw[afterClientID:], 1_000_000)
				return raw
			}, check.UpTo(firstFlexibleMetadata-1))
		},
	},
	check.Case{
		Name: "a request that is never finished holds up nobody and has no effect",
		Why:  "A producer can stall or die in the middle of a write, and the others must go on.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			stalled := c.Dial(p.Leader)
			raw, _ := frame(c, stalled, p.ProduceRequest(kit.Values("unfinished").Bytes()))
			stalled.Write("Produce without its last byte", raw[:len(raw)-1])
			stalled.WantSilence(pause)
			p.Append(kit.Values("a"))
			stalled.Close()
			p.Append(kit.Values("b"))
			p.WantValues("a", "b")
		},
	},
)
