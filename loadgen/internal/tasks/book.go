package tasks

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// Attempt is one delivery of an intact message.
type Attempt struct {
	ID  history.MessageID
	Due time.Duration
	// Redeliveries is the system's own count.
	Redeliveries int

	// Begin sets these. First means that the subscription never had it before.
	First bool
	Fate  Fate
	// Dropped, if not zero, is why a worker last let go of it, at DroppedAt.
	Dropped   Drop
	DroppedAt time.Duration
	// End sets Completes, if no attempt succeeded before.
	Completes bool
}

// Fate is what a worker is to do with an attempt.
type Fate uint8

// The fates.
const (
	Succeed Fate = iota
	Fail
	// Discard ends a message that should have been a dead letter long ago.
	Discard
)

// Drop is a way to let go of a message without finishing it.
type Drop uint8

// The drops.
const (
	HandedBack Drop = iota + 1
	Crashed
)

// Case is what is known of a message that did not simply succeed.
type Case struct {
	ID       history.MessageID
	Poison   bool
	Failures int
	// Dead means that it was read from the dead letters, at DeadAt.
	Dead   bool
	DeadAt time.Duration
	// Discarded means that it kept coming back.
	Discarded bool

	// deliveries is the most that the workers or the system counted.
	deliveries int
	dropped    Drop
	droppedAt  time.Duration
}

// Book is one subscription's account. It is safe for any goroutine.
type Book struct {
	mix           Mix
	maxDeliveries int

	mu sync.Mutex
	// closed holds what succeeded or was given up.
	seen, closed          Set
	cases                 map[history.MessageID]*Case
	completed, handedBack int64
	// upsets counts what can cost a message a delivery that no worker sees, or reset its count.
	upsets int
}

// NewBook takes zero for no limit on deliveries.
func NewBook(mix Mix, maxDeliveries int) *Book {
	return &Book{mix: mix, maxDeliveries: maxDeliveries, cases: map[history.MessageID]*Case{}}
}

// Begin notes the deliveries, and decides their fates.
func (b *Book) Begin(attempts []Attempt) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := range attempts {
		a := &attempts[i]
		a.First = b.seen.Add(b.mix.Dense(a.ID))
		if b.mix.IsPoison(a.ID) || a.First && b.mix.failsOnce(a.ID) {
			a.Fate = Fail
			b.caseOf(a.ID)
		}
		c := b.cases[a.ID]
		if c == nil {
			continue
		}
		a.Dropped, a.DroppedAt, c.dropped = c.dropped, c.droppedAt, 0
		c.deliveries = max(c.deliveries, a.Redeliveries) + 1
		if a.Fate == Fail && b.maxDeliveries > 0 && c.Failures >= b.mostFailures(a) {
			a.Fate, c.Discarded = Discard, true
		}
	}
}

// mostFailures allows twice the limit, since a message that was stored twice is for
// other checks to judge. It allows far more while the system's own count is within
// the limit: a group's rebalance starts that count again, and no worker is told.
func (b *Book) mostFailures(a *Attempt) int {
	rounds := 2
	if a.Redeliveries < b.maxDeliveries {
		rounds = 20
	}
	return b.maxDeliveries * (rounds + b.upsets)
}

func (b *Book) caseOf(id history.MessageID) *Case {
	c := b.cases[id]
	if c == nil {
		c = &Case{ID: id, Poison: b.mix.IsPoison(id)}
		b.cases[id] = c
	}
	return c
}

// End notes that the attempts met their fates. It comes before they are
// settled, since another worker may have them the moment after.
func (b *Book) End(attempts []Attempt, now time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := range attempts {
		a := &attempts[i]
		if a.Fate == Fail {
			c := b.caseOf(a.ID)
			c.Failures++
			c.dropped, c.droppedAt = HandedBack, now
			b.handedBack++
			continue
		}
		if a.Completes = b.closed.Add(b.mix.Dense(a.ID)) && a.Fate == Succeed; a.Completes {
			b.completed++
		}
		switch c := b.cases[a.ID]; {
		case c == nil || c.Discarded:
		case c.Dead:
			// Its leases ran out while it waited, or ran. It is owed nothing more.
			c.deliveries = max(c.deliveries, b.maxDeliveries)
		default:
			delete(b.cases, a.ID)
		}
	}
}

// Crash notes that a worker died without settling these.
func (b *Book) Crash(attempts []Attempt, now time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, a := range attempts {
		c := b.caseOf(a.ID)
		c.dropped, c.droppedAt = Crashed, now
	}
}

// Upset notes something that may have had messages delivered unseen: a worker
// that went away or met an error, or a fault of the broker.
func (b *Book) Upset(times int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.upsets += times
}

// Bury notes a dead letter.
func (b *Book) Bury(id history.MessageID, now time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c := b.caseOf(id); !c.Dead {
		c.Dead, c.DeadAt = true, now
		// One that had succeeded already is owed nothing more.
		if !b.closed.Add(b.mix.Dense(id)) {
			c.deliveries = max(c.deliveries, b.maxDeliveries)
		}
	}
}

// Closed counts the messages that succeeded or were given up, leaving out those whose Dense ids are in except.
func (b *Book) Closed(except *Set) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.closed.outside(except)
}

// Account is a book's summary.
type Account struct {
	Completed, HandedBack, Poison int64
	// Earned are the dead letters that ran out of deliveries, or may have, and
	// Early those that cannot have. Both are in the order in which they were read.
	Earned, Early []Case
	Discarded     []Case
}

// Account is for when the workers have stopped.
func (b *Book) Account() Account {
	b.mu.Lock()
	defer b.mu.Unlock()
	a := Account{Completed: b.completed, HandedBack: b.handedBack}
	for _, c := range b.cases {
		if c.Poison {
			a.Poison++
		}
		switch {
		case c.Discarded:
			a.Discarded = append(a.Discarded, *c)
		case c.Dead && c.deliveries+b.upsets >= b.maxDeliveries:
			a.Earned = append(a.Earned, *c)
		case c.Dead:
			a.Early = append(a.Early, *c)
		}
	}
	for _, cases := range [][]Case{a.Earned, a.Early, a.Discarded} {
		slices.SortFunc(cases, func(x, y Case) int { return cmp.Or(cmp.Compare(x.DeadAt, y.DeadAt), cmp.Compare(x.ID, y.ID)) })
	}
	return a
}
