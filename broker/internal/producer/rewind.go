package producer

import (
	"slices"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
)

// Rewind works out a table as of an earlier end of its log. A producer that
// loses batches may retry older ones, and one that loses a marker has its
// transaction open again. The table has forgotten both, so the rewind is shown
// the log backwards until it has found them.
type Rewind struct {
	end     int64
	losers  map[int64]*loser
	lacking int
}

// loser is a session in the making.
type loser struct {
	*session
	hasRecent, hasTransaction bool
}

func (l *loser) done() bool { return l.hasRecent && l.hasTransaction }

// Rewind begins a rewind to endOffset. The table does not change until Apply.
func (t *Table) Rewind(endOffset int64) *Rewind {
	r := &Rewind{end: endOffset, losers: map[int64]*loser{}}
	for id, s := range t.sessions {
		if s.last < endOffset {
			continue
		}
		l := &loser{session: newSession(s.first)}
		// A coordinator stays deposed even if the marker that said so is lost.
		l.seenMillis, l.coordinatorEpoch = s.seenMillis, s.coordinatorEpoch
		r.losers[id] = l
		r.lacking++
	}
	return r
}

// Done reports whether older batches can change nothing.
func (r *Rewind) Done() bool { return r.lacking == 0 }

// Show takes the log's batches, newest first.
func (r *Rewind) Show(header batch.Batch) {
	l := r.losers[header.ProducerID()]
	if l == nil || l.done() {
		return
	}
	if header.NextOffset() <= r.end {
		l.show(header)
	}
	if header.BaseOffset() == l.first && header.ProducerEpoch() == 0 && header.BaseSequence() == 0 {
		l.hasRecent, l.hasTransaction = true, true // the producer's very first batch
	}
	if l.done() {
		r.lacking--
	}
}

func (l *loser) show(header batch.Batch) {
	l.noteLast(header.ProducerEpoch(), header.BaseOffset(), header.MaxTimestamp())
	l.first = min(l.first, header.BaseOffset())
	switch {
	case header.ProducerEpoch() != l.epoch:
		l.hasRecent, l.sequenceKnown = true, true
	case header.Control():
	case header.BaseSequence() == batch.NoSequence:
		l.hasRecent = true
	default:
		l.noteRecent(written(header))
	}
	if header.Control() || !header.Transactional() {
		l.hasTransaction = true
	}
	l.noteTransaction(batch.Stamp{Offset: header.BaseOffset(), Timestamp: header.MaxTimestamp()})
}

func (l *loser) noteLast(epoch int16, offset, timestamp int64) {
	if offset > l.last {
		l.epoch, l.last, l.lastTimestamp = epoch, offset, timestamp
	}
}

func (l *loser) noteRecent(w Written) {
	if !l.hasRecent && (len(l.recent) == 0 || w.BaseOffset < l.recent[0].BaseOffset) {
		l.recent = slices.Insert(l.recent, 0, w)
		l.hasRecent, l.sequenceKnown = len(l.recent) == remembered || w.BaseSequence == 0, true
	}
}

func (l *loser) noteTransaction(start batch.Stamp) {
	if !l.hasTransaction && (!l.inTransaction() || start.Offset < l.transaction.Offset) {
		l.transaction = start
	}
}

// ShowTable takes what a table remembers, where the log leaves off. Newer tables come first.
func (r *Rewind) ShowTable(t *Table) {
	for id, l := range r.losers {
		s := t.sessions[id]
		if s == nil {
			continue
		}
		if s.last < r.end {
			l.noteLast(s.epoch, s.last, s.lastTimestamp)
			l.sequenceKnown = l.sequenceKnown || s.sequenceKnown || s.epoch < l.epoch
		}
		for _, w := range slices.Backward(s.recent) {
			if w.NextOffset() > r.end {
				continue
			}
			if l.noteLast(s.epoch, w.BaseOffset, w.MaxTimestamp); s.epoch == l.epoch {
				l.noteRecent(w)
			}
		}
		if s.inTransaction() && s.transaction.Offset < r.end {
			l.noteLast(s.epoch, s.transaction.Offset, s.transaction.Timestamp)
			l.noteTransaction(s.transaction)
		}
	}
}

// Apply puts what the rewind has found into the table that it began from.
func (r *Rewind) Apply(t *Table) {
	for id, l := range r.losers {
		if l.last == none {
			delete(t.sessions, id)
		} else {
			t.put(id, l.session)
		}
	}
	t.holds = slices.DeleteFunc(t.holds, func(h hold) bool { return h.marker >= r.end })
	t.forgottenEnd = min(t.forgottenEnd, r.end)
	t.listOpen()
}
