package linearizability

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// transactions knows the fate of each transaction, and which messages it wrote.
type transactions struct {
	found *findings
	byID  table[history.TxnID, txn]
	// runs is in order of message once resolved.
	runs    []writeRun
	growing table[uint32, int]
	lastRun int
	inits   map[uint64][]recorded
	// mayCycle says that a transaction read a write no later than its commit
	// was asked for. Every cycle of reads has such a step.
	mayCycle bool
}

// writeRun is consecutive messages of one producer in one transaction.
type writeRun struct {
	first, last history.MessageID
	txn         *txn
}

type txn struct {
	id history.TxnID
	// Each time is that of the first such event, or never. seenAt is when a write was read.
	commitAt, abortAt, okAt, refusedAt, seenAt time.Duration

	producer uint64
	epoch    int32
	// unrefused counts the requests to commit that were not refused.
	unrefused int16
	doubted   bool
	// outcome is what its client learnt: OK for a commit, Rejected for any failure.
	outcome history.Outcome

	// What others saw of it.
	writeSeen, offsetSeen, writeLost, offsetLost bool
}

// committed holds also for an unknown outcome, once any part of it has been seen.
func (t *txn) committed() bool {
	return t.outcome == history.OK || (t.outcome == history.Unknown && (t.writeSeen || t.offsetSeen))
}

func (t *txn) decide() history.Outcome {
	switch {
	case t.commitAt == never:
		return history.Rejected
	case t.okAt < t.abortAt:
		return history.OK
	case t.unrefused <= 0 && !t.doubted && t.refusedAt <= t.abortAt:
		return history.Rejected
	default:
		// An abort that follows a commit in doubt settles nothing: it may have ended a later transaction.
		return history.Unknown
	}
}

func newTransactions(found *findings) *transactions {
	return &transactions{found: found, inits: map[uint64][]recorded{}}
}

func (ts *transactions) get(id history.TxnID) *txn {
	t, fresh := ts.byID.at(id)
	if fresh {
		*t = txn{id: id, commitAt: never, abortAt: never, okAt: never, refusedAt: never, seenAt: never, outcome: history.Rejected}
	}
	return t
}

func (ts *transactions) send(e *history.Event) {
	if e.Txn == 0 {
		return
	}
	i, fresh := ts.growing.at(e.Msg.Producer())
	if !fresh && ts.runs[*i].txn.id == e.Txn && ts.runs[*i].last+1 == e.Msg {
		ts.runs[*i].last++
		return
	}
	*i = len(ts.runs)
	ts.runs = append(ts.runs, writeRun{e.Msg, e.Msg, ts.get(e.Txn)})
}

func (ts *transactions) add(process uint32, e *history.Event) error {
	if e.Kind == history.TxnInit {
		ts.inits[e.Tag] = append(ts.inits[e.Tag], recorded{*e, process})
		return nil
	}
	if e.Txn == 0 {
		return errors.New("it names no transaction")
	}
	t := ts.get(e.Txn)
	switch {
	case e.Kind == history.TxnCommit:
		t.unrefused++
		if e.At < t.commitAt {
			t.commitAt, t.producer, t.epoch = e.At, e.Tag, e.Generation
		}
	case e.Kind == history.TxnAbort:
		t.abortAt = min(t.abortAt, e.At)
	case e.Kind == history.TxnBegin:
	case e.Outcome == history.OK:
		t.okAt = min(t.okAt, e.At)
	case e.Outcome == history.Rejected:
		t.unrefused--
		t.refusedAt = min(t.refusedAt, e.At)
	default:
		t.doubted = true
	}
	t.outcome = t.decide()
	return nil
}

// resolve ends the first pass. Seen says whether a message was read as committed.
func (ts *transactions) resolve(seen func(history.MessageID) bool) {
	if len(ts.byID.rows) > 0 {
		ts.found.checking(PrecommittedRead, CircularRead, TornTransaction)
	}
	slices.SortFunc(ts.runs, func(a, b writeRun) int { return cmp.Compare(a.first, b.first) })
	for msg, t := range ts.writes(func(t *txn) bool { return t.outcome == history.Unknown }) {
		t.writeSeen = t.writeSeen || seen(msg)
	}
}

// writes yields the messages of the transactions that are wanted.
func (ts *transactions) writes(wanted func(*txn) bool) iter.Seq2[history.MessageID, *txn] {
	return func(yield func(history.MessageID, *txn) bool) {
		for _, run := range ts.runs {
			if !wanted(run.txn) {
				continue
			}
			for i := range run.last - run.first + 1 {
				if !yield(run.first+i, run.txn) {
					return
				}
			}
		}
	}
}

// of returns the transaction that wrote a message, or nil.
func (ts *transactions) of(msg history.MessageID) *txn {
	if len(ts.runs) == 0 {
		return nil
	}
	if run := &ts.runs[ts.lastRun]; run.first <= msg && msg <= run.last {
		return run.txn
	}
	i, _ := slices.BinarySearchFunc(ts.runs, msg, func(run writeRun, msg history.MessageID) int { return cmp.Compare(run.last, msg) })
	if i == len(ts.runs) || ts.runs[i].first > msg {
		return nil
	}
	ts.lastRun = i
	return ts.runs[i].txn
}

func (ts *transactions) count(c *Counts) {
	for _, t := range ts.byID.rows {
		if t.committed() {
			c.Committed++
		} else if t.outcome == history.Rejected {
			c.Aborted++
		}
	}
}
