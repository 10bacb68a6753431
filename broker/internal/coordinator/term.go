package coordinator

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
)

// maxHeldSteps bounds the steps that wait for a commit.
const maxHeldSteps = 1 << 14

var errAbandoned = errors.New("an operation panicked")

// Term is the life of one machine. It never outlasts a leader epoch.
type Term[M Machine] struct {
	shard *shard[M]
	ctx   context.Context
	end   context.CancelCauseFunc
	work  sync.WaitGroup
	wake  chan struct{} // tells the releasing goroutine that held has something

	mu      sync.Mutex // taken before the partition's
	machine M
	step    Step
	logEnd  int64
	held    []heldStep
	timer   *time.Timer
	armed   time.Time // when timer fires, or zero
}

// heldStep is the effects that wait for the log to be committed up to offset.
type heldStep struct {
	offset  int64
	effects []func()
}

func newTerm[M Machine](s *shard[M]) *Term[M] {
	t := &Term[M]{shard: s, wake: make(chan struct{}, 1)}
	t.ctx, t.end = context.WithCancelCause(s.ctx)
	t.machine = s.options.New(t)
	return t
}

// Partition names the partition that holds the machine's log.
func (t *Term[M]) Partition() controller.PartitionID { return t.shard.lead.ID() }

// Epoch returns the partition's leader epoch, which ranks this coordinator among those before and after it.
func (t *Term[M]) Epoch() int32 { return t.shard.lead.Epoch() }

// Go is for an effect to start work that blocks. Its context ends with the
// term, and this node starts no other term in the same epoch until it has returned.
func (t *Term[M]) Go(work func(context.Context)) { t.work.Go(func() { work(t.ctx) }) }

// Do is the Runtime's, but fails once this machine has been thrown away.
func (t *Term[M]) Do(ctx context.Context, operation func(M, *Step)) error {
	return t.do(ctx, Transaction{ProducerID: NoProducer}, operation)
}

// Post runs an operation without waiting for its commit, and however many steps wait.
// It does nothing once the machine has been thrown away.
func (t *Term[M]) Post(operation func(M, *Step)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = t.run(Transaction{ProducerID: NoProducer}, operation)
}

func (t *Term[M]) do(ctx context.Context, tx Transaction, operation func(M, *Step)) error {
	_, err := ask(ctx, t, tx, func(m M, step *Step, reply func(struct{})) {
		operation(m, step)
		reply(struct{}{})
	})
	return err
}

func ask[M Machine, T any](ctx context.Context, t *Term[M], tx Transaction, operation func(M, *Step, func(T))) (result T, err error) {
	replied := make(chan T, 1)
	reply := func(result T) {
		t.step.After(func() {
			select {
			case replied <- result:
			default:
			}
		})
	}
	if err := t.admit(tx, func(m M, step *Step) { operation(m, step, reply) }); err != nil {
		return result, err
	}
	select {
	case result = <-replied:
		return result, nil
	case <-t.ctx.Done():
		err = refusalFor(context.Cause(t.ctx))
	case <-ctx.Done():
		err = kerr.CoordinatorNotAvailable
	}
	if len(replied) > 0 {
		return <-replied, nil
	}
	return result, err
}

func (t *Term[M]) admit(tx Transaction, operation func(M, *Step)) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.held) >= maxHeldSteps {
		return kerr.CoordinatorNotAvailable
	}
	return t.run(tx, operation)
}

// refusalFor returns what clients are told of a failed write, or of a term's end.
func refusalFor(cause error) error {
	if errors.Is(cause, kerr.NotEnoughReplicas) || errors.Is(cause, kerr.NotEnoughReplicasAfterAppend) {
		return kerr.CoordinatorNotAvailable
	}
	return kerr.NotCoordinator
}

// run takes one step. It needs mu.
func (t *Term[M]) run(tx Transaction, operation func(M, *Step)) error {
	if t.ctx.Err() != nil {
		return refusalFor(context.Cause(t.ctx))
	}
	t.step = Step{Now: time.Now(), WallMillis: t.shard.options.Wall().UnixMilli()}
	returned := false
	defer func() {
		if t.step = (Step{}); !returned {
			t.end(errAbandoned)
		}
	}()
	operation(t.machine, &t.step)
	err := t.write(tx)
	returned = true
	if err != nil {
		return err
	}
	t.hold(t.step.Effects)
	t.arm()
	return nil
}

// hold runs effects at once if nothing is uncommitted, and queues them otherwise. It needs mu.
func (t *Term[M]) hold(effects []func()) {
	switch {
	case len(effects) == 0:
	case len(t.held) == 0 && t.shard.lead.Committed(t.logEnd):
		runAll(effects)
	default:
		t.held = append(t.held, heldStep{t.logEnd, effects})
		select {
		case t.wake <- struct{}{}:
		default:
		}
	}
}

func runAll(effects []func()) {
	for _, effect := range effects {
		effect()
	}
}

func (t *Term[M]) releaseUntilEnd() {
	for committed := int64(0); ; {
		next, more := t.release(committed)
		if !more {
			select {
			case <-t.wake:
				continue
			case <-t.ctx.Done():
				return
			}
		}
		if err := t.shard.lead.AwaitCommit(t.ctx, next); err != nil {
			t.end(err)
			return
		}
		committed = next
	}
}

// release runs the effects that waited for committed, and returns what the next ones wait for.
func (t *Term[M]) release(committed int64) (next int64, more bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for ; len(t.held) > 0 && t.ctx.Err() == nil; t.held = t.held[1:] {
		// A read may have been queued because this node no longer leads.
		if next = t.held[0].offset; next > committed || !t.shard.lead.Committed(next) {
			return next, true
		}
		runAll(t.held[0].effects)
		t.held[0] = heldStep{}
	}
	return 0, false
}

// arm only ever brings the timer nearer: a deadline that is put off, as by every
// heartbeat, costs one early tick. It needs mu.
func (t *Term[M]) arm() {
	deadline := t.machine.Deadline()
	if deadline.IsZero() || !t.armed.IsZero() && !deadline.Before(t.armed) {
		return
	}
	if t.armed = deadline; t.timer != nil {
		t.timer.Reset(time.Until(deadline))
		return
	}
	t.timer = time.AfterFunc(time.Until(deadline), func() {
		t.Post(func(m M, step *Step) {
			t.armed = time.Time{}
			m.Tick(step)
		})
	})
}

// finish ends the term, if nothing has yet, and waits for its work.
func (t *Term[M]) finish() {
	t.end(kerr.NotCoordinator)
	t.mu.Lock()
	if t.held = nil; t.timer != nil {
		t.timer.Stop()
	}
	t.mu.Unlock()
	t.work.Wait()
}
