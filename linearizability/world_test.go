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
	acked  bool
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
		w.consume(w.partitions[w.rng.IntN(len(w.partitions))])
		w.work()
	}
	for _, p := range w.producers {
		w.endTxn(p)
	}
	w.mishaps = 0
	for _, p := range w.partitions {
		for w.consume(p) {
		}
		w.fetch(p)
		w.operate(w.admin, history.Event{Kind: history.EndOffset, Pos: p.at(p.end)})
		w.tick()
		w.operate(w.admin, history.Event{Kind: history.StableOffset, Pos: p.at(p.end)})
	}
	for w.work() {
	}
	for view := range history.View(2) {
		w.record(w.admin, history.Event{Kind: history.CaughtUp, View: view})
	}
	if w.shape.queue {
		w.record(w.admin, history.Event{Kind: history.CaughtUp, View: queueView})
	}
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

func (w *world) produce(p *simProducer) {
	w.now += 10 * time.Microsecond
	part := w.partitions[w.rng.IntN(len(w.partitions))]
	var txn history.TxnID
	if w.transactions {
		if p.txn == nil {
			p.txn = &simTxn{id: w.newTxn(), open: true, partitions: map[*simPartition]bool{}}
			w.record(p.sends, history.Event{Kind: history.TxnBegin, Txn: p.txn.id})
		}
		txn, p.txn.partitions[part] = p.txn.id, true
	}
	ack := history.Event{Kind: history.Complete, Outcome: history.OK, Began: w.now - w.jitter(), At: w.now + w.jitter()}
	lands := true
	if p.txn == nil && w.mishap() {
		ack.Outcome = []history.Outcome{history.Rejected, history.Unknown}[w.rng.IntN(2)]
		lands = ack.Outcome == history.Unknown && w.rng.IntN(2) == 0
	}
	size, plantedBefore := 1+w.rng.IntN(w.batch), w.planted
	swap := size > 1 && ack.Outcome == history.OK && w.fire(Reordered)
	for i := range size {
		w.record(p.sends, history.Event{Kind: history.Send, At: ack.Began, Msg: p.next + history.MessageID(i), Txn: txn, Pos: history.Position{Offset: history.NoOffset}})
	}
	for i := range size {
		if swap && i < 2 {
			i = 1 - i
		}
		ack.Msg, ack.Pos = p.next+history.MessageID(i), part.at(history.NoOffset)
		if ack.Outcome == history.OK {
			ack.Pos.Offset = part.end
		}
		if lands {
			w.append(part, simRecord{msg: ack.Msg, txn: p.txn, acked: ack.Outcome == history.OK})
		}
		w.record(p.acks, w.falsify(ack, part))
	}
	p.next += history.MessageID(size)
	if p.txn != nil {
		p.txn.mustCommit = p.txn.mustCommit || w.planted != plantedBefore
		if w.rng.IntN(3) == 0 {
			w.endTxn(p)
		}
	}
	w.stabilise(part)
}

func (w *world) falsify(ack history.Event, part *simPartition) history.Event {
	switch {
	case ack.Outcome != history.OK:
	case w.fire(InconsistentOffset):
		ack.Pos.Offset++
	case part.anyAcked && w.fire(NotLinearizable):
		ack.Began, ack.At = time.Microsecond, time.Microsecond
	}
	return ack
}

func (w *world) append(p *simPartition, r simRecord) {
	r.offset, p.end = p.end, p.end+1
	p.pending = append(p.pending, r)
}

func (w *world) newTxn() history.TxnID {
	w.txns++
	return history.NewTxnID(0, w.txns)
}

// decide ends a transaction, and reports whether it committed.
func (w *world) decide(p *history.Process, txn history.TxnID, mustCommit bool) bool {
	ask, answer, committed := history.TxnCommit, history.OK, true
	if !mustCommit && w.mishap() {
		switch committed = false; w.rng.IntN(3) {
		case 0:
			ask = history.TxnAbort
		case 1:
			answer = history.Rejected
		default:
			answer, committed = history.Unknown, w.rng.IntN(2) == 0
		}
	}
	w.now += time.Microsecond
	w.record(p, history.Event{Kind: ask, Txn: txn})
	w.record(p, history.Event{Kind: history.TxnEnd, Txn: txn, Outcome: answer, At: w.now + w.jitter()})
	return committed
}

func (w *world) endTxn(p *simProducer) {
	if p.txn == nil {
		return
	}
	p.txn.open, p.txn.aborted = false, !w.decide(p.sends, p.txn.id, p.txn.mustCommit)
	for _, part := range w.partitions {
		if p.txn.partitions[part] {
			part.end++ // The marker.
			w.stabilise(part)
		}
	}
	p.txn = nil
}

// stabilise moves the last stable offset on. What it passes can no longer
// change, so the read-back is recorded here, with a time after the run's end.
func (w *world) stabilise(p *simPartition) {
	for len(p.pending) > 0 && (p.pending[0].txn == nil || !p.pending[0].txn.open) {
		r := p.pending[0]
		p.pending = p.pending[1:]
		read := history.Event{Kind: history.Read, At: time.Hour, Outcome: history.OK, Msg: r.msg, Pos: p.at(r.offset)}
		if r.txn != nil && r.txn.aborted {
			continue
		}
		p.stable, p.anyAcked = append(p.stable, r), p.anyAcked || r.acked
		if w.shape.queue {
			w.queue.ready = append(w.queue.ready, simTask{msg: r.msg, partition: p.id})
		}
		switch {
		case w.fire(Lost), r.txn != nil && r.txn.partlyRead && w.fire(TornTransaction):
			continue
		case w.fire(Corrupt):
			read.Outcome, read.Msg = history.Damaged, 0
		case w.fire(Duplicate):
			w.append(p, r)
		case w.fire(Phantom):
			w.append(p, simRecord{msg: history.NewMessageID(999, 0)})
		case w.fire(AbortedRead):
			refused := history.NewMessageID(999, 0)
			w.record(w.admin, history.Event{Kind: history.Send, Msg: refused})
			w.record(w.admin, history.Event{Kind: history.Complete, Msg: refused, Outcome: history.Rejected})
			w.append(p, simRecord{msg: refused})
		}
		if w.record(w.readBack, read); r.txn != nil {
			r.txn.partlyRead = true
		}
	}
}
