package client

import (
	"context"
	"errors"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// Transactions is a Driver that can send messages and commit offsets atomically.
type Transactions interface {
	// Transactor fences every earlier one with this id, and returns once their
	// last transaction has ended, one way or the other. The system aborts a
	// transaction that is open for longer than timeout; zero means 10 s.
	Transactor(ctx context.Context, id string, timeout time.Duration, done Completion) (Transactor, error)
	// StableEnds is Log.Ends for ReadCommitted: each partition ends where its
	// first open transaction begins.
	StableEnds(context.Context) ([]history.Position, error)
}

// Transactor is a Producer that sends only between Begin and Commit or Abort.
// A send's Completion says that it was written, not that it was committed.
//
// After Commit or Abort returns an error, the Transactor is spent: close it, and
// open another with its id, which settles the transaction. Close aborts nothing,
// so with a transaction open it is what a crash would be.
type Transactor interface {
	Producer
	Begin() error
	// Offsets adds a group's commit to the transaction, as Member.Commit would
	// make it. It fails if the generation has passed. After an error, Abort.
	Offsets(ctx context.Context, of Membership, next []history.Position, tag uint64) error
	// Commit waits for the sends. The outcome is Rejected only if the transaction
	// can never be committed, as after a failure of a send or of Offsets.
	Commit(context.Context) (history.Outcome, error)
	// Abort waits for the sends. Even if it fails, the transaction is never committed.
	Abort(context.Context) error
}

// ErrFenced is wrapped by the errors of a Transactor whose id another has taken.
// Kafka says the same of one whose transaction timed out.
var ErrFenced = errors.New("the transactional id was taken over, or its transaction timed out")

// Isolation says whether a consumer sees transactions that are open or aborted.
type Isolation uint8

// The isolation levels.
const (
	ReadUncommitted Isolation = iota
	ReadCommitted
)
