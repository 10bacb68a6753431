package linearizability

import (
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// shape says what a simulated run does.
type shape struct {
	producers, partitions, batch int
	// members is the size of the group. With none, one consumer reads directly.
	members  int
	delivery history.Delivery
	// transactions has the producers use them, and queue adds a second subscription.
	transactions, queue bool
	// One operation in mishaps goes wrong in a legal way: it fails, ends in doubt or is
	// followed by a crash. Zero is never. Without crashes, consumers only rebalance.
	mishaps int
	crashes bool
}

// world simulates a correct broker and its clients, and records their history.
// Each operation takes effect at one instant, inside the times that it reports.
type world struct {
	shape
	rng    *rand.Rand
	now    time.Duration
	events int

	writer          *history.Writer
	admin, readBack *history.Process
	producers       []*simProducer
	partitions      []*simPartition
	members         []*history.Process
	generation      int32
	txns, tags      uint64
	queue           simQueue

	// plant is the one anomaly to cause, at the first chance after plantAt events.
	plant   Anomaly
	plantAt int
	planted bool
}

type simProducer struct {
	sends, acks *history.Process
	next        history.MessageID
	txn         *simTxn
}

type simTxn struct {
	id         history.TxnID
	open       bool
	aborted    bool
	mustCommit bool
	partitions map[*simPartition]bool
	partlyRead bool
}

type simRecord struct {
	msg    history.MessageID
	offset int64
	txn    *simTxn

	acked, attempted bool
}

// simPartition keeps only what the group may still read, so that a long run fits in memory.
type simPartition struct {
	id  int32
	end int64
	// pending lies past the last stable offset, and stable before it.
	pending, stable []simRecord
	anyAcked        bool

	owner    int
	position int64
	stored   simOffset
}

type simOffset struct {
	offset int64
	tag    uint64
}

func (p *simPartition) at(offset int64) history.Position {
	return history.Position{Partition: p.id, Offset: offset}
}

func newWorld(tb testing.TB, out io.Writer, s shape, seed uint64) *world {
	tb.Helper()
	header := history.Header{Topics: []string{"t"}, Views: []history.ViewSpec{{}}}
	if s.members > 0 {
		header.Views[0] = history.ViewSpec{Name: "group", Sharing: history.Group, Processes: true}
		header.Promise = header.Promise.WithDelivery(s.delivery)
	}
	if s.queue {
		header.Views = append(header.Views, history.ViewSpec{Name: "queue", Sharing: history.Queue})
	}
	header.Subscriptions = len(header.Views)
	writer, err := history.NewWriter(out, header)
	if err != nil {
		tb.Fatal(err)
	}
	w := &world{shape: s, rng: rand.New(rand.NewPCG(seed, 0)), now: time.Second, writer: writer}
	for range max(s.members, 1) {
		w.members = append(w.members, writer.NewProcess())
	}
	w.admin, w.readBack = writer.NewNamedProcess("admin"), writer.NewProcess()
	w.queue.workers = []*history.Process{writer.NewProcess(), writer.NewProcess()}
	for i := range s.producers {
		w.producers = append(w.producers, &simProducer{acks: writer.NewProcess(), sends: writer.NewProcess(), next: history.NewMessageID(uint32(i), 0)})
	}
	for i := range s.partitions {
		w.partitions = append(w.partitions, &simPartition{id: int32(i), stored: simOffset{offset: history.NoOffset}})
	}
	return w
}

// run records at least this many events, drains, and completes the file.
func (w *world) run(tb testing.TB, events int) {
	tb.Helper()
	w.rebalance()
	for w.events < events {
		w.produce(w.producers[w.rng.IntN(len(w.producers))])
		w.entangle()
		w.consume(w.partitions[w.rng.IntN(len(w.partitions))])
		w.work()
	}
	for _, p := range w.producers {
		w.endTxn(p)
	}
	w.mishaps = 0
	drained := history.CaughtUp
	if w.fire(Unseen) {
		drained = history.Stalled
		w.strand(0)
	} else if w.fire(HangingTransaction) {
		w.strand(w.newTxn())
	}
	for _, p := range w.partitions {
		for w.consume(p) {
		}
		w.fetch(p)
		stable := p.end
		if len(p.pending) > 0 && p.pending[0].txn != nil {
			stable = p.pending[0].offset
		}
		w.operate(w.admin, history.Event{Kind: history.EndOffset, Pos: p.at(p.end)})
		w.tick()
		w.operate(w.admin, history.Event{Kind: history.StableOffset, Pos: p.at(stable)})
	}
	for w.work() {
	}
	for view := range history.View(2) {
		w.record(w.admin, history.Event{Kind: drained, View: view})
	}
	if w.shape.queue {
		w.record(w.admin, history.Event{Kind: drained, View: queueView})
	}
	invariant := history.Event{Kind: history.Invariant, Outcome: history.OK, Tag: w.writer.Note("The books balance.")}
	if w.fire(BrokenInvariant) {
		invariant.Outcome = history.Rejected
	}
	w.record(w.admin, invariant)
	if err := w.writer.Close(); err != nil {
		tb.Fatal(err)
	}
}

const maxJitter = 30

func (w *world) jitter() time.Duration {
	return time.Duration(w.rng.IntN(maxJitter)) * time.Microsecond
}

// tick moves time on so far that nothing after it overlaps anything before.
func (w *world) tick() { w.now += 3 * maxJitter * time.Microsecond }

func (w *world) mishap() bool { return w.mishaps > 0 && w.rng.IntN(w.mishaps) == 0 }

func (w *world) fire(a Anomaly) bool {
	if w.plant != a || w.planted || w.events < w.plantAt {
		return false
	}
	w.planted = true
	return true
}

func (w *world) record(p *history.Process, e history.Event) {
	if e.At == 0 {
		e.At = w.now
	}
	w.events++
	p.Record(&e)
}

// operate records an operation that takes effect now.
func (w *world) operate(p *history.Process, e history.Event) {
	w.now += time.Microsecond
	e.Began, e.At = w.now-w.jitter(), w.now+w.jitter()
	w.record(p, e)
}
