package producer

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
)

// maxNewcomers bounds what producers that never get to write can make a table hold.
const maxNewcomers = 1024

// Terms say what is known of a transactional batch from outside the log.
type Terms struct {
	// EpochPerTransaction means that the transaction's marker has a higher epoch
	// than its data, as it always has in the second protocol.
	EpochPerTransaction bool
	// Verified means that the transaction was found to be open at some moment
	// after the log had ended at VerifiedFrom.
	Verified     bool
	VerifiedFrom int64
}

// Check decides whether b may be appended. If b is a retry, it returns the
// original, or for a marker a batch that came after the original. It changes
// nothing, because the append may yet fail.
func (t *Table) Check(b batch.Batch, terms Terms) (original Written, isRetry bool, err error) {
	id := b.ProducerID()
	if id < 0 {
		return Written{}, false, nil
	}
	s := t.sessions[id]
	if b.Control() {
		return s.checkMarker(b, terms)
	}
	if s != nil {
		if b.ProducerEpoch() < s.epoch {
			return Written{}, false, refusal.New(kerr.InvalidProducerEpoch, "producer %d sent epoch %d after epoch %d", id, b.ProducerEpoch(), s.epoch)
		}
		for _, w := range s.recent {
			if w.BaseSequence == b.BaseSequence() && w.LastOffsetDelta == b.LastOffsetDelta() && b.ProducerEpoch() == s.epoch {
				return w, true, nil
			}
		}
	}
	if b.Transactional() && t.endedSinceVerified(s, terms) {
		return Written{}, false, refusal.New(kerr.InvalidTxnState, "the transaction of producer %d ended before this batch could be written", id)
	}
	if due := t.dueSequence(s, b, terms); b.BaseSequence() != due {
		return Written{}, false, refusal.New(kerr.OutOfOrderSequenceNumber, "producer %d sent sequence %d where %d was due", id, b.BaseSequence(), due)
	}
	if s != nil && s.inTransaction() && !b.Transactional() {
		return Written{}, false, refusal.New(kerr.InvalidTxnState, "producer %d has a transaction open, and sent a batch outside it", id)
	}
	return Written{}, false, nil
}

// checkMarker takes a nil session for a producer that is not known.
func (s *session) checkMarker(b batch.Batch, terms Terms) (later Written, isRetry bool, err error) {
	m, _ := b.Marker()
	switch {
	case s == nil:
	case m.CoordinatorEpoch < s.coordinatorEpoch:
		return Written{}, false, refusal.New(kerr.TransactionCoordinatorFenced,
			"the marker for producer %d is from coordinator epoch %d, after one from epoch %d", m.ProducerID, m.CoordinatorEpoch, s.coordinatorEpoch)
	case m.ProducerEpoch < s.epoch, m.ProducerEpoch == s.epoch && terms.EpochPerTransaction:
		// Whatever is open now is a later transaction than the one that this marker ends.
		return Written{BaseOffset: s.last, MaxTimestamp: s.lastTimestamp}, true, nil
	}
	return Written{}, false, nil
}

func (t *Table) endedSinceVerified(s *session, terms Terms) bool {
	switch {
	case !terms.Verified:
		return false
	case s == nil:
		return t.forgottenEnd > terms.VerifiedFrom
	case terms.EpochPerTransaction:
		// The epoch tells. A marker that left it valid ended the transaction before.
		return false
	}
	return s.marker >= terms.VerifiedFrom
}

// dueSequence returns b's own sequence if any would do.
func (t *Table) dueSequence(s *session, b batch.Batch, terms Terms) int32 {
	switch {
	case b.BaseSequence() == batch.NoSequence:
		return batch.NoSequence
	case s != nil && s.epoch == b.ProducerEpoch() && len(s.recent) > 0:
		return s.recent[len(s.recent)-1].nextSequence()
	case s != nil && (s.sequenceKnown || s.epoch < b.ProducerEpoch()), b.Transactional() && terms.EpochPerTransaction:
		return 0
	}
	// The producer's batches may have expired or been deleted, so it is believed.
	if n, found := t.newcomers[b.ProducerID()]; found && n.epoch == b.ProducerEpoch() {
		return min(n.sequence, b.BaseSequence())
	}
	return b.BaseSequence()
}

// newcomer is the lowest sequence that an unknown producer has tried to write.
type newcomer struct {
	epoch      int16
	sequence   int32
	seenMillis int64
}

// Expect notes a batch that is about to be verified. If that fails for a passing
// reason, the producer's next batch must not be taken for its first.
func (t *Table) Expect(id int64, epoch int16, sequence int32, nowMillis int64) {
	if s := t.sessions[id]; s != nil && s.sequenceKnown || sequence == batch.NoSequence {
		return
	}
	if n, found := t.newcomers[id]; found && (epoch < n.epoch || epoch == n.epoch && sequence > n.sequence) {
		return
	}
	if t.newcomers == nil || len(t.newcomers) >= maxNewcomers {
		t.newcomers = map[int64]newcomer{}
	}
	t.newcomers[id] = newcomer{epoch, sequence, nowMillis}
}

// InTransaction reports whether the producer has a transaction open in that epoch.
func (t *Table) InTransaction(id int64, epoch int16) bool {
	s := t.sessions[id]
	return s != nil && s.epoch == epoch && s.inTransaction()
}
