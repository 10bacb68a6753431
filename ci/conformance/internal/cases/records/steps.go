package records

import (
	"crypto/rand"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
	"github.com/brokerlab/brokerlab/ci/conformance/internal/kit"
)

// neighbours returns two empty partitions of one topic that have the same leader, so that one request can name both.
func neighbours(c *check.C) (first, second *kit.Partition) {
	led := map[int32]*kit.Partition{}
	for _, p := range kit.NewTopic(c, int32(len(c.Brokers()))+1, 1).Partitions {
		if other := led[p.Leader]; other != nil {
			return other, p
		}
		led[p.Leader] = p
	}
	panic("more partitions than brokers, and no broker leads two")
}

// absentPartition stands for a partition that p's topic lacks, to be asked of p's leader.
func absentPartition(p *kit.Partition) *kit.Partition {
	absent := *p
	absent.Index = int32(len(p.Topic.Partitions))
	return &absent
}

// absentTopic stands for a topic that does not exist, to be asked of p's leader.
func absentTopic(c *check.C, p *kit.Partition) *kit.Partition {
	absent := *p
	absent.Topic = &kit.Topic{Name: c.TopicName(), ID: [16]byte([]byte(rand.Text()))}
	return &absent
}

// anHourAgo is a base for timestamps that is in the past, and well within any default retention.
func anHourAgo() int64 { return time.Now().Add(-time.Hour).UnixMilli() }

// stamped makes a batch with a record at each of these distances from a time.
func stamped(base int64, afterMillis ...int64) *kit.Batch {
	var records []kit.Record
	for _, after := range afterMillis {
		records = append(records, kit.Record{Timestamp: base + after, Value: []byte("v")})
	}
	return kit.NewBatch(records...)
}

// withOffsetDeltas makes a batch whose header is right for its number of records, whatever they say.
func withOffsetDeltas(deltas ...int32) *kit.Batch {
	b := kit.NewBatch(make([]kit.Record, len(deltas))...)
	b.Header.Records = nil
	for _, delta := range deltas {
		b.Header.Records = kit.AppendRecord(b.Header.Records, kmsg.Record{OffsetDelta: delta})
	}
	return b
}

// noise returns text that compresses little.
func noise(size int) string {
	text := make([]byte, 0, size)
	for len(text) < size {
		text = append(text, rand.Text()...)
	}
	return string(text[:size])
}

func wantAppendedAt(c *check.C, p *kit.Partition, b *kit.Batch, offset int64) {
	check.Equal(c, "the base offset", p.Append(b), offset)
}

// wantRefused sends records that must get one of these errors, and leave the log as it was.
func wantRefused(c *check.C, p *kit.Partition, records []byte, kafka ...*kerr.Error) {
	end := p.End()
	c.Code(p.Produce(p.ProduceRequest(records)).ErrorCode, kafka...)
	check.Equal(c, "the end offset after the refusal", p.End(), end)
}

// wantStored appends a batch, and demands that its records come back with nothing changed.
func wantStored(c *check.C, p *kit.Partition, b *kit.Batch) {
	base := p.Append(b)
	got := kit.RecordsOf(p.Read(base))
	check.Equal(c, "the number of records", len(got), len(b.Records))
	for i, sent := range b.Records {
		check.Equal(c, "a record's offset", got[i].Offset, base+int64(i))
		check.Equal(c, "a record's timestamp", got[i].Timestamp, sent.Timestamp)
		wantBytes(c, "a record's key", got[i].Key, sent.Key)
		wantBytes(c, "a record's value", got[i].Value, sent.Value)
		check.Equal(c, "the number of a record's headers", len(got[i].Headers), len(sent.Headers))
		for j, header := range sent.Headers {
			check.Equal(c, "a header's key", got[i].Headers[j].Key, header.Key)
			wantBytes(c, "a header's value", got[i].Headers[j].Value, header.Value)
		}
	}
}

func wantBytes(c *check.C, about string, got, sent []byte) {
	check.EqualList(c, about, got, sent)
	check.Equal(c, "whether "+about+" is null", got == nil, sent == nil)
}

func onlyBatch(c *check.C, p *kit.Partition) kit.Batch { return check.One(c, "batches", p.Read(0)) }

// wantFetched demands an answer with no error and exactly these values in its whole batches.
func wantFetched(c *check.C, answer kmsg.FetchResponseTopicPartition, values ...string) {
	c.OK(answer.ErrorCode)
	check.EqualList(c, "the fetched values", kit.ValuesOf(kit.Decode(c, answer.RecordBatches)), values)
}

// fetchBoth asks for two partitions of one topic from their start, in this order.
func fetchBoth(first, second *kit.Partition) *kmsg.FetchRequest {
	request := first.FetchRequest(0)
	request.Topics[0].Partitions = append(request.Topics[0].Partitions, second.FetchRequest(0).Topics[0].Partitions...)
	return request
}

// fetchedFor returns one partition's answer from a reply about one topic.
func fetchedFor(c *check.C, reply *kmsg.FetchResponse, p *kit.Partition) kmsg.FetchResponseTopicPartition {
	c.OK(reply.ErrorCode)
	var answers []kmsg.FetchResponseTopicPartition
	for _, topic := range reply.Topics {
		answers = append(answers, topic.Partitions...)
	}
	return answerFor(c, p, answers, func(a kmsg.FetchResponseTopicPartition) int32 { return a.Partition })
}

// answerFor picks a partition's answer, since a reply may list them in any order.
func answerFor[A any](c *check.C, p *kit.Partition, answers []A, index func(A) int32) A {
	others := func(answer A) bool { return index(answer) != p.Index }
	return check.One(c, "answers for a partition", slices.DeleteFunc(slices.Clone(answers), others))
}
