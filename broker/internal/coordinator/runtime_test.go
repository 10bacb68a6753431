package coordinator

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brokerlab/brokerlab/broker/internal/batch"
	"github.com/brokerlab/brokerlab/broker/internal/controller"
	"github.com/brokerlab/brokerlab/broker/internal/partition"
	"github.com/brokerlab/brokerlab/broker/internal/settings"
	"github.com/brokerlab/brokerlab/broker/internal/vfs"
)

// diary is a machine that notes all that it is told.
type diary struct {
	notes  []string
	parked func(string)
	due    time.Time
}

func (d *diary) Apply(e Entry) error {
	for _, r := range e.Records {
		if e.ProducerID != NoProducer {
			d.notes = append(d.notes, "pending")
		}
		d.notes = append(d.notes, string(r.Key))
	}
	if e.Outcome == Committed {
		d.notes = append(d.notes, "committed")
	}
	return nil
}

func (d *diary) Loaded(*Step)        { d.notes = append(d.notes, "loaded") }
func (d *diary) Deadline() time.Time { return d.due }

func (d *diary) Tick(step *Step) {
	if !d.due.After(step.Now) {
		d.due = time.Time{}
		step.Write([]byte("tick"), nil)
	}
}

// bench is node 1, which leads a partition. The test plays node 2, its follower.
type bench struct {
	*Runtime[*diary]
	t      *testing.T
	set    *partition.Set
	state  *controller.State
	placed controller.Partition
}

var topicID = controller.TopicID{1}

func onBench(t *testing.T, test func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		disk, logger := vfs.NewMem(), slog.New(slog.DiscardHandler)
		node, err := settings.Parse(nil)
		if err := errors.Join(err, disk.Mkdir("logs")); err != nil {
			t.Fatal(err)
		}
		b := &bench{t: t, state: controller.NewState(), placed: controller.Partition{Leader: 1, Replicas: []int32{1, 2}, InSync: []int32{1, 2}}}
		b.set, err = partition.Open(nil, partition.Options{
			NodeID: 1, WatermarksName: "watermarks", Dir: "logs", Files: vfs.NewPool(disk, 10), Settings: node, Logger: logger, Wall: time.Now,
		})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = b.set.Close() }()
		b.set.Begin(controller.Life{ID: 1, Epoch: 1}, func(*partition.Partition, int32) {})
		b.Runtime = Start(Options[*diary]{Topic: "t", Partitions: b.set, Wall: time.Now, Logger: logger, New: func(*Term[*diary]) *diary { return &diary{} }})
		defer func() { _ = b.Close() }()
		b.observe(controller.Record{TopicCreated: &controller.Topic{ID: topicID, Name: "t", MinInSync: 2, Partitions: []controller.Partition{b.placed}}})
		test(b)
	})
}

func (b *bench) observe(record controller.Record) {
	b.state.Apply(record)
	b.set.Observe(b.state)
	b.Observe(b.state)
	synctest.Wait()
}

func (b *bench) place(leader, epoch int32, inSync ...int32) {
	b.placed.Leader, b.placed.LeaderEpoch, b.placed.InSync = leader, epoch, inSync
	b.placed.Version++
	b.observe(controller.Record{PartitionsChanged: &controller.TopicChanges{Topic: topicID, Partitions: map[int32]controller.Partition{0: b.placed}}})
}

// replicate has the follower report that it holds the records before end, the last of them from lastEpoch.
func (b *bench) replicate(lastEpoch int32, end int64) {
	feed := b.set.All()[0].Feed(controller.Life{ID: 2, Epoch: 1}, b.placed.LeaderEpoch, func() {})
	defer feed.Close()
	feed.Fetch(partition.Position{LeaderEpoch: b.placed.LeaderEpoch, LastEpoch: lastEpoch, End: end})
	synctest.Wait()
}

var errWaiting = errors.New("still waiting")

// begin starts a request, and returns a check on how far it has got.
func (b *bench) begin(request func(context.Context) error) (want func(error)) {
	var result atomic.Pointer[error]
	result.Store(&errWaiting)
	go func() { result.Store(new(request(b.t.Context()))) }()
	synctest.Wait()
	return func(want error) {
		b.t.Helper()
		if got := *result.Load(); !errors.Is(got, want) {
			b.t.Errorf("got %v, want %v", got, want)
		}
	}
}

func writing(keys ...string) func(*diary, *Step) {
	return func(_ *diary, step *Step) {
		for _, key := range keys {
			step.Write([]byte(key), []byte("value"))
		}
	}
}

func (b *bench) do(operation func(*diary, *Step)) func(error) {
	return b.begin(func(ctx context.Context) error { return b.Do(ctx, "key", operation) })
}

