package records

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

const (
	// newestRecord asks ListOffsets for the record with the greatest timestamp.
	newestRecord              = -3
	firstListOffsetsForNewest = 7
	// none is the offset and the timestamp of a lookup that finds no record.
	none = -1
)

var offsetCases = check.InArea("offsets",
	check.Case{
		Name: "an empty partition starts and ends at 0, and has no record at any time",
		Why:  "A consumer that starts before the producer must begin at the first record to come.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			wantFound(c, p, kit.Earliest, 0, none)
			wantFound(c, p, kit.Latest, 0, none)
			wantFound(c, p, 0, none, none)
		},
	},
	check.Case{
		Name: "the latest offset is the one that the next record gets",
		Why:  "A consumer that starts at the end must see every new record and no old one.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			p.Append(kit.Values("a", "b", "c"))
			wantFound(c, p, kit.Latest, 3, none)
			wantFound(c, p, kit.Earliest, 0, none)
			wantAppendedAt(c, p, kit.Values("d"), 3)
		},
	},
	check.Case{
		Name: "a time finds the first record at or after it, even inside a batch",
		Why:  "Replaying from a moment must skip nothing after it and repeat nothing before it.",
		Run: func(c *check.C) {
			p, base := kit.NewPartition(c), anHourAgo()
			p.Append(stamped(base, 0, 10, 20))
			p.Append(stamped(base, 30, 40))
			wantFound(c, p, 0, 0, base)
			wantFound(c, p, base+10, 1, base+10)
			wantFound(c, p, base+11, 2, base+20)
			wantFound(c, p, base+21, 3, base+30)
			wantFound(c, p, base+40, 4, base+40)
		},
	},
	check.Case{
		Name: "a time after the last record finds nothing",
		Why:  "Clients report no offset for -1, and would take the end offset for a record's.",
		Run: func(c *check.C) {
			p, base := kit.NewPartition(c), anHourAgo()
			p.Append(stamped(base, 0, 10))
			wantFound(c, p, base+11, none, none)
		},
	},
	check.Case{
		Name: "among equal or disordered timestamps a time finds the lowest offset that qualifies",
		Why:  "Producers' clocks differ, and a search that assumes order skips records.",
		Run: func(c *check.C) {
			p, base := kit.NewPartition(c), anHourAgo()
			for _, after := range []int64{10, 50, 20, 30, 50, 60, 60, 0} {
				p.Append(stamped(base, after))
			}
			wantFound(c, p, base+20, 1, base+50)
			wantFound(c, p, base+50, 1, base+50)
			wantFound(c, p, base+60, 5, base+60)
		},
	},
	check.Case{
		Name: "every time in a long log finds its record",
		Why:  "A lookup goes through the broker's sparse time index, which must land neither early nor late.",
		Run: func(c *check.C) {
			p, base := kit.NewPartition(c), anHourAgo()
			const batches = 40
			for i := range int64(batches) {
				p.Append(kit.NewBatch(kit.Record{Timestamp: base + 10*i, Value: make([]byte, 1500)}))
			}
			for i := range int64(batches) {
				wantFound(c, p, base+10*i-5, i, base+10*i)
			}
		},
	},
	check.Case{
		Name: "a topic with LogAppendTime is searched by the broker's times",
		Why:  "A lookup must agree with the timestamps that consumers see.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c, "message.timestamp.type=LogAppendTime")
			answer := p.Try(stamped(anHourAgo(), 0, 10))
			c.OK(answer.ErrorCode)
			wantFound(c, p, answer.LogAppendTime, 0, answer.LogAppendTime)
			wantFound(c, p, answer.LogAppendTime+1, none, none)
		},
	},
	check.Case{
		Name: "the greatest timestamp finds its record, which need not be the last",
		Why:  "Tools ask for it to see how fresh a partition is.",
		Run: func(c *check.C) {
			c.Version(kmsg.ListOffsets, check.From(firstListOffsetsForNewest))
			p, base := kit.NewPartition(c), anHourAgo()
			wantFound(c, p, newestRecord, none, none)
			p.Append(stamped(base, 0))
			p.Append(stamped(base, 10, 90, 20))
			p.Append(stamped(base, 30))
			wantFound(c, p, newestRecord, 2, base+90)
		},
	},
	check.Case{
		Name: "the greatest timestamp cannot be asked for before version 7",
		Why:  "Read as an ordinary time, -3 would give the first record for the newest.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a")
			c.Code(p.ListOffsets(p.ListOffsetsRequest(newestRecord), check.UpTo(firstListOffsetsForNewest-1)).ErrorCode, kerr.UnsupportedVersion)
		},
	},
	check.Case{
		Name: "one request looks up several partitions, each with its own answer or error",
		Why:  "A lag monitor asks for all of a broker's partitions at once.",
		Run: func(c *check.C) {
			first, second := neighbours(c)
			first.Append(kit.Values("a", "b"))
			second.Append(kit.Values("x"))
			absent := absentPartition(first)
			answers := listEnds(c, first, absent, second)
			index := func(a kmsg.ListOffsetsResponseTopicPartition) int32 { return a.Partition }
			c.Code(answerFor(c, absent, answers, index).ErrorCode, kerr.UnknownTopicOrPartition)
			check.Equal(c, "one partition's end", answerFor(c, first, answers, index).Offset, 2)
			check.Equal(c, "the other partition's end", answerFor(c, second, answers, index).Offset, 1)
		},
	},
	check.Case{
		Name: "a partition that is listed twice in one lookup is an invalid request",
		Why:  "Answers are matched to questions by partition alone, so two could not be told apart.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			answers := listEnds(c, p, p)
			check.That(c, "the number of answers", len(answers), len(answers) > 0, "1 or more")
			for _, answer := range answers {
				c.Code(answer.ErrorCode, kerr.InvalidRequest)
			}
		},
	},
	check.Case{
		Name: "a lookup gives the leader epoch, and is refused in a later one",
		Why:  "A consumer keeps the epoch with its position, and must not take a position from a replaced leader.",
		Run: func(c *check.C) {
			c.Version(kmsg.Metadata, check.From(7))
			p := kit.Filled(c, "a")
			for _, timestamp := range []int64{kit.Earliest, kit.Latest, 0} {
				request := p.ListOffsetsRequest(timestamp)
				request.Topics[0].Partitions[0].CurrentLeaderEpoch = p.Epoch
				answer := p.ListOffsets(request, check.From(4))
				c.OK(answer.ErrorCode)
				check.Equal(c, "the leader epoch", answer.LeaderEpoch, p.Epoch)
				request.Topics[0].Partitions[0].CurrentLeaderEpoch++
				c.Code(p.ListOffsets(request, check.From(4)).ErrorCode, kerr.UnknownLeaderEpoch)
			}
		},
	},
)

func wantFound(c *check.C, p *kit.Partition, asked, offset, timestamp int64) {
	answer := p.ListOffsets(p.ListOffsetsRequest(asked))
	c.OK(answer.ErrorCode)
	check.Equal(c, "the offset", answer.Offset, offset)
	check.Equal(c, "the timestamp", answer.Timestamp, timestamp)
}

// listEnds asks for the ends of several partitions of one topic in one request.
func listEnds(c *check.C, first *kit.Partition, others ...*kit.Partition) []kmsg.ListOffsetsResponseTopicPartition {
	request := first.ListOffsetsRequest(kit.Latest)
	for _, p := range others {
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, p.ListOffsetsRequest(kit.Latest).Topics[0].Partitions...)
	}
	return check.One(c, "topics", check.Do(first.Conn(), request, check.From(1)).Topics).Partitions
}
