package records

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

const (
	// shortWait is a wait that a case sits through.
	shortWait = 400 * time.Millisecond
	// endlessWait outlasts the case, so a broker that sits through it fails.
	endlessWait = 2 * time.Minute
	// timerSlack allows for a broker's timer that rounds down.
	timerSlack = 50 * time.Millisecond
)

var fetchCases = check.InArea("fetch",
	check.Case{
		Name: "a fetch starts with the batch that holds the offset, and goes on to the end",
		Why:  "A consumer resumes at any offset, and itself skips the earlier records of the first batch.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a")
			p.Append(kit.Values("b", "c", "d"))
			p.Append(kit.Values("e"))
			for offset := int64(1); offset <= 3; offset++ {
				wantFetched(c, p.Fetch(p.FetchRequest(offset)), "b", "c", "d", "e")
			}
		},
	},
	check.Case{
		Name: "every offset of a long log can be fetched directly",
		Why:  "A seek goes through the broker's sparse index, which must land neither early nor late.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			const batches = 40
			for range batches {
				p.Append(kit.Values(noise(700), noise(700)))
			}
			for offset := range int64(2 * batches) {
				answer := p.Fetch(limited(p.FetchRequest(offset), 2000))
				c.OK(answer.ErrorCode)
				check.Equal(c, "the batch's base offset", check.One(c, "whole batches", kit.Decode(c, answer.RecordBatches)).Header.FirstOffset, offset-offset%2)
			}
		},
	},
	check.Case{
		Name: "a fetch at the end returns records of length zero, not null",
		Why:  "A consumer that has caught up sends this all day, and librdkafka takes null records for a malformed reply.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a")
			answer := p.Fetch(p.FetchRequest(1))
			c.OK(answer.ErrorCode)
			wantBytes(c, "the records", answer.RecordBatches, []byte{})
			check.Equal(c, "the high watermark", answer.HighWatermark, 1)
		},
	},
	check.Case{
		Name: "an offset beyond the end or below zero is out of range",
		Why:  "This error is what makes a consumer apply its reset policy.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a")
			for _, offset := range []int64{2, 1 << 40, -1} {
				c.Code(p.Fetch(p.FetchRequest(offset)).ErrorCode, kerr.OffsetOutOfRange)
			}
		},
	},
	check.Case{
		Name: "a fetch from an unknown topic is refused",
		Why:  "A consumer whose topic is gone must refresh its metadata, and not take the topic for idle.",
		Run: func(c *check.C) {
			absent := absentTopic(c, kit.NewPartition(c))
			c.Code(absent.Fetch(absent.FetchRequest(0)).ErrorCode, kerr.UnknownTopicOrPartition)
		},
	},
	check.Case{
		Name: "an unknown partition does not keep another's records from the same reply",
		Why:  "A consumer asks for all that one broker leads in one request, and handles errors by partition.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a")
			absent := absentPartition(p)
			reply := check.Do(p.Conn(), fetchBoth(absent, p))
			c.Code(fetchedFor(c, reply, absent).ErrorCode, kerr.UnknownTopicOrPartition)
			wantFetched(c, fetchedFor(c, reply, p), "a")
		},
	},
	check.Case{
		Name: "a partition's byte limit bounds its records, and not its high watermark",
		Why:  "Consumers bound their memory by this limit, and work out their lag from the high watermark.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a", "b", "c", "d")
			// The limit falls inside the third batch, of which a broker may send a piece.
			limit := 2*smallBatchBytes() + 30
			answer := p.Fetch(limited(p.FetchRequest(0), limit))
			wantFetched(c, answer, "a", "b")
			wantAtMost(c, len(answer.RecordBatches), limit)
			check.Equal(c, "the high watermark", answer.HighWatermark, 4)
		},
	},
	check.Case{
		Name: "the reply's byte limit is shared out in the order of the request",
		Why:  "Consumers rotate the order of their partitions so that none starves.",
		Run: func(c *check.C) {
			second, first := neighbours(c)
			for _, value := range []string{"a", "b"} {
				first.Append(kit.Values(value))
				second.Append(kit.Values(value))
			}
			request := fetchBoth(first, second)
			request.MaxBytes = 3 * smallBatchBytes()
			reply := check.Do(first.Conn(), request)
			wantFetched(c, fetchedFor(c, reply, first), "a", "b")
			wantFetched(c, fetchedFor(c, reply, second), "a")
		},
	},
	check.Case{
		Name: "a first batch that exceeds the byte limits is returned whole",
		Why:  "Otherwise one large batch would stop a consumer for good.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a", "b")
			wantFetched(c, p.Fetch(limited(p.FetchRequest(0), 1)), "a")
			request := p.FetchRequest(0)
			request.MaxBytes = 1
			wantFetched(c, p.Fetch(request), "a")
		},
	},
	check.Case{
		Name: "only the first partition that has records may exceed the byte limits",
		Why:  "The consumer always advances, and a reply over many partitions still stays bounded.",
		Run: func(c *check.C) {
			first, second := neighbours(c)
			request := fetchBoth(first, second)
			request.MaxBytes = 1
			second.Append(kit.Values("x"))
			wantFetched(c, fetchedFor(c, check.Do(first.Conn(), request), second), "x")
			first.Append(kit.Values("a"))
			reply := check.Do(first.Conn(), request)
			wantFetched(c, fetchedFor(c, reply, first), "a")
			wantFetched(c, fetchedFor(c, reply, second))
		},
	},
	check.Case{
		Name: "a fetch short of its minimum bytes waits out its time, then returns what there is",
		Why:  "A broker that answers early makes idle consumers spin, and one that holds records back starves a slow topic.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a")
			for offset, values := range [][]string{{"a"}, nil} {
				began := time.Now()
				wantFetched(c, p.Fetch(waiting(p.FetchRequest(int64(offset)), 10_000, shortWait)), values...)
				waited := time.Since(began)
				check.That(c, "the wait", waited.String(), waited >= shortWait-timerSlack, "at least "+shortWait.String())
			}
		},
	},
	check.Case{
		Name: "a fetch does not wait when its minimum bytes are already there",
		Why:  "A consumer that is catching up must not pay the maximum wait for every reply.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a")
			wantFetched(c, p.Fetch(waiting(p.FetchRequest(0), 1, endlessWait)), "a")
			c.Step("with a minimum of 0")
			wantFetched(c, p.Fetch(waiting(p.FetchRequest(1), 0, endlessWait)))
		},
	},
	check.Case{
		Name: "an append wakes every fetch that waits for it",
		Why:  "End-to-end latency depends on it, for each of the groups that read a partition.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			var polls []*check.Pending[*kmsg.FetchResponse]
			for range 3 {
				poll, _ := longPoll(c, p, p.FetchRequest(0), 1)
				polls = append(polls, poll)
			}
			p.Append(kit.Values("a"))
			for _, poll := range polls {
				wantFetched(c, kit.Fetched(c, poll.Reply()), "a")
			}
		},
	},
	check.Case{
		Name: "a waiting fetch adds up its minimum bytes over appends and partitions",
		Why:  "Consumers raise the minimum to get fewer and fuller replies from all their partitions together.",
		Run: func(c *check.C) {
			first, second := neighbours(c)
			poll, conn := longPoll(c, first, fetchBoth(first, second), smallBatchBytes()+10)
			first.Append(kit.Values("a"))
			conn.WantSilence(shortWait)
			second.Append(kit.Values("x"))
			reply := poll.Reply()
			wantFetched(c, fetchedFor(c, reply, first), "a")
			wantFetched(c, fetchedFor(c, reply, second), "x")
		},
	},
	check.Case{
		Name: "an error in one partition ends a fetch's wait at once",
		Why:  "A consumer can do nothing about the error until it has the reply.",
		Run: func(c *check.C) {
			first, second := neighbours(c)
			request := waiting(fetchBoth(first, second), 1, endlessWait)
			request.Topics[0].Partitions[1].FetchOffset = 100
			reply := check.Do(first.Conn(), request)
			wantFetched(c, fetchedFor(c, reply, first))
			c.Code(fetchedFor(c, reply, second).ErrorCode, kerr.OffsetOutOfRange)
		},
	},
	check.Case{
		Name: "read_committed returns records that belong to no transaction",
		Why:  "It is the default of librdkafka, whether or not anyone uses transactions.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a", "b")
			request := p.FetchRequest(0)
			request.IsolationLevel = 1
			answer := p.Fetch(request)
			wantFetched(c, answer, "a", "b")
			check.Equal(c, "the last stable offset", answer.LastStableOffset, 2)
			check.Equal(c, "the number of aborted transactions", len(answer.AbortedTransactions), 0)
		},
	},
	check.Case{
		Name: "a fetch is served in the leader's epoch, and refused in a later one",
		Why:  "A consumer that knows of a newer leader must not read from one that may have been replaced.",
		Run: func(c *check.C) {
			c.Version(kmsg.Metadata, check.From(7))
			p := kit.Filled(c, "a")
			request := p.FetchRequest(0)
			request.Topics[0].Partitions[0].CurrentLeaderEpoch = p.Epoch
			wantFetched(c, p.Fetch(request, check.From(9)), "a")
			request.Topics[0].Partitions[0].CurrentLeaderEpoch++
			c.Code(p.Fetch(request, check.From(9)).ErrorCode, kerr.UnknownLeaderEpoch)
		},
	},
	check.Case{
		Name: "a fetch that claims more of an epoch than the leader has is told where the logs diverge",
		Why:  "A reader that saw records which were later truncated learns the offset to go back to.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a", "b")
			request := p.FetchRequest(1)
			asked := &request.Topics[0].Partitions[0]
			asked.CurrentLeaderEpoch, asked.LastFetchedEpoch = p.Epoch, p.Epoch
			wantFetched(c, p.Fetch(request, check.From(12)), "b")
			asked.FetchOffset = 5
			answer := p.Fetch(request, check.From(12))
			wantFetched(c, answer)
			check.Equal(c, "the diverging epoch", answer.DivergingEpoch.Epoch, p.Epoch)
			check.Equal(c, "the diverging epoch's end offset", answer.DivergingEpoch.EndOffset, 2)
		},
	},
	check.Case{
		Name: "a fetch by topic id finds the topic with that id and no other",
		Why:  "The id keeps a consumer from reading a recreated topic at the old one's offsets.",
		Run: func(c *check.C) {
			c.Version(kmsg.Fetch, check.From(13))
			p := kit.Filled(c, "a")
			reply := check.Do(p.Conn(), p.FetchRequest(0), check.From(13))
			wantFetched(c, kit.Fetched(c, reply), "a")
			check.Equal(c, "the topic id", reply.Topics[0].TopicID, p.Topic.ID)
			absent := absentTopic(c, p)
			c.Code(absent.Fetch(absent.FetchRequest(0), check.From(13)).ErrorCode, kerr.UnknownTopicID)
		},
	},
)

// smallBatchBytes is the size of a batch with one value of one byte.
func smallBatchBytes() int32 { return int32(len(kit.Values("a").Bytes())) }

func limited(request *kmsg.FetchRequest, partitionMaxBytes int32) *kmsg.FetchRequest {
	request.Topics[0].Partitions[0].PartitionMaxBytes = partitionMaxBytes
	return request
}

func waiting(request *kmsg.FetchRequest, minBytes int32, maxWait time.Duration) *kmsg.FetchRequest {
	request.MinBytes, request.MaxWaitMillis = minBytes, int32(maxWait.Milliseconds())
	return request
}

// longPoll leaves a fetch waiting on a connection of its own.
func longPoll(c *check.C, p *kit.Partition, request *kmsg.FetchRequest, minBytes int32) (*check.Pending[*kmsg.FetchResponse], *check.Conn) {
	conn := c.Dial(p.Leader)
	poll := check.Send(conn, waiting(request, minBytes, endlessWait))
	conn.WantSilence(100 * time.Millisecond)
	return poll, conn
}

func wantAtMost(c *check.C, size int, limit int32) {
	check.That(c, "the size of the records", size, size <= int(limit), fmt.Sprintf("at most %d", limit))
}
