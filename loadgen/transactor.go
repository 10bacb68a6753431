package loadgen

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	transactionTimeout = 15 * time.Second
	// hangingAfter allows for Kafka, which looks for expired transactions every 10 s.
	hangingAfter = transactionTimeout + 15*time.Second
)

// writer is one transactional id, which its transactors hold one after another.
type writer struct {
	g      *Generator
	id     string
	number uint32
	epochs atomic.Int32
	begun  atomic.Uint64
}

func (g *Generator) newWriter(name string) *writer {
	return &writer{g: g, id: g.workload.Groups.Prefix + "-" + name, number: g.counts.writers.Add(1)}
}

// open numbers the epochs itself: all that a check needs is which fenced which.
func (w *writer) open(ctx context.Context, done client.Completion) (*transactor, error) {
	inner, err := w.g.transactions.Transactor(ctx, w.id, transactionTimeout, done)
	if err != nil {
		return nil, err
	}
	t := &transactor{Transactor: inner, writer: w, epoch: w.epochs.Add(1)}
	t.record(history.TxnInit, 0)
	return t, nil
}

// transactor wraps the driver's, to record how its transactions begin and end.
type transactor struct {
	client.Transactor
	writer *writer
	epoch  int32
	txn    history.TxnID
}

func (t *transactor) record(kind history.Kind, outcome history.Outcome) {
	g := t.writer.g
	g.marks.record(history.Event{Kind: kind, At: g.clock.now(), Txn: t.txn, Tag: uint64(t.writer.number), Generation: t.epoch, Outcome: outcome})
}

func (t *transactor) Begin() error {
	if err := t.Transactor.Begin(); err != nil {
		return err
	}
	t.txn = history.NewTxnID(t.writer.number, t.writer.begun.Add(1)-1)
	t.writer.g.counts.begun.Add(1)
	t.record(history.TxnBegin, 0)
	return nil
}

func (t *transactor) Commit(ctx context.Context) (history.Outcome, error) {
	t.record(history.TxnCommit, 0)
	outcome, err := t.Transactor.Commit(ctx)
	t.record(history.TxnEnd, outcome)
	t.writer.g.counts.transactions[outcome].Add(1)
	return outcome, err
}

func (t *transactor) Abort(ctx context.Context) error {
	t.record(history.TxnAbort, 0)
	err := t.Transactor.Abort(ctx)
	t.record(history.TxnEnd, okOrUnknown(err))
	return err
}

func okOrUnknown(err error) history.Outcome {
	if err != nil {
		return history.Unknown
	}
	return history.OK
}

// stageTransactions gives a worker's consume loop its transactors.
type stageTransactions struct {
	client.Transactions
	w *worker
}

func (s stageTransactions) Transactor(ctx context.Context, _ string, _ time.Duration, done client.Completion) (client.Transactor, error) {
	out := s.w.g.newOutlet(done)
	t, err := s.w.seat.writer.open(ctx, out.complete)
	if err != nil {
		return nil, err
	}
	out.Producer, s.w.outlet = t, out
	return &stageTransactor{transactor: t, out: out, w: s.w}, nil
}

// stageTransactor is where a worker with transactions crashes or becomes a
// zombie: with its results sent and its offsets added, just short of the commit.
type stageTransactor struct {
	*transactor
	out  *outlet
	w    *worker
	next []history.Position
}

func (t *stageTransactor) Send(token uint32, m client.Message) {
	t.out.txn = t.txn
	t.out.Send(token, m)
}

func (t *stageTransactor) Close() { t.out.Close() }

func (t *stageTransactor) Offsets(ctx context.Context, of client.Membership, next []history.Position, _ uint64) error {
	c := t.w.newCommit(next)
	err := t.transactor.Offsets(ctx, of, next, c.tag)
	c.at, c.txn, c.generation, c.outcome = t.w.g.clock.now(), t.txn, of.Generation, okOrUnknown(err)
	t.w.recordCommit(c)
	t.next = next
	return err
}

func (t *stageTransactor) Commit(ctx context.Context) (outcome history.Outcome, err error) {
	w := t.w
	if len(w.results) > 0 {
		if err := w.crashIfAsked([]client.Delivery{*w.results[0].input}); err != nil {
			w.end()
			return history.Rejected, err
		}
		select {
		case fenced := <-w.group.zombies:
			defer close(fenced)
			defer w.end()
			if !t.awaitSuccessor(ctx) {
				return history.Rejected, errors.Join(ctx.Err(), w.seat.staying.Err())
			}
			defer func() { fenced <- outcome == history.Rejected || errors.Is(err, client.ErrFenced) }()
		default:
		}
	}
	if outcome, err = t.transactor.Commit(ctx); outcome == history.OK {
		for _, p := range t.next {
			w.sub.advance(p)
		}
	} else {
		w.group.unsure.Store(true)
	}
	return outcome, err
}

// awaitSuccessor stands still, as in a long pause, until another worker has the seat and its id.
func (t *stageTransactor) awaitSuccessor(ctx context.Context) bool {
	w := t.w
	w.replaced = true
	w.group.fill(w.seat)
	for t.writer.epochs.Load() == t.epoch {
		if !retry.Pause(ctx, pollEvery) || w.seat.staying.Err() != nil {
			return false
		}
	}
	return true
}
