package loadgen

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// answerTimeout bounds the wait for an answer that the run can do without.
const answerTimeout = 5 * time.Second

// commit is one attempt to store a group's offsets.
type commit struct {
	next       []history.Position
	tag        uint64
	txn        history.TxnID
	began, at  time.Duration
	generation int32
	outcome    history.Outcome
	err        error
}

func (w *worker) newCommit(next []history.Position) commit {
	return commit{next: next, tag: w.g.counts.tags.Add(1), began: w.g.clock.now()}
}

func (w *worker) recordCommit(c commit) {
	for _, p := range c.next {
		w.events.Record(&history.Event{
			Kind: history.OffsetCommit, At: c.at, Began: c.began, View: w.sub.id, Pos: p,
			Outcome: c.outcome, Generation: c.generation, Tag: c.tag, Txn: c.txn,
		})
		if c.outcome == history.OK && c.txn == 0 {
			w.sub.advance(p)
		}
	}
	if c.txn == 0 {
		w.g.counts.commits[c.outcome].Add(1)
	}
}

// Commit is the consume loop's. At least once holds however late a commit
// comes, so there it only notes the offsets.
func (w *worker) Commit(ctx context.Context, next []history.Position, _ uint64) (history.Outcome, error) {
	if w.lazy != nil {
		w.lazy.add(next)
		return history.OK, nil
	}
	return w.commitNow(ctx, next)
}

func (w *worker) commitNow(ctx context.Context, next []history.Position) (history.Outcome, error) {
	c := w.newCommit(next)
	c.outcome, c.err = w.Member.Commit(ctx, next, c.tag)
	c.at, c.generation = w.g.clock.now(), w.Membership().Generation
	w.recordCommit(c)
	return c.outcome, c.err
}

// lazyCommits commits what a worker has processed at intervals, and without
// waiting, so that no message's latency includes a commit's round trip.
type lazyCommits struct {
	w *worker
	// owed holds the offsets, by partition, that are not known to be committed.
	owed map[history.Position]int64
	// flying is the commit that is under way, if any. It comes back on landed.
	flying *commit
	landed chan commit

	interval context.Context
	cancel   context.CancelFunc
}

func newLazyCommits(w *worker) *lazyCommits {
	l := &lazyCommits{w: w, owed: map[history.Position]int64{}, landed: make(chan commit, 1)}
	l.interval, l.cancel = context.WithTimeout(w.seat.staying, w.g.workload.Groups.CommitInterval)
	return l
}

func (l *lazyCommits) add(next []history.Position) {
	for _, p := range next {
		l.owed[partitionOf(p)] = p.Offset
	}
}

// tick starts a commit if one is due, and returns a context that ends when the next is.
func (l *lazyCommits) tick() context.Context {
	if l.interval.Err() == nil {
		return l.interval
	}
	select {
	case c := <-l.landed:
		l.land(c)
	default:
	}
	if l.flying == nil && len(l.owed) > 0 {
		c := l.w.newCommit(l.positions())
		l.flying = new(c)
		l.w.CommitAsync(c.next, c.tag, func(m client.Membership, outcome history.Outcome, err error) {
			c.at, c.generation, c.outcome, c.err = l.w.g.clock.now(), m.Generation, outcome, err
			if outcome == history.OK {
				for _, p := range c.next {
					l.w.sub.advance(p)
				}
			}
			l.landed <- c
		})
	}
	l.cancel()
	l.interval, l.cancel = context.WithTimeout(l.w.seat.staying, l.w.g.workload.Groups.CommitInterval)
	return l.interval
}

func (l *lazyCommits) positions() []history.Position {
	next := make([]history.Position, 0, len(l.owed))
	for p, offset := range l.owed {
		p.Offset = offset
		next = append(next, p)
	}
	return next
}

func (l *lazyCommits) land(c commit) {
	l.flying = nil
	l.w.recordCommit(c)
	for _, p := range c.next {
		if c.outcome == history.OK && l.owed[partitionOf(p)] == p.Offset {
			delete(l.owed, partitionOf(p))
		}
	}
}

// release commits before partitions move on, if there is still time.
func (l *lazyCommits) release(c client.Change) {
	if c.Kind == client.Revoked && len(l.owed) > 0 {
		ctx, cancel := context.WithTimeout(l.w.group.working, answerTimeout)
		defer cancel()
		// If it fails the messages come again, which at least once allows.
		_, _ = l.w.commitNow(ctx, l.positions())
	}
	for _, p := range c.Partitions {
		delete(l.owed, partitionOf(p))
	}
}

// close comes after the member's, which ends any commit.
func (l *lazyCommits) close() {
	l.cancel()
	if l.flying == nil {
		return
	}
	c := *l.flying
	c.outcome = history.Unknown
	select {
	case c = <-l.landed:
	case <-time.After(answerTimeout):
	case <-l.w.g.alive.Done():
	}
	c.at = max(c.at, c.began)
	l.land(c)
}