func (b *bench) park() func(error) {
	return b.begin(func(ctx context.Context) error {
		_, err := Ask(ctx, b.Runtime, "key", func(d *diary, _ *Step, reply func(string)) { d.parked = reply })
		return err
	})
}

func (b *bench) wantNotes(want string) {
	b.t.Helper()
	var notes []string
	b.Peek(func(d *diary) { notes = slices.Clone(d.notes) })
	if got := strings.Join(notes, " "); got != want {
		b.t.Errorf("the machine has %q, want %q", got, want)
	}
}

func TestNothingIsSaidBeforeItIsCommitted(t *testing.T) {
	onBench(t, func(b *bench) {
		b.do(writing())(nil)
		parked := b.park()
		first, read := b.do(writing("a", "b")), b.do(writing())
		second := b.do(func(d *diary, step *Step) {
			d.parked("woken")
			step.Write([]byte("c"), nil)
		})
		b.wantNotes("loaded a b c")
		first(errWaiting)
		read(errWaiting)
		b.replicate(0, 2)
		first(nil)
		read(nil)
		second(errWaiting)
		parked(errWaiting)
		b.replicate(0, 3)
		second(nil)
		parked(nil)
	})
}

func TestANewEpochGetsANewMachineThatWaitsForWhatItFound(t *testing.T) {
	onBench(t, func(b *bench) {
		parked, written := b.park(), b.do(func(_ *diary, step *Step) {
			step.Write([]byte("a"), nil)
			step.After(func() { t.Error("an effect outlived its machine") })
		})
		b.place(2, 1, 1, 2)
		parked(kerr.NotCoordinator)
		written(kerr.NotCoordinator)
		b.do(writing())(kerr.NotCoordinator)
		b.place(1, 2, 1, 2)
		b.wantNotes("a loaded")
		read := b.do(writing())
		read(errWaiting)
		b.replicate(0, 1)
		read(nil)
		b.observe(controller.Record{TopicDeleted: &topicID})
		b.do(writing())(kerr.NotCoordinator)
	})
}

func TestAMachineWhoseWriteIsRefusedIsReplacedOnceWritesCanSucceed(t *testing.T) {
	onBench(t, func(b *bench) {
		b.place(1, 0, 1)
		b.do(func(d *diary, step *Step) {
			d.notes = append(d.notes, "unwritten")
			step.Write([]byte("a"), nil)
		})(kerr.CoordinatorNotAvailable)
		meanwhile := b.do(writing())
		time.Sleep(time.Second)
		meanwhile(kerr.CoordinatorLoadInProgress)
		b.place(1, 0, 1, 2)
		b.wantNotes("loaded")
	})
}

func TestAMachineIsTickedAtItsDeadlineHoweverThatMoves(t *testing.T) {
	onBench(t, func(b *bench) {
		for _, after := range []time.Duration{time.Hour, time.Second, 3 * time.Second} {
			b.do(func(d *diary, step *Step) { d.due = step.Now.Add(after) })(nil)
		}
		time.Sleep(2999 * time.Millisecond)
		b.wantNotes("loaded")
		time.Sleep(2 * time.Millisecond)
		b.wantNotes("loaded tick")
	})
}

func TestTransactionsLookTheSameLiveAndOnReplay(t *testing.T) {
	onBench(t, func(b *bench) {
		within := func(key string) func(error) {
			return b.begin(func(ctx context.Context) error {
				return b.DoWithin(ctx, "key", Transaction{ProducerID: 7}, writing(key))
			})
		}
		within("a")(errWaiting)
		marker := batch.Marker{ProducerID: 7, ProducerEpoch: 1, Commit: true}
		for epoch, want := range []error{nil, kerr.NotLeaderForPartition} {
			if _, err := b.Mark(0, int32(epoch), marker, true); !errors.Is(err, want) {
				t.Errorf("a marker for epoch %d: %v", epoch, err)
			}
		}
		within("late")(kerr.InvalidProducerEpoch)
		b.wantNotes("loaded pending a committed")
		b.place(1, 1, 1, 2)
		b.wantNotes("pending a committed loaded")
	})
}

func TestKeysArePlacedByJavasHash(t *testing.T) {
	// The hashes are 0, 99162322, -2147483648, 1772899 and -1008770331.
	for key, want := range map[string]int32{"": 0, "hello": 22, "polygenelubricants": 0, "😀": 49, "orders": 31} {
		if got := PartitionFor(key, 50); got != want {
			t.Errorf("%q is in partition %d, want %d", key, got, want)
		}
	}
}
