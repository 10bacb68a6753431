package transactions

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

// heldFor is how long a fetch must stay unanswered to count as waiting.
const heldFor = 300 * time.Millisecond

var isolationCases = check.InArea("isolation",
	check.Case{
		Name: "read_committed stops at an open transaction, and holds back plain records after it",
		Why:  "Consumers deliver in offset order, so nothing may pass a record whose fate is open.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c)
			to.Append(kit.Values("before"))
			start := p.write(to, "inside")
			after := to.Append(kit.Values("after"))
			answer := fetchCommitted(c, to, 0)
			check.Equal(c, "the last stable offset", answer.LastStableOffset, start)
			check.Equal(c, "the high watermark", answer.HighWatermark, after+1)
			wantVisible(c, to, 0, "before")
			p.end(commit)
			wantCommitted(c, to, "before", "inside", "after")
		},
	},
	check.Case{
		Name: "read_uncommitted gets open and aborted records, and no list of aborted transactions",
		Why:  "It is the default level, and its consumers expect every record without waiting for any producer.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c)
			p.transact(abort, to, "aborted")
			p.write(to, "open")
			to.WantValues("aborted", "open")
			check.Equal(c, "the number of aborted transactions", len(to.Fetch(to.FetchRequest(0)).AbortedTransactions), 0)
		},
	},
	check.Case{
		Name: "with no transactions the last stable offset is the high watermark",
		Why:  "librdkafka reads at read_committed by default, even from topics that no transaction touches.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			id, epoch := kit.NewProducer(c)
			p.Append(kit.Values("plain"))
			p.Append(kit.Values("idempotent").From(id, epoch, 0))
			check.Equal(c, "the last stable offset", fetchCommitted(c, p, 0).LastStableOffset, 2)
			wantVisible(c, p, 0, "plain", "idempotent")
		},
	},
	check.Case{
		Name: "the last stable offset is the start of the oldest open transaction",
		Why:  "A later transaction that commits first must not uncover an earlier one that may yet abort.",
		Run: func(c *check.C) {
			to, oldest, middle, newest := kit.NewPartition(c), newProducer(c), newProducer(c), newProducer(c)
			first := oldest.write(to, "oldest")
			middle.write(to, "middle")
			third := newest.write(to, "newest")
			middle.end(commit)
			c.Eventually(func() { check.That(c, "the end offset", to.End(), to.End() > third+1, "past a marker") })
			check.Equal(c, "the last stable offset", fetchCommitted(c, to, 0).LastStableOffset, first)
			oldest.end(commit)
			c.Eventually(func() { check.Equal(c, "the last stable offset", fetchCommitted(c, to, 0).LastStableOffset, third) })
			wantVisible(c, to, 0, "oldest", "middle")
		},
	},
	check.Case{
		Name: "a read_committed fetch between the last stable offset and the end is empty and in range",
		Why:  "OFFSET_OUT_OF_RANGE would make a consumer that was placed there reset its position.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c)
			p.write(to, "a")
			answer := fetchCommitted(c, to, p.write(to, "b"))
			check.Equal(c, "the number of bytes of records", len(answer.RecordBatches), 0)
		},
	},
	check.Case{
		Name: "the latest offset at read_committed is the last stable offset",
		Why:  "A consumer that seeks to the end would otherwise skip the open transaction's records when they commit.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c)
			to.Append(kit.Values("before"))
			start := p.write(to, "a", "b")
			check.Equal(c, "the latest offset at read_committed", committedOffsetAt(c, to, kit.Latest), start)
			check.Equal(c, "the latest offset at read_uncommitted", to.End(), start+2)
			p.end(abort)
			awaitSettled(c, to)
			check.Equal(c, "the latest offset after the abort", committedOffsetAt(c, to, kit.Latest), to.End())
		},
	},
	check.Case{
		Name: "a lookup by time at read_committed finds nothing in an open transaction",
		Why:  "A consumer must not be placed beyond what it may read.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c)
			earlier := time.Now().Add(-time.Minute).UnixMilli()
			start := p.write(to, "a")
			check.Equal(c, "the offset while it is open", committedOffsetAt(c, to, earlier), -1)
			p.end(commit)
			awaitSettled(c, to)
			check.Equal(c, "the offset after the commit", committedOffsetAt(c, to, earlier), start)
		},
	},
	check.Case{
		Name: "an aborted transaction is sent along with its producer id and first offset",
		Why:  "It is the consumer that drops aborted records, and that list is all that it has to go by.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c)
			to.Append(kit.Values("plain"))
			start := p.write(to, "a")
			p.transact(abort, to, "b")
			awaitSettled(c, to)
			listed := check.One(c, "aborted transactions", fetchCommitted(c, to, 0).AbortedTransactions)
			check.Equal(c, "its producer id", listed.ProducerID, p.id)
			check.Equal(c, "its first offset", listed.FirstOffset, start)
			wantVisible(c, to, 0, "plain")
		},
	},
	check.Case{
		Name: "a fetch from the middle of an aborted transaction still lists it",
		Why:  "A consumer that resumes there would otherwise deliver the rest of it.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c)
			p.write(to, "a")
			middle := p.transact(abort, to, "b")
			to.Append(kit.Values("plain"))
			awaitSettled(c, to)
			wantVisible(c, to, middle, "plain")
		},
	},
	check.Case{
		Name: "a fetch from after an abort marker does not list that transaction",
		Why:  "The consumer would never meet the marker, and would drop the same producer's committed records.",
		Run: func(c *check.C) {
			to, p := kit.NewPartition(c), newProducer(c)
			p.transact(abort, to, "aborted")
			next := p.transact(commit, to, "committed")
			awaitSettled(c, to)
			wantVisible(c, to, next, "committed")
		},
	},
	check.Case{
		Name: "interleaved transactions are told apart, in one fetch or a batch at a time",
		Why:  "Consumers forget the aborted list between fetches, so each reply must cover its own records, wherever their marker lies.",
		Run: func(c *check.C) {
			to, slow, quick := kit.NewPartition(c), newProducer(c), newProducer(c)
			slow.write(to, "slow, aborted")
			quick.transact(commit, to, "first")
			quick.transact(abort, to, "quick, aborted")
			quick.write(to, "second")
			slow.transact(abort, to, "slow, aborted too")
			quick.transact(commit, to, "third")
			wantCommitted(c, to, "first", "second", "third")
			request := committedRequest(to, 0)
			request.Topics[0].Partitions[0].PartitionMaxBytes = 1
			check.EqualList(c, "what is delivered a batch at a time", consume(c, to, request), []string{"first", "second", "third"})
		},
	},
	check.Case{
		Name: "an aborted transaction stays hidden after its first records are deleted",
		Why:  "The log's start can move into a transaction, and what is left of it is still aborted.",
		Run: func(c *check.C) {
			c.Need(kmsg.DeleteRecords)
			to, p := kit.NewPartition(c), newProducer(c)
			p.write(to, "deleted")
			start := p.transact(abort, to, "left")
			to.Append(kit.Values("plain"))
			awaitSettled(c, to)
			reply := check.Do(to.Conn(), &kmsg.DeleteRecordsRequest{TimeoutMillis: kit.TimeoutMillis, Topics: []kmsg.DeleteRecordsRequestTopic{{
				Topic: to.Topic.Name, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: to.Index, Offset: start}},
			}}})
			c.OK(check.One(c, "partitions", check.One(c, "topics", reply.Topics).Partitions).ErrorCode)
			wantVisible(c, to, start, "plain")
		},
	},
	check.Case{
		Name: "a read_committed long poll waits through an open transaction and wakes at its commit",
		Why:  "Waking earlier makes the consumer spin, and not waking adds the whole wait to every transaction's latency.",
		Run: func(c *check.C) {
			_, answer := pollAcross(c, commit)
			check.EqualList(c, "what a read_committed consumer delivers", visible(c, answer), []string{"a", "b"})
		},
	},
	check.Case{
		Name: "a long poll that an abort wakes lists the aborted transaction",
		Why:  "A list made when the fetch arrived would be empty, and the consumer would deliver aborted records.",
		Run: func(c *check.C) {
			p, answer := pollAcross(c, abort)
			check.Equal(c, "the aborted producer", check.One(c, "aborted transactions", answer.AbortedTransactions).ProducerID, p.id)
			check.EqualList(c, "what a read_committed consumer delivers", visible(c, answer), nil)
		},
	},
)

func committedOffsetAt(c *check.C, p *kit.Partition, timestamp int64) int64 {
	request := p.ListOffsetsRequest(timestamp)
	request.IsolationLevel = readCommitted
	answer := p.ListOffsets(request, check.From(2))
	c.OK(answer.ErrorCode)
	return answer.Offset
}

// pollAcross returns the answer to a fetch that waited while a transaction wrote "a" and "b" and ended.
func pollAcross(c *check.C, outcome bool) (*producer, kmsg.FetchResponseTopicPartition) {
	to, p := kit.NewPartition(c), newProducer(c)
	request := committedRequest(to, p.write(to, "a"))
	request.MinBytes, request.MaxWaitMillis = 1, int32(patience.Milliseconds())
	consumer := c.Dial(to.Leader)
	polling := check.Send(consumer, request, check.From(4))
	p.write(to, "b")
	consumer.WantSilence(heldFor)
	p.end(outcome)
	answer := kit.Fetched(c, polling.Reply())
	c.OK(answer.ErrorCode)
	return p, answer
}
