package producer

import (
	"slices"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
)

// Rewind works out a table as of an earlier end of its log. A producer that
// loses batches may retry older ones, which the table has already forgotten, so
// the rewind is shown the log backwards until it has found them.
type Rewind struct {
	end     int64
	losers  map[int64]*session // here recent may be empty
	lacking map[int64]bool
}

// Rewind begins a rewind to endOffset. The table does not change until Apply.
func (t *Table) Rewind(endOffset int64) *Rewind {
	r := &Rewind{end: endOffset, losers: map[int64]*session{}, lacking: map[int64]bool{}}
	for id, s := range t.sessions {
		if s.recent[len(s.recent)-1].NextOffset() > endOffset {
			r.losers[id], r.lacking[id] = &session{seenMillis: s.seenMillis}, true
		}
	}
	r.ShowTable(t)
	return r
}

// Done reports whether older batches can change nothing.
func (r *Rewind) Done() bool { return len(r.lacking) == 0 }

// Show takes the log's batches, newest first.
func (r *Rewind) Show(header batch.Batch) {
	r.show(header.ProducerID(), header.ProducerEpoch(), written(header))
}

// ShowTable takes the batches that a snapshot remembers, where the log leaves off.
func (r *Rewind) ShowTable(t *Table) {
	for id := range r.lacking {
		if s := t.sessions[id]; s != nil {
			for _, w := range slices.Backward(s.recent) {
				r.show(id, s.epoch, w)
			}
		}
	}
}

func (r *Rewind) show(id int64, epoch int16, w Written) {
	if !r.lacking[id] {
		return
	}
	s := r.losers[id]
	switch {
	case w.NextOffset() > r.end:
		if epoch == 0 && w.BaseSequence == 0 {
			delete(r.lacking, id) // the producer's very first batch
		}
	case len(s.recent) > 0 && w.BaseOffset >= s.recent[0].BaseOffset: // already known
	case len(s.recent) > 0 && epoch != s.epoch:
		delete(r.lacking, id)
	default:
		s.epoch, s.recent = epoch, slices.Insert(s.recent, 0, w)
		if len(s.recent) == remembered || w.BaseSequence == 0 {
			delete(r.lacking, id)
		}
	}
}

// Apply puts what the rewind has found into the table that it began from.
func (r *Rewind) Apply(t *Table) {
	for id, s := range r.losers {
		if len(s.recent) == 0 {
			delete(t.sessions, id)
		} else {
			t.put(id, s)
		}
	}
}
