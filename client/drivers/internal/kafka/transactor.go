package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

var (
	errNoTransaction = errors.New("no transaction is open")
	errClosed        = errors.New("the transactor is closed")
)

// transactor leaves sends, and the end of a transaction that has any, to the
// library. Offsets are its own work, since the library ties them to its own consumer.
type transactor struct {
	*producer
	driver      *driver
	id          string
	coordinator *coordinator
	groups      map[string]*coordinator
	// report is the caller's Completion.
	report client.Completion
	// sendFailure is the first, and endAttempts counts the library's EndTxn requests.
	sendFailure atomic.Pointer[error]
	endAttempts atomic.Int32
	// spent is why no transaction can begin any more.
	spent error
	open  *transaction
}

type transaction struct {
	sent, hasOffsets bool
	offsetsFailure   error
	// unanswered is the error of a request that may still arrive. Only a new epoch makes it harmless.
	unanswered error
}

var _ kgo.HookBrokerWrite = (*transactor)(nil)

// awaitTransactions waits out the first start of the transaction coordinators.
func (d *driver) awaitTransactions(ctx context.Context) error {
	if !d.spec.Transactions {
		return nil
	}
	c := transactionCoordinator(d.conn, d.spec.Destinations[0])
	if err := untilAnswered(ctx, func() error { return c.locate(ctx) }); err != nil {
		return fmt.Errorf("waiting for a transaction coordinator: %w", err)
	}
	return nil
}

func (d *driver) Transactor(ctx context.Context, id string, timeout time.Duration, done client.Completion) (client.Transactor, error) {
	if err := d.abilities.transactions(); err != nil {
		return nil, err
	}
	if !d.spec.Idempotence {
		return nil, unsupported.Errorf("transactions need idempotence and acks=all")
	}
	if id == "" {
		return nil, errors.New("a transactor needs an id")
	}
	t := &transactor{driver: d, id: id, report: done, groups: map[string]*coordinator{}}
	noting := func(token uint32, at history.Position, outcome history.Outcome, err error) {
		if err != nil {
			err = markFenced(err)
			t.sendFailure.CompareAndSwap(nil, new(err))
		}
		done(token, at, outcome, err)
	}
	var err error
	t.producer, err = d.newProducer(ctx, noting, kgo.TransactionalID(id), kgo.TransactionTimeout(cmp.Or(timeout, 10*time.Second)), kgo.WithHooks(t))
	if err != nil {
		return nil, fmt.Errorf("opening transactor %s: %w", id, err)
	}
	t.coordinator = transactionCoordinator(t.conn, id)
	return t, nil
}

func (t *transactor) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key == kmsg.EndTxn.Int16() {
		t.endAttempts.Add(1)
	}
}

func markFenced(err error) error {
	if isAny(err, kerr.ProducerFenced, kerr.InvalidProducerEpoch) && !errors.Is(err, client.ErrFenced) {
		return fmt.Errorf("%w: %w", client.ErrFenced, err)
	}
	return err
}

func (t *transactor) Begin() error {
	if t.open != nil {
		return errors.New("a transaction is open already")
	}
	if t.spent == nil {
		t.spent = markFenced(t.conn.BeginTransaction())
	}
	if t.spent != nil {
		return fmt.Errorf("beginning a transaction of %s: %w", t.id, t.spent)
	}
	t.open = new(transaction)
	return nil
}

func (t *transactor) Send(token uint32, m client.Message) {
	if t.open == nil {
		t.report(token, history.Position{Topic: m.Destination, Offset: history.NoOffset}, history.Rejected, cmp.Or(t.spent, errNoTransaction))
		return
	}
	t.open.sent = true
	t.producer.Send(token, m)
}

func (t *transactor) Commit(ctx context.Context) (history.Outcome, error) {
	outcome, err := t.commit(ctx)
	return outcome, t.finish("committing", err)
}

func (t *transactor) commit(ctx context.Context) (history.Outcome, error) {
	if t.open == nil {
		return history.Rejected, cmp.Or(t.spent, errNoTransaction)
	}
	if err := t.conn.Flush(ctx); err != nil {
		return history.Rejected, err
	}
	if err := cmp.Or(t.failedSend(), t.open.offsetsFailure); err != nil {
		// This frees the readers early. If it fails, the next transactor or the timeout does.
		_, _ = t.end(ctx, false)
		return history.Rejected, err
	}
	attempts, err := t.end(ctx, true)
	return endOutcome(attempts, err), err
}

// endOutcome believes a refusal only of a first attempt. A later one may be
// refused just because the first went through.
func endOutcome(attempts int, err error) history.Outcome {
	switch {
	case err == nil:
		return history.OK
	case errors.Is(err, kerr.OperationNotAttempted) && attempts == 0,
		attempts == 1 && isAny(err, kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidTxnState, kerr.InvalidProducerIDMapping, kerr.TransactionAbortable):
		return history.Rejected
	default:
		return history.Unknown
	}
}

func (t *transactor) Abort(ctx context.Context) error {
	if t.open == nil {
		return t.finish("aborting", cmp.Or(t.spent, errNoTransaction))
	}
	err := t.conn.Flush(ctx)
	if err == nil {
		_, err = t.end(ctx, false)
	}
	// After a failed send, the library may think that there is nothing to abort.
	return t.finish("aborting", errors.Join(err, t.failedSend(), t.open.unanswered))
}

func (t *transactor) failedSend() error {
	if err := t.sendFailure.Load(); err != nil {
		return fmt.Errorf("a send failed: %w", *err)
	}
	return nil
}

func (t *transactor) end(ctx context.Context, commit bool) (attempts int, err error) {
	if t.open.hasOffsets && !t.open.sent {
		if attempts, err = t.endOffsetsOnly(ctx, commit); err != nil {
			return attempts, err
		}
	}
	t.endAttempts.Store(0)
	err = t.conn.EndTransaction(ctx, kgo.TransactionEndTry(commit))
	return attempts + int(t.endAttempts.Load()), err
}

func (t *transactor) finish(doing string, err error) error {
	t.open = nil
	if err == nil {
		return nil
	}
	t.spent = markFenced(err)
	return fmt.Errorf("%s a transaction of %s: %w", doing, t.id, t.spent)
}

func (t *transactor) Close() {
	if !errors.Is(t.spent, errClosed) {
		t.open, t.spent = nil, errClosed
		t.producer.Close()
	}
}
