package wire

import "github.com/brokerlab/brokerlab/broker/internal/refusal"

// ProduceRequest is a Produce request of version 3 to 13, meant to be reused.
type ProduceRequest struct {
	// TransactionalID is nil if there is none, and borrows from the frame.
	TransactionalID []byte
	Acks            int16
	TimeoutMillis   int32
	Partitions      []ProducePartition
}

// ProducePartition is the data for one partition. Records borrows from the frame.
type ProducePartition struct {
	TopicPartition
	Records []byte
}

// Decode replaces p with the body of req.
func (p *ProduceRequest) Decode(req Request) (err error) {
	d := req.decoder()
	p.TransactionalID = d.stringBytes()
	p.Acks, p.TimeoutMillis = d.Int16(), d.Int32()
	p.Partitions, err = decodePartitions(&d, req.Version, p.Partitions, func(tp TopicPartition) ProducePartition {
		records := d.nullableBytes()
		d.skipTags()
		return ProducePartition{tp, records}
	})
	return err
}

// ProduceResult is the outcome for one partition.
type ProduceResult struct {
	TopicPartition
	ErrorCode      int16
	ErrorMessage   *string
	RecordErrors   []refusal.Record
	BaseOffset     int64
	LogAppendTime  int64
	LogStartOffset int64
	// Leader, if set, tells a client that came to the wrong broker where to go.
	Leader *LeaderHint
}

const firstLeaderHintVersion = 10

// Produce adds the reply to a Produce request.
func (r *Response) Produce(req Request, results []ProduceResult) {
	r.beginFrame(req)
	var leaders leaderHints
	encodePartitions(r, req.Version, results, func(p *ProduceResult) {
		r.int32(p.Partition)
		r.int16(p.ErrorCode)
		r.int64(p.BaseOffset)
		r.int64(p.LogAppendTime)
		if req.Version >= 5 {
			r.int64(p.LogStartOffset)
		}
		if req.Version >= 8 {
			r.length(len(p.RecordErrors))
			for i := range p.RecordErrors {
				r.int32(p.RecordErrors[i].Index)
				r.nullableString(&p.RecordErrors[i].Reason)
				r.noTags()
			}
			r.nullableString(p.ErrorMessage)
		}
		if p.Leader == nil || req.Version < firstLeaderHintVersion {
			r.noTags()
			return
		}
		leaders.encode(r, 0, p.Leader)
	})
	r.int32(0) // throttle time
	leaders.encodeEndpoints(r)
	r.endFrame()
}
