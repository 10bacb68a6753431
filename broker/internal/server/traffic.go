package server

import (
	"sync/atomic"
	"time"
)

// countedKeys exceeds every API key of the protocol.
const countedKeys = 128

// LatencyBounds are the inclusive upper bounds of all latency buckets but the last, which has none.
var LatencyBounds = [...]time.Duration{
	50 * time.Microsecond, 100 * time.Microsecond, 250 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond,
	50 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2500 * time.Millisecond, 10 * time.Second,
}

// Traffic counts served requests by API key. Counting takes no lock and allocates nothing.
type Traffic struct {
	byKey [countedKeys]struct {
		requestBytes, replyBytes, nanos atomic.Int64
		buckets                         [len(LatencyBounds) + 1]atomic.Int64
	}
}

// APITraffic is what one API has served. A request's latency runs from its
// last byte until its reply is ready to send, long polls included.
type APITraffic struct {
	Key                                int16
	Requests, RequestBytes, ReplyBytes int64
	// Latency is the sum over all requests.
	Latency time.Duration
	// Buckets count each request once, under the first of LatencyBounds that it met.
	Buckets [len(LatencyBounds) + 1]int64
}

// arrival is a request that has been read.
type arrival struct {
	key   int16
	bytes int
	at    time.Time
}

func (t *Traffic) count(request arrival, replyBytes int64) {
	if request.key < 0 || request.key >= countedKeys {
		return
	}
	took, bucket := time.Since(request.at), 0
	for bucket < len(LatencyBounds) && took > LatencyBounds[bucket] {
		bucket++
	}
	api := &t.byKey[request.key]
	api.requestBytes.Add(int64(request.bytes))
	api.replyBytes.Add(replyBytes)
	api.nanos.Add(int64(took))
	api.buckets[bucket].Add(1)
}

// Snapshot returns the APIs that have been used, by rising key.
func (t *Traffic) Snapshot() (used []APITraffic) {
	for key := range t.byKey {
		api := &t.byKey[key]
		now := APITraffic{
			Key: int16(key), RequestBytes: api.requestBytes.Load(), ReplyBytes: api.replyBytes.Load(), Latency: time.Duration(api.nanos.Load()),
		}
		for i := range api.buckets {
			now.Buckets[i] = api.buckets[i].Load()
			now.Requests += now.Buckets[i]
		}
		if now.Requests > 0 {
			used = append(used, now)
		}
	}
	return used
}
