// Package producer owns what one partition remembers about its producers:
// enough to recognise a retry, notice a gap, fence a zombie, and know which
// transactions are open. It does no I/O.
package producer

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
)

// remembered equals the number of requests that a producer may have in flight.
const remembered = 5

// none stands for an offset, a sequence or an epoch that does not exist.
const none = -1

// Written is a batch that is in the log.
type Written struct {
	BaseOffset      int64
	MaxTimestamp    int64
	BaseSequence    int32
	LastOffsetDelta int32
}

func written(b batch.Batch) Written {
	return Written{b.BaseOffset(), b.MaxTimestamp(), b.BaseSequence(), b.LastOffsetDelta()}
}

// NextOffset returns the offset that follows the batch.
func (w Written) NextOffset() int64 { return w.BaseOffset + int64(w.LastOffsetDelta) + 1 }

// nextSequence wraps to 0 after the largest int32.
func (w Written) nextSequence() int32 {
	return (w.BaseSequence + w.LastOffsetDelta + 1) & math.MaxInt32
}

type session struct {
	epoch            int16
	coordinatorEpoch int32
	seenMillis       int64
	// Where the producer's first batch, last batch and last marker begin.
	first, last, marker int64
	lastTimestamp       int64
	// transaction is the first record of the open one. Its offset is none if there is none.
	transaction batch.Stamp
	recent      []Written // the numbered batches of this epoch, oldest first
	// sequenceKnown is false if the epoch may have had batches that this log never saw or has lost.
	sequenceKnown bool
}

func newSession(first int64) *session {
	return &session{epoch: none, coordinatorEpoch: none, first: first, last: none, marker: none, transaction: batch.Stamp{Offset: none}}
}

func (s *session) inTransaction() bool { return s.transaction.Offset != none }

// Table holds the producers of one partition. The zero Table is empty.
type Table struct {
	sessions map[int64]*session
	open     []int64 // the first offsets of the open transactions, rising
	holds    []hold
	// newcomers have been shown to Expect, and have yet to write.
	newcomers map[int64]newcomer
	// forgottenEnd is past the last marker of every session that has expired.
	forgottenEnd int64
}

// Aborted is a transaction whose records consumers have to drop.
type Aborted struct{ ProducerID, FirstOffset, MarkerOffset int64 }

// Record notes a batch that is now in the log, and returns the transaction that it
// aborts, if any. It needs only the header, except of a marker. Expiry runs from
// nowMillis and not from the batch's timestamp, which the producer can set to anything.
func (t *Table) Record(b batch.Batch, nowMillis int64) (aborted Aborted, aborts bool) {
	id := b.ProducerID()
	if id < 0 {
		return Aborted{}, false
	}
	s := t.sessions[id]
	if s == nil {
		s = newSession(b.BaseOffset())
		t.put(id, s)
	}
	if s.epoch != b.ProducerEpoch() {
		s.epoch, s.recent, s.sequenceKnown = b.ProducerEpoch(), s.recent[:0], s.last != none
	}
	s.last, s.lastTimestamp, s.seenMillis = b.BaseOffset(), b.MaxTimestamp(), nowMillis
	if b.Control() {
		return t.recordMarker(s, b)
	}
	if b.Transactional() && !s.inTransaction() {
		s.transaction = batch.Stamp{Offset: b.BaseOffset(), Timestamp: b.MaxTimestamp()}
		t.open = append(t.open, b.BaseOffset())
	}
	if b.BaseSequence() != batch.NoSequence {
		if len(s.recent) == remembered {
			s.recent = slices.Delete(s.recent, 0, 1)
		}
		s.recent, s.sequenceKnown = append(s.recent, written(b)), true
		delete(t.newcomers, id)
	}
	return Aborted{}, false
}

func (t *Table) recordMarker(s *session, b batch.Batch) (aborted Aborted, aborts bool) {
	m, found := b.Marker()
	if !found {
		return Aborted{}, false
	}
	s.marker, s.coordinatorEpoch = b.BaseOffset(), m.CoordinatorEpoch
	if !s.inTransaction() {
		return Aborted{}, false
	}
	first := s.transaction.Offset
	s.transaction = batch.Stamp{Offset: none}
	t.close(first, s.marker)
	return Aborted{m.ProducerID, first, s.marker}, !m.Commit
}

func (t *Table) put(id int64, s *session) {
	if t.sessions == nil {
		t.sessions = map[int64]*session{}
	}
	t.sessions[id] = s
}

// Expire forgets the producers that have not written since cutoffMillis, unless they have a transaction open.
func (t *Table) Expire(cutoffMillis int64) {
	maps.DeleteFunc(t.newcomers, func(_ int64, n newcomer) bool { return n.seenMillis < cutoffMillis })
	maps.DeleteFunc(t.sessions, func(_ int64, s *session) bool {
		expired := s.seenMillis < cutoffMillis && !s.inTransaction()
		if expired {
			t.forgottenEnd = max(t.forgottenEnd, s.marker+1)
		}
		return expired
	})
}

// Description is what operators are told of a producer. A number that does not exist is -1.
type Description struct {
	ID               int64
	Epoch            int16
	LastSequence     int32
	LastTimestamp    int64
	CoordinatorEpoch int32
	// TransactionStart is the first offset of the open transaction.
	TransactionStart int64
}

// Describe lists the producers by id.
func (t *Table) Describe() []Description {
	all := make([]Description, 0, len(t.sessions))
	for id, s := range t.sessions {
		d := Description{id, s.epoch, none, s.lastTimestamp, s.coordinatorEpoch, none}
		if n := len(s.recent); n > 0 {
			d.LastSequence = (s.recent[n-1].nextSequence() - 1) & math.MaxInt32
		}
		if s.inTransaction() {
			d.TransactionStart = s.transaction.Offset
		}
		all = append(all, d)
	}
	slices.SortFunc(all, func(a, b Description) int { return cmp.Compare(a.ID, b.ID) })
	return all
}
