package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// Stage turns the messages that a member receives into others, in transactions.
type Stage struct {
	// Transactions is typically the Driver.
	Transactions Transactions
	// ID and Timeout are passed to Transactions.Transactor. Each running instance
	// needs an ID of its own. One that keeps it over a restart need not wait for
	// its last transaction to time out.
	ID      string
	Timeout time.Duration
	Buffer  Buffer
	// Transform is a Handler that sends its results to out. It may be given a
	// message again, but what it sends is committed once. An error ends the loop.
	Transform func(ctx context.Context, batch []Delivery, out *Sender) error
	// Ended, if set, follows each Transform that returned nil, for a stage that
	// keeps state. After OK, keep the batch's changes; after Rejected, drop them.
	// After Unknown, load the state again: the transaction has ended by then,
	// unless the loop is about to return.
	Ended func(history.Outcome)
}

// ExactlyOnce commits each batch's offsets in one transaction with what the
// stage sent for it. Join with ReadCommitted, and read the results likewise.
// It also returns if the stage is fenced, with an error that wraps ErrFenced.
func (l Loop) ExactlyOnce(ctx context.Context, m Member, stage Stage) error {
	if stage.Transactions == nil || stage.ID == "" || stage.Transform == nil {
		return errors.New("a stage needs Transactions, an ID and a Transform")
	}
	r := &stageRun{Stage: stage, loop: l, member: m}
	if err := r.open(ctx); err != nil {
		return err
	}
	defer func() { r.out.Close() }()
	return l.consume(ctx, m, func(b *batch) error { return r.step(ctx, b) })
}

// stageRun is a Stage with its present transactor, which out sends to and closes.
type stageRun struct {
	Stage
	loop   Loop
	member Member
	txn    Transactor
	out    *Sender
}

func (r *stageRun) open(ctx context.Context) error {
	out, err := NewSender(ctx, func(ctx context.Context, done Completion) (_ Producer, err error) {
		r.txn, err = r.Transactions.Transactor(ctx, r.ID, r.Timeout, done)
		return r.txn, err
	}, r.Buffer)
	if err == nil {
		r.out = out
	}
	return err
}

func (r *stageRun) step(ctx context.Context, b *batch) error {
	if err := r.txn.Begin(); err != nil {
		r.member.Seek(b.first)
		return r.recover(ctx, err, true)
	}
	err := b.process(ctx, func(ctx context.Context, messages []Delivery) error { return r.Transform(ctx, messages, r.out) })
	if err != nil {
		// The stage's own error says more, and an abort that fails is made up for by the timeout.
		_ = r.abort(ctx)
		return err
	}
	outcome, spent, err := r.commit(ctx, b)
	switch outcome {
	case history.OK:
	case history.Rejected:
		r.member.Seek(b.first)
		err = r.recover(ctx, err, spent)
	default:
		// Only the group's offsets can tell, once a new transactor has settled the matter.
		err = r.recover(ctx, err, spent)
		r.member.Rewind()
	}
	if r.Ended != nil && len(b.messages) > 0 {
		r.Ended(outcome)
	}
	return err
}

func (r *stageRun) commit(ctx context.Context, b *batch) (_ history.Outcome, spent bool, err error) {
	if err = r.out.Flush(ctx); err == nil {
		err = r.txn.Offsets(ctx, r.member.Membership(), b.next, 0)
	}
	if err != nil {
		aborting := r.abort(ctx)
		return history.Rejected, aborting != nil, errors.Join(err, aborting)
	}
	outcome, err := r.txn.Commit(ctx)
	return outcome, outcome != history.OK, err
}

// abort is tried even after the context has ended, since an open transaction holds up every reader.
func (r *stageRun) abort(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWordTimeout)
	defer cancel()
	return r.txn.Abort(ctx)
}

// recover returns nil once the next transaction can begin.
func (r *stageRun) recover(ctx context.Context, trouble error, spent bool) error {
	for {
		if errors.Is(trouble, ErrFenced) {
			return fmt.Errorf("stage %s: %w", r.ID, trouble)
		}
		if err := r.loop.survive(ctx, trouble); err != nil || !spent {
			return err
		}
		r.out.Close()
		if trouble = r.open(ctx); trouble == nil {
			return nil
		}
	}
}
