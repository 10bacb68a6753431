// Package producer owns what one partition remembers about idempotent
// producers, which is enough to recognise a retry and to notice a gap.
// It does no I/O.
package producer

import (
	"maps"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

// remembered equals the number of requests that a producer may have in flight.
const remembered = 5

// Written is a batch that is in the log.
type Written struct {
	BaseOffset      int64
	MaxTimestamp    int64
	BaseSequence    int32
	LastOffsetDelta int32
}

// NextOffset returns the offset that follows the batch.
func (w Written) NextOffset() int64 { return w.BaseOffset + int64(w.LastOffsetDelta) + 1 }

// nextSequence wraps to 0 after the largest int32.
func (w Written) nextSequence() int32 {
	return (w.BaseSequence + w.LastOffsetDelta + 1) & math.MaxInt32
}

type session struct {
	epoch      int16
	seenMillis int64
	recent     []Written // oldest first; never empty
}

// Table holds the producers of one partition. The zero Table is empty.
type Table struct {
	sessions map[int64]*session
}

// Check decides whether b may be appended. If b is a retry, it returns the
// original. It changes nothing, because the append may yet fail.
func (t *Table) Check(b batch.Batch) (original Written, isRetry bool, err error) {
	s := t.sessions[b.ProducerID()]
	if s == nil {
		// Its state may have expired, so any sequence number is believed.
		return Written{}, false, nil
	}
	var expected int32
	switch epoch := b.ProducerEpoch(); {
	case epoch < s.epoch:
		return Written{}, false, refusal.New(kerr.InvalidProducerEpoch,
			"producer %d sent epoch %d after epoch %d", b.ProducerID(), epoch, s.epoch)
	case epoch == s.epoch:
		for _, w := range s.recent {
			if w.BaseSequence == b.BaseSequence() && w.LastOffsetDelta == b.LastOffsetDelta() {
				return w, true, nil
			}
		}
		expected = s.recent[len(s.recent)-1].nextSequence()
	}
	if b.BaseSequence() != expected {
		return Written{}, false, refusal.New(kerr.OutOfOrderSequenceNumber,
			"producer %d sent sequence %d where %d was due", b.ProducerID(), b.BaseSequence(), expected)
	}
	return Written{}, false, nil
}

// Record notes a batch that is now in the log. Expiry runs from nowMillis and
// not from the batch's timestamp, which the producer can set to anything.
func (t *Table) Record(b batch.Batch, nowMillis int64) {
	if b.ProducerID() < 0 {
		return
	}
	s := t.sessions[b.ProducerID()]
	switch {
	case s == nil || s.epoch != b.ProducerEpoch():
		s = &session{epoch: b.ProducerEpoch()}
		t.put(b.ProducerID(), s)
	case len(s.recent) == remembered:
		s.recent = slices.Delete(s.recent, 0, 1)
	}
	s.seenMillis = nowMillis
	s.recent = append(s.recent, written(b))
}

func written(b batch.Batch) Written {
	return Written{b.BaseOffset(), b.MaxTimestamp(), b.BaseSequence(), b.LastOffsetDelta()}
}

func (t *Table) put(id int64, s *session) {
	if t.sessions == nil {
		t.sessions = map[int64]*session{}
	}
	t.sessions[id] = s
}

// Expire forgets the producers that have not written since cutoffMillis.
func (t *Table) Expire(cutoffMillis int64) {
	maps.DeleteFunc(t.sessions, func(_ int64, s *session) bool { return s.seenMillis < cutoffMillis })
}

// Truncate forgets the batches that a log ending at endOffset does not hold, so
// that their retries are appended and not acknowledged as duplicates.
func (t *Table) Truncate(endOffset int64) {
	maps.DeleteFunc(t.sessions, func(_ int64, s *session) bool {
		s.recent = slices.DeleteFunc(s.recent, func(w Written) bool { return w.NextOffset() > endOffset })
		return len(s.recent) == 0
	})
}
