// Package quorum owns the running of the controller over Raft: every node
// holds the metadata, and a decision made on any of them is durable on a
// majority before it is applied or answered.
//
// One goroutine, the loop, drives Raft, writes the log and applies entries. A
// second, the scout, talks to the peers outside Raft, to form the cluster, to
// join it, and to find out that this node's folder does not belong in it.
package quorum

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/peer"
	"github.com/brokerlab/brokerlab/broker/internal/refusal"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// Config says where a node keeps its log and how it reaches its peers.
type Config struct {
	FS vfs.FS
	// Dir exists, and holds only the quorum's files.
	Dir string
	// Network stays the caller's to close, after the quorum.
	Network *peer.Network
	Logger  *slog.Logger
	// SnapshotEvery is a number of entries; 0 means a default.
	SnapshotEvery int
}

var errClosed = errors.New("the quorum is closed")

// Quorum is safe for concurrent use.
type Quorum struct {
	config  Config
	store   *store
	scout   *scout
	machine *machine

	// life ends with Close or with a failure, which is then its cause.
	life    context.Context
	end     context.CancelCauseFunc
	failed  chan struct{}
	running sync.WaitGroup
	close   func() error

	leadership atomic.Pointer[leadership]
	voter      chan struct{}    // closed once this node is one
	committing chan struct{}    // held by one Commit at a time; a channel's waiters are served in order
	calls      chan func(*loop) // run by the loop
}

// Open returns once this node is a voter and has applied everything committed
// before the call. It waits for its peers as long as ctx allows.
func Open(ctx context.Context, c Config) (*Quorum, error) {
	s, err := openStore(c.FS, c.Dir, c.Network.Self(), nodesOf(c.Network))
	if err != nil {
		return nil, err
	}
	q := &Quorum{
		config: c, store: s, scout: startScout(c.Network, c.Logger, s.identity), machine: new(machine),
		failed: make(chan struct{}), voter: make(chan struct{}),
		committing: make(chan struct{}, 1), calls: make(chan func(*loop), maxCalls),
	}
	q.life, q.end = context.WithCancelCause(context.Background())
	q.leadership.Store(&leadership{superseded: make(chan struct{})})
	q.close = sync.OnceValue(func() error {
		q.end(errClosed)
		q.running.Wait()
		q.scout.stop()
		return q.store.close()
	})
	if err := q.start(ctx); err != nil {
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			err = fmt.Errorf("gave up waiting for %s: %w", q.scout.waitingFor(), err)
		}
		_ = q.Close()
		return nil, err
	}
	return q, nil
}

func (q *Quorum) start(ctx context.Context) error {
	if q.store.identity.Cluster == nil {
		if err := q.scout.findCluster(ctx, q.store.adopt); err != nil {
			return err
		}
	}
	l, err := newLoop(q)
	if err != nil {
		return err
	}
	stopMesh := l.mesh.Start()
	q.scout.attach(l.mesh.Redial, func(r report) { q.hint(func(l *loop) { l.admit(r) }) })
	q.running.Go(func() {
		q.end(l.run())
		if err := context.Cause(q.life); !errors.Is(err, errClosed) {
			q.config.Logger.Error("this node has left the quorum", "cause", err)
			close(q.failed)
		}
		stopMesh()
		q.scout.stop()
	})
	opened := make(chan struct{})
	if len(q.config.Network.Others()) > 0 {
		q.running.Go(func() { q.watchPeers(opened) })
	}
	if _, err := await(ctx, q, q.voter); err != nil {
		return err
	}
	if _, err := q.submit(ctx, &request{kind: barrier}); err != nil {
		return err
	}
	close(opened)
	return nil
}

// watchPeers has the scout work until Open returns, and whenever there is no
// leader, since a node that does not belong hears from none.
func (q *Quorum) watchPeers(opened <-chan struct{}) {
	settled := func() bool {
		select {
		case <-opened:
			_, known := q.Leader()
			return known
		default:
			return false
		}
	}
	for q.life.Err() == nil {
		if err := q.scout.watch(q.life, settled); err != nil {
			q.end(err)
		}
		if now := q.leadership.Load(); now.known {
			_, _ = await(q.life, q, now.superseded)
		}
	}
}

