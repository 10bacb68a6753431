package kit

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/ci/conformance/internal/check"
)

// The special times of ListOffsets.
const (
	Latest   = -1
	Earliest = -2
)

// ProduceRequest asks for these bytes to be appended, with acks=all. It suits any version.
func (p *Partition) ProduceRequest(records []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: TimeoutMillis, Topics: []kmsg.ProduceRequestTopic{{
		Topic: p.Topic.Name, TopicID: p.Topic.ID,
		Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: p.Index, Records: records}},
	}}}
}

// Produce sends a request for one partition to this one's leader, and returns that partition's answer.
func (p *Partition) Produce(request *kmsg.ProduceRequest, versions ...check.Versions) kmsg.ProduceResponseTopicPartition {
	return Produced(p.c, check.Do(p.Conn(), request, versions...))
}

// Produced returns the one partition of a reply.
func Produced(c *check.C, reply *kmsg.ProduceResponse) kmsg.ProduceResponseTopicPartition {
	return check.One(c, "partitions", check.One(c, "topics", reply.Topics).Partitions)
}

// Try sends a batch and returns the answer, whatever it is.
func (p *Partition) Try(b *Batch, versions ...check.Versions) kmsg.ProduceResponseTopicPartition {
	return p.Produce(p.ProduceRequest(b.Bytes()), versions...)
}

// Append sends a batch that must be accepted, and returns its base offset.
func (p *Partition) Append(b *Batch) int64 {
	answer := p.Try(b)
	p.c.OK(answer.ErrorCode)
	return answer.BaseOffset
}

// FetchRequest asks, without waiting, for up to 1 MiB from an offset. It suits any version.
func (p *Partition) FetchRequest(offset int64) *kmsg.FetchRequest {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = p.Index, offset, 1<<20
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.MaxBytes = -1, 8<<20
	request.Topics = []kmsg.FetchRequestTopic{{Topic: p.Topic.Name, TopicID: p.Topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	return request
}

// Fetch sends a request for one partition to this one's leader, and returns that partition's answer.
func (p *Partition) Fetch(request *kmsg.FetchRequest, versions ...check.Versions) kmsg.FetchResponseTopicPartition {
	return Fetched(p.c, check.Do(p.Conn(), request, versions...))
}

// Fetched returns the one partition of a reply that has no error of its own.
func Fetched(c *check.C, reply *kmsg.FetchResponse) kmsg.FetchResponseTopicPartition {
	c.OK(reply.ErrorCode)
	return check.One(c, "partitions", check.One(c, "topics", reply.Topics).Partitions)
}

// Read returns every batch from an offset up to the high watermark.
func (p *Partition) Read(offset int64) (all []Batch) {
	for {
		answer := p.Fetch(p.FetchRequest(offset))
		p.c.OK(answer.ErrorCode)
		batches := Decode(p.c, answer.RecordBatches)
		if len(batches) == 0 {
			return all
		}
		last := batches[len(batches)-1].Header
		next := last.FirstOffset + int64(last.LastOffsetDelta) + 1
		check.That(p.c, "the offset after the fetched batches", next, next > offset, "above the one asked for")
		if all, offset = append(all, batches...), next; offset >= answer.HighWatermark {
			return all
		}
	}
}

// WantValues fails the case unless the log, from offset 0, holds exactly these values.
func (p *Partition) WantValues(values ...string) {
	check.EqualList(p.c, "the values in the log", ValuesOf(p.Read(0)), values)
}

// ListOffsetsRequest asks for the offset at a time, or at Latest or Earliest.
func (p *Partition) ListOffsetsRequest(timestamp int64) *kmsg.ListOffsetsRequest {
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Partition, partition.Timestamp = p.Index, timestamp
	request := kmsg.NewPtrListOffsetsRequest()
	request.ReplicaID = -1
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: p.Topic.Name, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}}}
	return request
}

// ListOffsets sends a request for one partition to this one's leader, and returns that partition's answer.
func (p *Partition) ListOffsets(request *kmsg.ListOffsetsRequest, versions ...check.Versions) kmsg.ListOffsetsResponseTopicPartition {
	// Version 0 has a reply of another shape.
	reply := check.Do(p.Conn(), request, append([]check.Versions{check.From(1)}, versions...)...)
	return check.One(p.c, "partitions", check.One(p.c, "topics", reply.Topics).Partitions)
}

// End returns the offset after the last readable record.
func (p *Partition) End() int64 { return p.offsetAt(Latest) }

// Start returns the offset of the first record that has not been deleted.
func (p *Partition) Start() int64 { return p.offsetAt(Earliest) }

func (p *Partition) offsetAt(timestamp int64) int64 {
	answer := p.ListOffsets(p.ListOffsetsRequest(timestamp))
	p.c.OK(answer.ErrorCode)
	return answer.Offset
}

// Filled makes a partition that holds one batch for each value.
func Filled(c *check.C, values ...string) *Partition {
	p := NewPartition(c)
	for _, value := range values {
		p.Append(Values(value))
	}
	return p
}
