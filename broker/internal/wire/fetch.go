package wire

import "github.com/brokerlab/brokerlab/broker/internal/vfs"

// FetchRequest is a Fetch request of version 4 to 12, meant to be reused.
type FetchRequest struct {
	MaxWaitMillis      int32
	MinBytes, MaxBytes int32
	ReadCommitted      bool
	// SessionEpoch is positive if the request builds on an earlier one.
	SessionEpoch int32
	Partitions   []FetchPartition
}

// FetchPartition is what is wanted of one partition.
type FetchPartition struct {
	TopicPartition
	CurrentLeaderEpoch int32 // -1 if the client does not know
	LastFetchedEpoch   int32 // likewise
	MaxBytes           int32
	Offset             int64
}

// Decode replaces f with the body of req. What follows the partitions concerns
// only sessions and racks, and is not read.
func (f *FetchRequest) Decode(req Request) (err error) {
	d := req.decoder()
	d.Int32() // replica id
	f.MaxWaitMillis, f.MinBytes, f.MaxBytes = d.Int32(), d.Int32(), d.Int32()
	f.ReadCommitted = d.Int8() == 1
	f.SessionEpoch = -1
	if req.Version >= 7 {
		d.Int32() // session id
		f.SessionEpoch = d.Int32()
	}
	f.Partitions, err = decodePartitions(&d, f.Partitions, func(tp TopicPartition) FetchPartition {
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
		return p
	})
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
	// Diverged, if set, tells a client that it has read records which the log no longer has.
	Diverged *EpochEnd
}

// EpochEnd is where a leader epoch ends in a log.
type EpochEnd struct {
	Epoch int32
	End   int64
}

// Fetch adds the reply to a Fetch request, and takes over the spans in results.
func (r *Response) Fetch(req Request, errorCode int16, readCommitted bool, results []FetchResult) {
	abortedTransactions := -1
	if readCommitted {
		abortedTransactions = 0
	}
	r.beginFrame(req)
	r.int32(0) // throttle time
	if req.Version >= 7 {
		r.int16(errorCode)
		r.int32(0) // no session was created
	}
	encodePartitions(r, results, func(p *FetchResult) {
		r.int32(p.Partition)
		r.int16(p.ErrorCode)
		r.int64(p.HighWatermark)
		r.int64(p.LastStableOffset)
		if req.Version >= 5 {
			r.int64(p.LogStartOffset)
		}
		r.length(abortedTransactions)
		if req.Version >= 11 {
			r.int32(-1) // no preferred replica
		}
		r.span(p.Records)
		p.Records = vfs.Span{}
		if p.Diverged == nil || !r.flexible {
			r.noTags()
			return
		}
		r.oneTag(0, func() {
			r.int32(p.Diverged.Epoch)
			r.int64(p.Diverged.End)
			r.noTags()
		})
	})
	r.noTags()
	r.endFrame()
}
