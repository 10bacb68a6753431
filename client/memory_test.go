package client_test

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// fault is what can befall one step of a consumer.
type fault int

const (
	crashBefore fault = iota + 1
	crashAfter
	requestLost
	replyLost
	refused
	// displaced gives the partitions to another consumer, which does all the work left.
	displaced
)

var (
	errCrashed = errors.New("crashed")
	errFault   = errors.New("planted fault")
)

const (
	partitions   = 2
	perPartition = 3
	messages     = partitions * perPartition
)

// world is a log with one group, or a queue, on one goroutine. A message's value is its number.
type world struct {
	faults map[int]fault
	steps  int
	// consume runs one life of a consumer.
	consume func(context.Context, *world) error

	generation int32
	committed  [partitions]int64
	acked      [messages]bool
	// effects counts the times that each message was processed, or its output committed.
	effects [messages]int
	// undecided is a commit that the next transactor finds, and completes.
	undecided func()
}

// run starts consumers until one finds nothing left.
func (w *world) run() {
	for finished := false; !finished; {
		finished = w.live()
	}
}

type stopKey struct{}

func (w *world) live() (finished bool) {
	defer func() {
		if r := recover(); r != nil && r != errCrashed { //nolint:errorlint // It is the very value.
			panic(r)
		}
	}()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	err := w.consume(context.WithValue(ctx, stopKey{}, stop), w)
	return errors.Is(err, context.Canceled)
}

// step applies an operation under the fault that is planted at it.
func (w *world) step(apply func() bool) (history.Outcome, error) {
	w.steps++
	f := w.faults[w.steps]
	switch f {
	case crashBefore:
		panic(errCrashed)
	case requestLost:
		return history.Unknown, errFault
	case refused:
		return history.Rejected, errFault
	case displaced:
		w.run()
	default:
	}
	applied := apply()
	switch {
	case f == crashAfter:
		panic(errCrashed)
	case f == replyLost:
		return history.Unknown, errFault
	case !applied:
		return history.Rejected, errFault
	}
	return history.OK, nil
}

// process is a step that cannot fail, short of a crash.
func (w *world) process(effect func()) {
	if f := w.faults[w.steps+1]; f >= requestLost && f <= refused {
		delete(w.faults, w.steps+1)
	}
	_, _ = w.step(func() bool { effect(); return true })
}

func delivery(number int) client.Delivery {
	return client.Delivery{Value: []byte{byte(number)}, Receipt: uint64(number),
		At: history.Position{Partition: int32(number % partitions), Offset: int64(number / partitions)}}
}

func idle(ctx context.Context) (int, error) {
	ctx.Value(stopKey{}).(context.CancelFunc)()
	return 0, ctx.Err()
}

type member struct {
	client.Member
	*world
	joined int32
	// next is nil when the committed offsets are to be read.
	next []int64
}

func (m *member) Receive(ctx context.Context, into []client.Delivery) (n int, err error) {
	if _, err := m.step(func() bool { return true }); err != nil {
		return 0, err
	}
	if m.joined == 0 || m.joined != m.generation {
		m.generation++
		m.joined, m.next = m.generation, nil
	}
	if m.next == nil {
		m.settle()
		m.next = slices.Clone(m.committed[:])
	}
	for number := range messages {
		if d := delivery(number); n < len(into) && d.At.Offset == m.next[d.At.Partition] {
			into[n] = d
			m.next[d.At.Partition]++
			n++
		}
	}
	if n == 0 {
		return idle(ctx)
	}
	return n, nil
}

func (w *world) commit(next []history.Position) {
	for _, p := range next {
		w.committed[p.Partition] = p.Offset
	}
}

func (m *member) Commit(ctx context.Context, next []history.Position, _ uint64) (history.Outcome, error) {
	if err := ctx.Err(); err != nil {
		return history.Rejected, err
	}
	return m.step(func() bool {
		if m.joined == m.generation {
			m.commit(next)
		}
		return m.joined == m.generation
	})
}

func (m *member) Membership() client.Membership { return client.Membership{Generation: m.joined} }
func (m *member) Rewind()                       { m.next = nil }

func (m *member) Seek(to []history.Position) {
	for _, p := range to {
		m.next[p.Partition] = p.Offset
	}
}

// worker takes from the queue. What it does not acknowledge comes again, last.
type worker struct {
	client.Consumer
	*world
	cursor int
}

func (q *worker) Receive(ctx context.Context, into []client.Delivery) (n int, err error) {
	if _, err := q.step(func() bool { return true }); err != nil {
		return 0, err
	}
	for i := 0; i < messages && n < len(into); i, q.cursor = i+1, (q.cursor+1)%messages {
		if !q.acked[q.cursor] {
			into[n] = delivery(q.cursor)
			n++
		}
	}
	if n == 0 {
		return idle(ctx)
	}
	return n, nil
}

func (q *worker) Ack(_ context.Context, receipts []uint64) error {
	_, err := q.step(func() bool {
		if slices.ContainsFunc(receipts, func(r uint64) bool { return q.acked[r] }) {
			return false
		}
		for _, r := range receipts {
			q.acked[r] = true
		}
		return true
	})
	return err
}

func (*worker) Nack(context.Context, []uint64) error { return nil }

func (*worker) Abandon() {}

// transactions give out one id, whose latest transactor has epoch.
type transactions struct {
	client.Transactions
	*world
	epoch int
}

func (w *world) settle() {
	if w.undecided != nil {
		w.undecided()
		w.undecided = nil
	}
}

func (t *transactions) Transactor(_ context.Context, _ string, _ time.Duration, done client.Completion) (client.Transactor, error) {
	if _, err := t.step(func() bool { t.epoch++; t.settle(); return true }); err != nil {
		return nil, err
	}
	return &transactor{transactions: t, mine: t.epoch, done: done}, nil
}

type transactor struct {
	*transactions
	mine    int
	done    client.Completion
	spent   bool
	sent    []byte
	offsets []history.Position
}

func (t *transactor) step(apply func() bool) (history.Outcome, error) {
	outcome, err := t.world.step(func() bool { return t.mine == t.epoch && apply() })
	if outcome == history.Rejected && t.mine != t.epoch {
		err = client.ErrFenced
	}
	return outcome, err
}

func (t *transactor) Begin() error {
	if t.spent {
		panic("a spent transactor was used again")
	}
	t.sent, t.offsets = nil, nil
	_, err := t.step(func() bool { return true })
	t.spent = err != nil
	return err
}

func (t *transactor) Send(token uint32, m client.Message) {
	outcome, err := t.step(func() bool { t.sent = append(t.sent, m.Value[0]); return true })
	t.done(token, history.Position{}, outcome, err)
}

func (t *transactor) Offsets(_ context.Context, of client.Membership, next []history.Position, _ uint64) error {
	_, err := t.step(func() bool {
		if of.Generation == t.generation {
			t.offsets = slices.Clone(next)
		}
		return of.Generation == t.generation
	})
	return err
}

// Commit is decided at once, but takes effect only when its reply arrives or someone waits for it.
func (t *transactor) Commit(context.Context) (history.Outcome, error) {
	outcome, err := t.step(func() bool {
		t.undecided = func() {
			t.commit(t.offsets)
			for _, number := range t.sent {
				t.effects[number]++
			}
		}
		return true
	})
	if t.spent = err != nil; !t.spent {
		t.settle()
	}
	return outcome, err
}

func (t *transactor) Abort(context.Context) error {
	_, err := t.step(func() bool { return true })
	t.spent = err != nil
	return err
}

func (t *transactor) Close() { t.spent = true }
