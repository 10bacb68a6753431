package wire

import "slices"

// ProduceRequest is a Produce request of version 3 to 12, meant to be reused.
type ProduceRequest struct {
	Acks          int16
	TimeoutMillis int32
	Partitions    []ProducePartition
}

// ProducePartition is the data for one partition. Records borrows from the frame.
type ProducePartition struct {
	TopicPartition
	Records []byte
}

// Decode replaces p with the body of req.
func (p *ProduceRequest) Decode(req Request) (err error) {
	d := req.decoder()
	d.stringBytes() // transactional id
	p.Acks, p.TimeoutMillis = d.Int16(), d.Int32()
	p.Partitions, err = decodePartitions(&d, p.Partitions, func(tp TopicPartition) ProducePartition {
		return ProducePartition{tp, d.nullableBytes()}
	})
	return err
}

// ProduceResult is the outcome for one partition.
type ProduceResult struct {
	TopicPartition
	ErrorCode      int16
	ErrorMessage   *string
	BaseOffset     int64
	LogAppendTime  int64
	LogStartOffset int64
	// Leader, if set, tells a client that came to the wrong broker where to go.
	Leader *LeaderHint
}

// LeaderHint is a partition's leader.
type LeaderHint struct {
	ID, Epoch int32
	Host      string
	Port      int32
}

const firstLeaderHintVersion = 10

// Produce adds the reply to a Produce request.
func (r *Response) Produce(req Request, results []ProduceResult) {
	r.beginFrame(req)
	var leaders []*LeaderHint
	encodePartitions(r, results, func(p *ProduceResult) {
		r.int32(p.Partition)
		r.int16(p.ErrorCode)
		r.int64(p.BaseOffset)
		r.int64(p.LogAppendTime)
		if req.Version >= 5 {
			r.int64(p.LogStartOffset)
		}
		if req.Version >= 8 {
			r.length(0) // errors of single records
			r.nullableString(p.ErrorMessage)
		}
		if p.Leader == nil || req.Version < firstLeaderHintVersion {
			r.noTags()
			return
		}
		r.oneTag(0, func() {
			r.int32(p.Leader.ID)
			r.int32(p.Leader.Epoch)
			r.noTags()
		})
		if !slices.ContainsFunc(leaders, func(l *LeaderHint) bool { return l.ID == p.Leader.ID }) {
			leaders = append(leaders, p.Leader)
		}
	})
	r.int32(0) // throttle time
	if len(leaders) == 0 {
		r.noTags()
	} else {
		r.oneTag(0, func() { r.endpoints(leaders) })
	}
	r.endFrame()
}

func (r *Response) endpoints(leaders []*LeaderHint) {
	r.length(len(leaders))
	for _, l := range leaders {
		r.int32(l.ID)
		r.nullableString(&l.Host)
		r.int32(l.Port)
		r.nullableString(nil) // rack
		r.noTags()
	}
}