// await receives from c, unless ctx or the quorum ends first.
func await[T any](ctx context.Context, q *Quorum, c <-chan T) (value T, err error) {
	select {
	case value = <-c:
		return value, nil
	case <-ctx.Done():
		return value, ctx.Err()
	case <-q.life.Done():
		return value, context.Cause(q.life)
	}
}

// send sends on c, unless ctx or the quorum ends first.
func send[T any](ctx context.Context, q *Quorum, c chan<- T, value T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case c <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-q.life.Done():
		return context.Cause(q.life)
	}
}

// hint has the loop make a call, unless it is too busy. Whoever hints repeats it.
func (q *Quorum) hint(call func(*loop)) {
	select {
	case q.calls <- call:
	default:
	}
}

// ClusterID returns the id that was chosen when the cluster formed.
func (q *Quorum) ClusterID() string { return q.store.identity.Cluster.ID }

// Nodes returns the ids of all the cluster's nodes, in ascending order.
func (q *Quorum) Nodes() []int32 { return nodesOf(q.config.Network) }

// View calls read with this node's state, which it must neither change nor
// keep. All of it is committed, but it may be behind the other nodes'.
func (q *Quorum) View(read func(*controller.State)) {
	q.machine.view(func(state *controller.State, _ uint64) { read(state) })
}

// Observe calls observer with the current state, and then after each change,
// in order, one call at a time, before the Commit that made the change returns.
// The observer must be quick, must not keep the state, and must not call Commit.
func (q *Quorum) Observe(observer func(*controller.State)) { q.machine.observe(observer) }

// leadership is who leads, as far as this node knows.
type leadership struct {
	node       int32
	known      bool
	term       uint64
	superseded chan struct{}
}

// Leader returns the node that leads, as far as this one knows.
func (q *Quorum) Leader() (node int32, known bool) {
	now := q.leadership.Load()
	return now.node, now.known
}

// Term returns Raft's term, as far as this node knows.
func (q *Quorum) Term() uint64 { return q.leadership.Load().term }

// Gone hints that a node's process is dead. If it led, another is elected at
// once. The hint may be repeated, and a wrong one from a minority unseats nobody.
func (q *Quorum) Gone(node int32) { q.hint(func(l *loop) { l.gone(node) }) }

// Resign hands leadership to the most caught-up voter and waits for another
// node to lead. It does nothing on a node that does not lead, or is alone.
func (q *Quorum) Resign(ctx context.Context) error {
	self := q.config.Network.Self()
	if node, known := q.Leader(); !known || node != self || len(q.config.Network.Others()) == 0 {
		return nil
	}
	for {
		now := q.leadership.Load()
		if now.known && now.node != self {
			return nil
		}
		begun := make(chan error, 1)
		err := send(ctx, q, q.calls, func(l *loop) { begun <- l.transfer() })
		if err == nil {
			var refused error
			refused, err = await(ctx, q, begun)
			err = errors.Join(refused, err)
		}
		if err != nil {
			return fmt.Errorf("handing over the quorum's leadership: %w", err)
		}
		// Raft abandons a transfer that takes too long, without notice.
		select {
		case <-now.superseded:
		case <-ctx.Done():
		case <-time.After(tickInterval):
		}
	}
}

// Failed is closed when this node stops taking part, because a write or sync
// failed or its folder turned out not to belong. View still works.
func (q *Quorum) Failed() <-chan struct{} { return q.failed }

// Err returns why the node failed, or nil.
func (q *Quorum) Err() error {
	if err := context.Cause(q.life); !errors.Is(err, errClosed) {
		return err
	}
	return nil
}

// refusalFor tells a client why a wait was cut short.
func (q *Quorum) refusalFor(cause error) error {
	if err := q.Err(); err != nil {
		return refusal.New(kerr.KafkaStorageError, "this node can no longer change the metadata: %v", err)
	}
	return refusal.New(kerr.RequestTimedOut, "the quorum has not answered, so the outcome is unknown: %v", cause)
}

// Close ends every Commit and leaves the quorum. It may be called again.
func (q *Quorum) Close() error { return q.close() }
