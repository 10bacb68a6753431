package admin

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

// toHighWatermark, as the offset to delete before, means every readable record.
const toHighWatermark = -1

var deleteRecordsCases = check.InArea("retention",
	check.Case{
		Name: "deleting records moves the start of the log, and earlier offsets are out of range",
		Why:  "Kafka Streams purges its repartition topics so, and a consumer left behind must be told to reset.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a", "b", "c")
			wantTrimmed(c, p, 2, 2)
			c.Code(p.Fetch(p.FetchRequest(1)).ErrorCode, kerr.OffsetOutOfRange)
			check.EqualList(c, "the values from the new start", kit.ValuesOf(p.Read(2)), []string{"c"})
		},
	},
	check.Case{
		Name: "records can be deleted up to the middle of a batch",
		Why:  "Callers give the offset that they have processed, knowing nothing of batches.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c)
			p.Append(kit.Values("a", "b", "c"))
			wantTrimmed(c, p, 1, 1)
			c.Code(p.Fetch(p.FetchRequest(0)).ErrorCode, kerr.OffsetOutOfRange)
			check.EqualList(c, "the values from the new start", valuesFrom(p, 1), []string{"b", "c"})
		},
	},
	check.Case{
		Name: "deleting up to offset -1 empties the log, and offsets carry on",
		Why:  "Consoles purge a topic in this way, and committed offsets must stay meaningful.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a", "b")
			wantTrimmed(c, p, toHighWatermark, 2)
			check.Equal(c, "the base offset of the next write", p.Append(kit.Values("c")), 2)
			check.EqualList(c, "the values from the new start", valuesFrom(p, 2), []string{"c"})
		},
	},
	check.Case{
		Name: "deleting records never moves the start back",
		Why:  "A delayed or repeated request must succeed without bringing deleted records back.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a", "b", "c")
			wantTrimmed(c, p, 2, 2)
			wantTrimmed(c, p, 1, 2)
		},
	},
	check.Case{
		Name: "deleting records beyond the high watermark is refused",
		Why:  "An offset meant for another partition must not wipe this one.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a")
			c.Code(trim(c, p, 2).ErrorCode, kerr.OffsetOutOfRange)
			p.WantValues("a")
		},
	},
	check.Case{
		Name: "deleting records from a topic that is only compacted is refused",
		Why:  "Its oldest records may be the only values of their keys.",
		Run: func(c *check.C) {
			p := kit.NewPartition(c, "cleanup.policy=compact")
			p.Append(keyed("k=v"))
			c.Code(trim(c, p, 1).ErrorCode, kerr.PolicyViolation)
			p.WantValues("v")
		},
	},
	check.Case{
		Name: "answers to writes and fetches carry the moved start of the log",
		Why:  "Consumers work out their lead from it, and idempotent producers whether their records were deleted.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a", "b")
			wantTrimmed(c, p, 1, 1)
			check.Equal(c, "the start in a write's answer", p.Try(kit.Values("c"), check.From(5)).LogStartOffset, 1)
			check.Equal(c, "the start in a fetch's answer", p.Fetch(p.FetchRequest(1), check.From(5)).LogStartOffset, 1)
		},
	},
	check.Case{
		Name: "a lookup by time never gives a deleted offset",
		Why:  "A consumer that seeks to it would be out of range, and might reset to the end.",
		Run: func(c *check.C) {
			p := kit.Filled(c, "a", "b", "c")
			wantTrimmed(c, p, 2, 2)
			answer := p.ListOffsets(p.ListOffsetsRequest(1))
			c.OK(answer.ErrorCode)
			check.Equal(c, "the offset", answer.Offset, 2)
		},
	},
	check.Case{
		Name: "records of a replicated partition are deleted through its leader only",
		Why:  "Admin clients find the leader by this error, and wait for the low watermark of all replicas.",
		Run: func(c *check.C) {
			p := kit.NewTopic(c, 1, 2).Partitions[0]
			p.Append(kit.Values("a", "b"))
			astray := *p
			if astray.Leader = p.Replicas[0]; astray.Leader == p.Leader {
				astray.Leader = p.Replicas[1]
			}
			c.Code(trim(c, &astray, 2).ErrorCode, kerr.NotLeaderForPartition)
			wantTrimmed(c, p, 1, 1)
		},
	},
)

// valuesFrom skips the part of the first batch that is before the offset, as consumers do.
func valuesFrom(p *kit.Partition, offset int64) (values []string) {
	for _, r := range kit.RecordsOf(p.Read(offset)) {
		if r.Offset >= offset {
			values = append(values, string(r.Value))
		}
	}
	return values
}

func trim(c *check.C, p *kit.Partition, before int64, versions ...check.Versions) kmsg.DeleteRecordsResponseTopicPartition {
	reply := check.Do(p.Conn(), &kmsg.DeleteRecordsRequest{TimeoutMillis: kit.TimeoutMillis, Topics: []kmsg.DeleteRecordsRequestTopic{{
		Topic: p.Topic.Name, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: p.Index, Offset: before}},
	}}}, versions...)
	return check.One(c, "partitions", check.One(c, "topics", reply.Topics).Partitions)
}

// wantTrimmed deletes the records before an offset, after which the log must begin at start.
func wantTrimmed(c *check.C, p *kit.Partition, before, start int64, versions ...check.Versions) {
	answer := trim(c, p, before, versions...)
	c.OK(answer.ErrorCode)
	check.Equal(c, "the low watermark", answer.LowWatermark, start)
	check.Equal(c, "the start offset", p.Start(), start)
}
