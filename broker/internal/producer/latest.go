package producer

import "github.com/brokerlab/brokerlab/broker/internal/batch"

// Latest is how far one producer has come in some part of a log. The zero Latest has seen nothing.
type Latest struct {
	epoch int16
	// Where the last batch begins, and the last that has a sequence.
	last, numbered int64
}

// Note takes the producer's batches in order.
func (l *Latest) Note(header batch.Batch) {
	l.epoch, l.last = header.ProducerEpoch(), header.BaseOffset()
	if header.BaseSequence() != batch.NoSequence {
		l.numbered = header.BaseOffset()
	}
}

// Outdates reports whether later batches say all that this one does of its producer's epoch and sequence.
func (l Latest) Outdates(header batch.Batch) bool {
	at := header.BaseOffset()
	return l.numbered > at || l.last > at && (header.BaseSequence() == batch.NoSequence || l.epoch > header.ProducerEpoch())
}

// MayNeed reports whether a table that is built again from the log might need this
// header. Only batches below committedEnd rule that out, as the others can yet be lost.
func (t *Table) MayNeed(header batch.Batch, committedEnd int64) bool {
	s := t.sessions[header.ProducerID()]
	if s == nil {
		return false
	}
	latest := Latest{epoch: s.epoch}
	for _, w := range s.recent {
		if w.NextOffset() <= committedEnd {
			latest.last, latest.numbered = w.BaseOffset, w.BaseOffset
		}
	}
	if s.last < committedEnd {
		latest.last = s.last
	}
	return !latest.Outdates(header)
}
