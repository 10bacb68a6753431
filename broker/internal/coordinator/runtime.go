package coordinator

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/partition"
)

// Options are what a Runtime needs from its node.
type Options[M Machine] struct {
	Topic      string
	Partitions *partition.Set
	Wall       func() time.Time
	Logger     *slog.Logger
	// New returns an empty machine.
	New func(*Term[M]) M
}

// Runtime runs the machines of one topic. It is safe for concurrent use.
//
// Its operations return nil only once the log is committed as far as they left
// it, even those that write nothing. Otherwise they fail with NOT_COORDINATOR,
// COORDINATOR_LOAD_IN_PROGRESS or COORDINATOR_NOT_AVAILABLE, and may still take effect.
type Runtime[M Machine] struct {
	options Options[M]
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	// shards has one place for each partition of the topic, and nil in those that others lead.
	shards atomic.Pointer[[]*shard[M]]

	mu      sync.Mutex // keeps a shard from starting during Close
	applied *controller.Topic
}

// Start returns a Runtime that leads nothing until it observes the metadata.
func Start[M Machine](options Options[M]) *Runtime[M] {
	r := &Runtime[M]{options: options}
	r.ctx, r.stop = context.WithCancel(context.Background())
	r.shards.Store(new([]*shard[M]))
	return r
}

// Observe follows the metadata, which the partitions must have seen first.
func (r *Runtime[M]) Observe(state *controller.State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	topic := state.TopicByName(r.options.Topic)
	if topic == r.applied || r.ctx.Err() != nil {
		return
	}
	r.applied = topic
	before := *r.shards.Load()
	var shards []*shard[M]
	if topic != nil {
		shards = make([]*shard[M], len(topic.Partitions))
	}
	for i := range shards {
		p := r.options.Partitions.ByID(controller.PartitionID{Topic: topic.ID, Index: int32(i)})
		if p == nil {
			continue
		}
		if lead, leads := p.Lead(); leads && i < len(before) && before[i] != nil && before[i].lead == lead {
			shards[i] = before[i]
		} else if leads {
			shards[i] = r.startShard(int32(i), lead)
		}
	}
	r.shards.Store(&shards)
	for i, s := range before {
		if s != nil && (i >= len(shards) || shards[i] != s) {
			s.stop()
		}
	}
}

// Close throws away every machine, and waits for the work that they started.
func (r *Runtime[M]) Close() error {
	r.mu.Lock()
	r.stop()
	r.mu.Unlock()
	r.running.Wait()
	return nil
}

func (r *Runtime[M]) shard(index int32) *shard[M] {
	if shards := *r.shards.Load(); index >= 0 && int(index) < len(shards) {
		return shards[index]
	}
	return nil
}

func (r *Runtime[M]) termFor(ctx context.Context, key string) (*Term[M], error) {
	if shards := *r.shards.Load(); len(shards) > 0 {
		if s := shards[PartitionFor(key, len(shards))]; s != nil {
			return s.awaitTerm(ctx)
		}
	}
	return nil, kerr.NotCoordinator
}

// Do runs an operation on the machine that has key.
func (r *Runtime[M]) Do(ctx context.Context, key string, operation func(M, *Step)) error {
	return r.DoWithin(ctx, key, Transaction{ProducerID: NoProducer}, operation)
}

// Transaction is a producer's open transaction, which is known to include the partition that is written to.
type Transaction struct {
	ProducerID    int64
	ProducerEpoch int16
	Guard         partition.Guard
	// SecondProtocol says that the transaction's epoch will end with it.
	SecondProtocol bool
}

// DoWithin is Do with records that belong to a transaction. The log may refuse
// them, which the machine outlives, so the operation must not change it except by its records.
func (r *Runtime[M]) DoWithin(ctx context.Context, key string, tx Transaction, operation func(M, *Step)) error {
	t, err := r.termFor(ctx, key)
	if err != nil {
		return err
	}
	return t.do(ctx, tx, operation)
}

// Ask runs an operation that gives its result to reply, at once or in any later
// step of the same machine. Only the first reply counts.
func Ask[M Machine, T any](ctx context.Context, r *Runtime[M], key string, operation func(m M, step *Step, reply func(T))) (result T, err error) {
	t, err := r.termFor(ctx, key)
	if err != nil {
		return result, err
	}
	return ask(ctx, t, Transaction{ProducerID: NoProducer}, operation)
}

// Each runs an operation on every machine of this node. It goes on after one
// has failed, and returns the first failure.
func (r *Runtime[M]) Each(ctx context.Context, operation func(M, *Step)) (failure error) {
	// However many are loading, the caller waits no longer than for one.
	loading, cancel := context.WithTimeout(ctx, loadWait)
	defer cancel()
	for _, s := range *r.shards.Load() {
		if s == nil {
			continue
		}
		t, err := s.awaitTerm(loading)
		if err == nil {
			err = t.Do(ctx, operation)
		}
		if failure == nil && !errors.Is(err, kerr.NotCoordinator) {
			failure = err
		}
	}
	return failure
}

// Peek shows read each machine that is loaded, as it is: perhaps ahead of what is committed.
func (r *Runtime[M]) Peek(read func(M)) {
	for _, s := range *r.shards.Load() {
		if s == nil {
			continue
		}
		if t, _ := s.current(); t != nil {
			t.Post(func(m M, _ *Step) { read(m) })
		}
	}
}

// Mark appends a transaction's marker to a partition of the topic and shows it to the machine. It does not wait.
func (r *Runtime[M]) Mark(index, leaderEpoch int32, marker batch.Marker, raisesEpoch bool) (partition.Pending, error) {
	s := r.shard(index)
	if s == nil || s.lead.Epoch() != leaderEpoch {
		return partition.Pending{}, kerr.NotLeaderForPartition
	}
	t, _ := s.current()
	if t == nil {
		return partition.Pending{}, kerr.CoordinatorLoadInProgress
	}
	return t.mark(marker, raisesEpoch)
}
