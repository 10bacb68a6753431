package wire

import "github.com/brokerlab/brokerlab/broker/internal/vfs"

// FetchRequest is a Fetch request of version 4 to 18, meant to be reused.
type FetchRequest struct {
	MaxWaitMillis      int32
	MinBytes, MaxBytes int32
	ReadCommitted      bool
	SessionID          int32
	// SessionEpoch is positive if the request builds on an earlier one.
	SessionEpoch int32
	Partitions   []FetchPartition
	// Forgotten leave the session.
	Forgotten []TopicPartition
}

// FetchPartition is what is wanted of one partition.
type FetchPartition struct {
	TopicPartition
	CurrentLeaderEpoch int32 // -1 if the client does not know
	LastFetchedEpoch   int32 // likewise
	MaxBytes           int32
	Offset             int64
}

// Decode replaces f with the body of req. The rack, and the tagged fields
// of Kafka's own followers, are not read.
func (f *FetchRequest) Decode(req Request) (err error) {
	d := req.decoder()
	if req.Version < 15 {
		d.Int32() // replica id
	}
	f.MaxWaitMillis, f.MinBytes, f.MaxBytes = d.Int32(), d.Int32(), d.Int32()
	f.ReadCommitted = d.Int8() == 1
	f.SessionID, f.SessionEpoch, f.Forgotten = 0, -1, f.Forgotten[:0]
	if req.Version >= 7 {
		f.SessionID, f.SessionEpoch = d.Int32(), d.Int32()
	}
	f.Partitions, err = decodePartitions(&d, req.Version, f.Partitions, func(tp TopicPartition) FetchPartition {
		p := FetchPartition{TopicPartition: tp, CurrentLeaderEpoch: -1, LastFetchedEpoch: -1}
		if req.Version >= 9 {
			p.CurrentLeaderEpoch = d.Int32()
		}
		p.Offset = d.Int64()
		if req.Version >= 12 {
			p.LastFetchedEpoch = d.Int32()
		}
		if req.Version >= 5 {
			d.Int64() // a follower's log start offset
		}
		p.MaxBytes = d.Int32()
		d.skipTags()
		return p
	})
	if err == nil && req.Version >= 7 {
		f.Forgotten, err = decodePartitions(&d, req.Version, f.Forgotten, func(tp TopicPartition) TopicPartition { return tp })
	}
	return err
}

// FetchResult is the outcome for one partition.
type FetchResult struct {
	TopicPartition
	ErrorCode        int16
	HighWatermark    int64
	LastStableOffset int64
	LogStartOffset   int64
	Records          vfs.Span
	// Aborted has the aborted transactions that Records has a part of.
	Aborted []AbortedTransaction
	// Leader, if set, tells a client that came to the wrong broker where to go.
	Leader *LeaderHint
	// Diverged, if set, tells a client that it has read records which the log no longer has.
	Diverged *EpochEnd
}

// EpochEnd is where a leader epoch ends in a log.
type EpochEnd struct {
	Epoch int32
	End   int64
}

// AbortedTransaction has a consumer skip a producer's records from an offset to its next abort marker.
type AbortedTransaction struct {
	ProducerID, FirstOffset int64
}

// FetchReply is the reply to a Fetch request.
type FetchReply struct {
	ErrorCode     int16
	SessionID     int32
	ReadCommitted bool
	Results       []FetchResult
}

// FirstFetchHintVersion is where a Fetch reply begins to say where a leader is.
const FirstFetchHintVersion = 16

// Fetch adds the reply to a Fetch request, and takes over the spans in its results.
func (r *Response) Fetch(req Request, reply FetchReply) {
	r.beginFrame(req)
	r.int32(0) // throttle time
	if req.Version >= 7 {
		r.int16(reply.ErrorCode)
		r.int32(reply.SessionID)
	}
	var leaders leaderHints
	encodePartitions(r, req.Version, reply.Results, func(p *FetchResult) {
		r.int32(p.Partition)
		r.int16(p.ErrorCode)
		r.int64(p.HighWatermark)
		r.int64(p.LastStableOffset)
		if req.Version >= 5 {
			r.int64(p.LogStartOffset)
		}
		if reply.ReadCommitted {
			r.aborted(p.Aborted)
		} else {
			r.length(-1)
		}
		if req.Version >= 11 {
			r.int32(-1) // no preferred replica
		}
		r.span(p.Records)
		p.Records = vfs.Span{}
		switch {
		case p.Diverged != nil && r.flexible:
			r.oneTag(0, func() {
				r.int32(p.Diverged.Epoch)
				r.int64(p.Diverged.End)
				r.noTags()
			})
		case p.Leader != nil && req.Version >= FirstFetchHintVersion:
			leaders.encode(r, 1, p.Leader)
		default:
			r.noTags()
		}
	})
	leaders.encodeEndpoints(r)
	r.endFrame()
}

func (r *Response) aborted(transactions []AbortedTransaction) {
	r.length(len(transactions))
	for _, t := range transactions {
		r.int64(t.ProducerID)
		r.int64(t.FirstOffset)
		r.noTags()
	}
}
