package records

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

var produceCases = check.InArea("produce",
	check.Case{
		Name: "offsets start at 0 and count records, not batches",
		Why:  "A producer works out each record's offset from its batch's base offset.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			wantAppendedAt(c, p, kit.Values("a", "b", "c"), 0)
			wantAppendedAt(c, p, kit.Values("d"), 3)
			wantAppendedAt(c, p, kit.Values("e", "f"), 4)
			p.WantValues("a", "b", "c", "d", "e", "f")
			for i, record := range kit.RecordsOf(p.Read(0)) {
				check.Equal(c, "a record's offset", record.Offset, int64(i))
			}
		},
	},
	check.Case{
		Name: "one request appends to several partitions, each with its own offsets",
		Why:  "A producer sends all that it has for one broker in one request.",
		Run: func(c *check.C) {
			first, second := neighbours(c)
			first.Append(kit.Values("a"))
			one, other := produceBoth(c, first, kit.Values("b").Bytes(), second, kit.Values("x").Bytes())
			c.OK(one.ErrorCode)
			c.OK(other.ErrorCode)
			check.EqualList(c, "the base offsets", []int64{one.BaseOffset, other.BaseOffset}, []int64{1, 0})
			first.WantValues("a", "b")
			second.WantValues("x")
		},
	},
	check.Case{
		Name: "a refused batch does not stop another partition's in the same request",
		Why:  "A producer retries or fails each partition's batch by that partition's own error.",
		Run: func(c *check.C) {
			first, second := neighbours(c)
			one, other := produceBoth(c, first, withWrongCRC(kit.Values("a")), second, kit.Values("x").Bytes())
			c.Code(one.ErrorCode, kerr.CorruptMessage)
			c.OK(other.ErrorCode)
			first.WantValues()
			second.WantValues("x")
		},
	},
	check.Case{
		Name: "pipelined batches are appended in the order they were sent",
		Why:  "Producers keep several requests in flight and still promise order within a partition.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			var pending []*check.Pending[*kmsg.ProduceResponse]
			var sent []string
			for i := range 30 {
				sent = append(sent, strconv.Itoa(i))
				pending = append(pending, check.Send(p.Conn(), p.ProduceRequest(kit.Values(sent[i]).Bytes())))
			}
			for i, request := range pending {
				answer := kit.Produced(c, request.Reply())
				c.OK(answer.ErrorCode)
				check.Equal(c, "the base offset", answer.BaseOffset, int64(i))
			}
			p.WantValues(sent...)
		},
	},
	check.Case{
		Name: "batches from concurrent connections each land whole at the offset they were told",
		Why:  "Producers that share a partition must never be given the same offset or have their batches mixed.",
		Run: func(c *check.C) {
			const writers, rounds = 4, 8
			p := kit.NewPartition(c)
			var conns []*check.Conn
			for range writers {
				conns = append(conns, c.Dial(p.Leader))
			}
			var pending []*check.Pending[*kmsg.ProduceResponse]
			values := func(i int) []string { return []string{fmt.Sprint(i, "a"), fmt.Sprint(i, "b")} }
			for i := range writers * rounds {
				pending = append(pending, check.Send(conns[i%writers], p.ProduceRequest(kit.Values(values(i)...).Bytes())))
			}
			told := make([]string, 2*len(pending))
			for i, request := range pending {
				answer := kit.Produced(c, request.Reply())
				c.OK(answer.ErrorCode)
				check.That(c, "the base offset", answer.BaseOffset, answer.BaseOffset >= 0 && answer.BaseOffset < int64(len(told)), "within what was sent")
				copy(told[answer.BaseOffset:], values(i))
			}
			p.WantValues(told...)
		},
	},
	check.Case{
		Name: "the same batch sent twice without a producer id is stored twice",
		Why:  "Two equal messages are two messages, unless a sequence number says otherwise.",
		Run: func(c *check.C) {
			p, b := kit.NewPartition(c), kit.Values("a")
			wantAppendedAt(c, p, b, 0)
			wantAppendedAt(c, p, b, 1)
			p.WantValues("a", "a")
		},
	},
	check.Case{
		Name: "acks=1 is answered with the batch's offset",
		Why:  "It is the default of sarama and of older Java producers.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a")
			answer := p.Produce(withAcks(p, 1, kit.Values("b").Bytes()))
			c.OK(answer.ErrorCode)
			check.Equal(c, "the base offset", answer.BaseOffset, 1)
			// The high watermark may trail an append that did not wait for it.
			c.Eventually(func() { p.WantValues("a", "b") })
		},
	},
	check.Case{
		Name: "acks=0 appends and gets no reply",
		Why:  "The client expects none, and would take one for the reply to its next request.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			check.Send(p.Conn(), withAcks(p, 0, kit.Values("a").Bytes()))
			wantAppendedAt(c, p, kit.Values("b"), 1)
			p.WantValues("a", "b")
		},
	},
	check.Case{
		Name: "an error under acks=0 closes the connection",
		Why:  "The close is the only sign that makes such a producer refresh its metadata.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			check.Send(p.Conn(), withAcks(absentPartition(p), 0, kit.Values("a").Bytes()))
			p.Conn().WantClosed()
			wantAppendedAt(c, p, kit.Values("b"), 0)
		},
	},
	check.Case{
		Name: "acks other than 0, 1 and all are refused",
		Why:  "A producer that asks for two acknowledgements must not be given some other promise in silence.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			for _, acks := range []int16{2, -2} {
				c.Code(p.Produce(withAcks(p, acks, kit.Values("a").Bytes())).ErrorCode, kerr.InvalidRequiredAcks)
			}
			check.Equal(c, "the end offset", p.End(), 0)
		},
	},
	check.Case{
		Name: "writing to an unknown topic is refused, and does not create it",
		Why:  "A producer with stale metadata must not bring a deleted topic back.",
		Run: func(c *check.C) {
			c.Version(kmsg.Metadata, check.From(4))
			absent := absentTopic(c, kit.NewPartition(c))
			c.Code(absent.Try(kit.Values("a")).ErrorCode, kerr.UnknownTopicOrPartition)
			// By the time a later topic serves, an earlier creation would show too.
			kit.NewPartition(c)
			reply := check.Do(absent.Conn(), kit.MetadataRequest(absent.Topic.Name))
			c.Code(check.One(c, "topics", reply.Topics).ErrorCode, kerr.UnknownTopicOrPartition)
		},
	},
	check.Case{
		Name: "writing to a partition that the topic lacks is refused",
		Why:  "A producer refreshes its metadata on this error, and its records must not land elsewhere.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			absent := absentPartition(p)
			for _, absent.Index = range []int32{1, -1} {
				c.Code(absent.Try(kit.Values("a")).ErrorCode, kerr.UnknownTopicOrPartition)
			}
			check.Equal(c, "the end offset", p.End(), 0)
		},
	},
	check.Case{
		Name: "keys and values come back byte for byte, with null and empty kept apart",
		Why:  "Payloads are binary, and a null value is a deletion where an empty one is not.",
		Run: func(c *check.C) {
			every := make([]byte, 256)
			for i := range every {
				every[i] = byte(i)
			}
			wantStored(c, kit.NewPartition(c), kit.NewBatch(
				kit.Record{Key: every, Value: every}, kit.Record{}, kit.Record{Key: []byte{}, Value: []byte{}},
				kit.Record{Key: []byte("k")}, kit.Record{Key: []byte("k"), Value: []byte{}},
			))
		},
	},
	check.Case{
		Name: "headers keep their order, their repeats and their null values",
		Why:  "Headers are a list and not a map, and tracing libraries read the last one of a name.",
		Run: func(c *check.C) {
			wantStored(c, kit.NewPartition(c), kit.NewBatch(kit.Record{Headers: []kmsg.Header{
				{Key: "z", Value: []byte("1")}, {Key: "a"}, {Key: "z", Value: []byte("2")}, {Key: "", Value: []byte{}}, {Key: "ключ", Value: []byte{0xff}},
			}}))
		},
	},
	check.Case{
		Name: "a batch of ten thousand records is stored whole",
		Why:  "Small messages fill a batch by the thousand, and their offset deltas then take three bytes.",
		Run: func(c *check.C) {
			wantStored(c, kit.NewPartition(c), kit.Values(slices.Repeat([]string{"v"}, 10_000)...))
		},
	},
	check.Case{
		Name: "a record of a million bytes is stored whole",
		Why:  "Producers fill batches up to about this size unless they are told otherwise.",
		Run: func(c *check.C) {
			wantStored(c, kit.NewPartition(c, "max.message.bytes=1048588"), kit.Values(noise(1_000_000)))
		},
	},
	check.Case{
		Name: "the producer's timestamps are kept, even out of order",
		Why:  "Stream processors window by event time, which need not rise with the offset.",
		Run: func(c *check.C) {
			p, base := kit.NewPartition(c), anHourAgo()
			wantStored(c, p, stamped(base, 500, 0, 900, 100))
			wantStored(c, p, stamped(base, -1000))
		},
	},
	check.Case{
		Name: "a record may have no timestamp",
		Why:  "Records that are copied from an old log carry -1, which consumers read as none.",
		Run: func(c *check.C) {
			b := kit.NewBatch(kit.Record{Timestamp: -1, Value: []byte("a")})
			b.Header.MaxTimestamp = -1
			wantStored(c, kit.NewPartition(c), b)
		},
	},
	check.Case{
		Name: "a topic with LogAppendTime stamps records with the time in the reply",
		Why:  "The producer and the consumers must agree on a record's time when the broker chooses it.",
		Run: func(c *check.C) {
			p, base := kit.NewPartition(c, "message.timestamp.type=LogAppendTime"), anHourAgo()
			answer := p.Try(stamped(base, 0, 10))
			c.OK(answer.ErrorCode)
			// The two clocks need not agree closely.
			check.That(c, "the log append time", answer.LogAppendTime, time.Since(time.UnixMilli(answer.LogAppendTime)).Abs() < 30*time.Minute, "about now")
			b := onlyBatch(c, p)
			check.Equal(c, "the batch's timestamp type", b.Header.Attributes&kit.LogAppendTime, kit.LogAppendTime)
			check.Equal(c, "the batch's maximum timestamp", b.Header.MaxTimestamp, answer.LogAppendTime)
		},
	},
	check.Case{
		Name: "a batch's maximum timestamp is worked out when the producer leaves it unset or wrong",
		Why:  "Some releases of sarama leave it unset, and retention and time lookups go by it.",
		Run: func(c *check.C) {
			p, base := kit.NewPartition(c), anHourAgo()
			for _, claimed := range []int64{-1, base + 5000} {
				b := stamped(base, 0, 20, 10)
				b.Header.MaxTimestamp = claimed
				stored := check.One(c, "batches", p.Read(p.Append(b)))
				check.Equal(c, "the batch's maximum timestamp", stored.Header.MaxTimestamp, base+20)
			}
		},
	},
	check.Case{
		Name: "a stored batch bears the leader's epoch, whatever the producer put there",
		Why:  "Consumers remember that epoch, and use it to detect that the log was truncated.",
		Run: func(c *check.C) {
			c.Version(kmsg.Metadata, check.From(7))
			p := kit.NewPartition(c)
			for _, claimed := range []int32{-1, 77} {
				b := kit.Values("a")
				b.Header.PartitionLeaderEpoch = claimed
				check.Equal(c, "the batch's leader epoch", check.One(c, "batches", p.Read(p.Append(b))).Header.PartitionLeaderEpoch, p.Epoch)
			}
		},
	},
)

func withAcks(p *kit.Partition, acks int16, records []byte) *kmsg.ProduceRequest {
	request := p.ProduceRequest(records)
	request.Acks = acks
	return request
}

func produceBoth(c *check.C, first *kit.Partition, forFirst []byte, second *kit.Partition, forSecond []byte) (one, other kmsg.ProduceResponseTopicPartition) {
	request := first.ProduceRequest(forFirst)
	request.Topics[0].Partitions = append(request.Topics[0].Partitions, second.ProduceRequest(forSecond).Topics[0].Partitions...)
	answers := check.One(c, "topics", check.Do(first.Conn(), request).Topics).Partitions
	index := func(a kmsg.ProduceResponseTopicPartition) int32 { return a.Partition }
	return answerFor(c, first, answers, index), answerFor(c, second, answers, index)
}
