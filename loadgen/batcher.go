package loadgen

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// maxDoomed bounds the messages of a transaction that is begun to be aborted.
const maxDoomed = 16

// batcher puts a sender's messages into transactions. Only its loop uses it.
type batcher struct {
	writer *writer
	// current is nil from a transactor's failure until the next is open.
	current *transactor
	// txn is zero between transactions. The open one is committed at closeAt.
	txn     history.TxnID
	closeAt time.Duration
	// held are the scheduled messages of the open transaction.
	held []timing

	// owedAborts grows with each commit, and a transaction is aborted when it reaches 1.
	owedAborts float64
	random     *rand.Rand
}

// timing is what the meter needs of a send.
type timing struct {
	due, began time.Duration
	bytes      int
}

// begin reports false if the context ended before a transaction was open.
func (s *sender) begin(ctx context.Context) bool {
	b := s.batcher
	defer s.blameBrokerSince(s.clock.now())
	for {
		if b.current == nil && !s.reopen(ctx) {
			return false
		}
		err := b.current.Begin()
		if err == nil {
			b.txn, b.closeAt = b.current.txn, s.clock.now()+s.workload.Groups.CommitInterval
			return true
		}
		s.discard(err)
	}
}

// reopen also settles whatever the last transactor left open.
func (s *sender) reopen(ctx context.Context) bool {
	b := s.batcher
	for retry.Pause(ctx, errorPause) {
		t, err := b.writer.open(ctx, s.complete)
		if err == nil {
			b.current, s.producer = t, t
			s.id, s.sequence = b.writer.g.newProducerNumber(), 0
			return true
		}
		s.noteError(err)
	}
	return false
}

func (s *sender) discard(err error) {
	s.noteError(err)
	s.batcher.current.Close()
	s.batcher.current = nil
}

// commit is when a transaction's messages count as acknowledged. It outlasts
// the sender's own context, which ends with the schedule.
func (s *sender) commit() {
	b := s.batcher
	if b == nil || b.txn == 0 {
		return
	}
	s.flushLags()
	defer s.blameBrokerSince(s.clock.now())
	ctx, cancel := b.ending()
	defer cancel()
	outcome, err := b.current.Commit(ctx)
	s.meter.ended(b.held, outcome, s.clock.now())
	if outcome != history.OK {
		s.discard(err)
	}
	b.txn, b.held = 0, b.held[:0]
	b.owedAborts += s.workload.Aborts / (1 - s.workload.Aborts)
}

func (b *batcher) ending() (context.Context, context.CancelFunc) {
	return context.WithTimeout(b.writer.g.alive, max(b.writer.g.workload.Drain, transactionTimeout))
}

// abortIfOwed sends messages that no reader may ever see. They are outside the
// schedule, so that the rate asked for is the rate that is committed.
func (s *sender) abortIfOwed(ctx context.Context) {
	b := s.batcher
	if b.owedAborts < 1 || !s.begin(ctx) {
		return
	}
	b.owedAborts--
	defer s.blameBrokerSince(s.clock.now())
	for range 1 + b.random.IntN(maxDoomed) {
		if len(s.spare) == 0 && !s.awaitSlot(ctx) {
			break
		}
		_, round, role := s.share.turn(b.random.Uint64N(1 << 20))
		s.send(round, role, s.clock.now(), s.clock.now())
	}
	b.txn = 0
	b.writer.g.counts.doomed.Add(1)
	ending, cancel := b.ending()
	defer cancel()
	if err := b.current.Abort(ending); err != nil {
		s.discard(err)
	}
}

// settle leaves no transaction open, since one would hold up every reader.
func (s *sender) settle() {
	if s.commit(); s.batcher != nil && s.batcher.current == nil {
		ctx, cancel := s.batcher.ending()
		defer cancel()
		s.reopen(ctx)
	}
}

func (s *sender) blameBrokerSince(from time.Duration) { s.blame.waited(s.clock.now() - from) }
