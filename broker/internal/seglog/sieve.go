package seglog

import "github.com/brokerlab/brokerlab/broker/internal/batch"

// maxDeleteRetentionMillis is a century. Anything longer is kept without a horizon,
// which clients would have to subtract from and could overflow on.
const maxDeleteRetentionMillis = 100 * 365 * 24 * 60 * 60 * 1000

// sieve decides what a pass keeps of each batch. It is shown them in order, from the log's start.
type sieve struct {
	pass     *pass
	keys     *keyMap
	rewriter *batch.Rewriter
	epoch    int32
	// unmarked has the producers of which a transactional batch stays, and needs its marker.
	unmarked map[int64]bool
	waiting  waiting
}

func newSieve(p *pass, keys *keyMap) *sieve {
	return &sieve{pass: p, keys: keys, rewriter: batch.NewRewriter(p.Inspector), epoch: NoEpoch, unmarked: map[int64]bool{}}
}

// startOver forgets the batches so far, all of which have been trimmed or will be shown again.
func (s *sieve) startOver() {
	s.epoch = NoEpoch
	clear(s.unmarked)
}

// sift returns what stays of b, or nil. Some batches stay even with no records.
// The first of a leader epoch does, so that a replica which copies the log finds the epoch
// where it began; the last of a segment, so that a reader never meets a gap with nothing after it.
func (s *sieve) sift(b batch.Batch, aborted, endsSegment bool) (kept batch.Batch, err error) {
	id, landmark := b.ProducerID(), endsSegment || b.LeaderEpoch() != s.epoch
	s.epoch = b.LeaderEpoch()
	needed := func() bool { return landmark || id >= 0 && s.producerNeeds(b) }
	if b.Control() {
		endsData := s.unmarked[id]
		delete(s.unmarked, id)
		switch {
		case endsData:
			return b, nil
		case !s.expired(b):
			return s.awaitHorizon(b)
		case needed():
			return b, nil
		}
		return nil, nil
	}
	if kept, err = s.siftRecords(b, aborted); err != nil || kept.RecordCount() == 0 && !needed() {
		return nil, err
	}
	if b.Transactional() {
		s.unmarked[id] = true
	}
	return kept, nil
}

func (s *sieve) siftRecords(b batch.Batch, aborted bool) (batch.Batch, error) {
	if aborted {
		return s.rewriter.Emptied(b), nil
	}
	expired, hasTombstone := s.expired(b), false
	kept, err := s.rewriter.Sift(b, func(r batch.Record) bool {
		// A record has no key only if it is older than the topic's policy. Kafka drops it too.
		if r.Key == nil || r.Value == nil && expired || s.keys.replaces(r.Key, r.Offset) {
			return false
		}
		hasTombstone = hasTombstone || r.Value == nil
		return true
	})
	if err != nil || !hasTombstone {
		return kept, err
	}
	return s.awaitHorizon(kept)
}

// expired reports whether b's tombstones or marker can go.
func (s *sieve) expired(b batch.Batch) bool {
	return s.pastHorizon(b) && b.NextOffset() <= s.pass.CopiedTo
}

// pastHorizon counts a horizon only once an earlier pass has dropped what b
// deletes, because it may have come from another replica.
func (s *sieve) pastHorizon(b batch.Batch) bool {
	horizon, isSet := b.DeleteHorizon()
	return isSet && horizon <= s.pass.NowMillis && b.NextOffset() <= s.pass.dirtyFrom
}

// awaitHorizon keeps a batch that has done its work for long enough that a reader who
// has seen the older records gets to see it too.
func (s *sieve) awaitHorizon(b batch.Batch) (kept batch.Batch, err error) {
	if b.NextOffset() > s.pass.dirtyTo || s.pass.DeleteRetentionMillis > maxDeleteRetentionMillis {
		return b, nil
	}
	if s.pastHorizon(b) {
		lower(&s.waiting.forCopyTo, b.NextOffset())
		return b, nil
	}
	horizon, isSet := b.DeleteHorizon()
	if kept = b; !isSet {
		horizon = s.pass.NowMillis + s.pass.DeleteRetentionMillis
		kept, err = s.rewriter.WithDeleteHorizon(b, horizon)
	}
	lower(&s.waiting.forMillis, max(horizon, 1))
	return kept, err
}

// lower takes a zero to be no value yet.
func lower(lowest *int64, value int64) {
	if *lowest == 0 || value < *lowest {
		*lowest = value
	}
}

// producerNeeds reports whether b may be what tells a replica its producer's epoch or sequence.
func (s *sieve) producerNeeds(b batch.Batch) bool {
	if s.pass.producers[b.ProducerID()].Outdates(b) {
		return false
	}
	l := s.pass.log
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.producers.MayNeed(b, s.pass.Limit)
}
