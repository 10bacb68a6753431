package drivertest

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

var readCommitted = client.Subscription{Isolation: client.ReadCommitted}

// transactor has the fixture's one id.
func (f *fixture) transactor() (txn client.Transactor, out *client.Sender) {
	f.Helper()
	out = f.sender(func(ctx context.Context, done client.Completion) (_ client.Producer, err error) {
		txn, err = f.driver().(client.Transactions).Transactor(ctx, f.group, patience, done)
		return txn, err
	})
	return txn, out
}

func (f *fixture) begin(txn client.Transactor, out *client.Sender, values ...string) {
	f.Helper()
	f.must(txn.Begin())
	f.must(f.sendWith(out, output, values...))
}

var transactionCases = []testCase{
	{"read_committed sees only what was committed", func(f *fixture) {
		txn, out := f.transactor()
		if err := f.sendWith(out, output, "outside"); err == nil {
			f.Error("a send outside a transaction was acknowledged")
		}
		f.begin(txn, out, "aborted")
		f.must(txn.Abort(f.ctx))
		f.begin(txn, out, "committed")
		f.wantOutcome(history.OK)(txn.Commit(f.ctx))
		f.expect(f.consumer(output, readCommitted), "committed")
		f.expect(f.consumer(output, client.Subscription{}), "aborted", "committed")
	}},
	{"an open transaction holds the stable end, and its marker reaches the end", func(f *fixture) {
		txn, out := f.transactor()
		f.begin(txn, out, "a")
		end := f.expect(f.consumer(output, client.Subscription{}), "a")[0]
		stableAt := func(offset int64) bool {
			ends, err := f.driver().(client.Transactions).StableEnds(f.ctx)
			f.must(err)
			return slices.Contains(ends, history.Position{Topic: output, Partition: end.Partition, Offset: offset})
		}
		if !stableAt(0) {
			f.Error("the stable end has passed an open transaction")
		}
		f.must(txn.Abort(f.ctx))
		d := f.receive(f.consumer(output, client.Subscription{Isolation: client.ReadCommitted, Markers: true}))
		if !d.Marker || d.At != end || d.Value != nil || !stableAt(end.Offset+1) {
			f.Errorf("received %+v, want the marker at %v and the stable end after it", d, end)
		}
	}},
	{"a new transactor fences the old, and aborts its transaction", func(f *fixture) {
		zombie, out := f.transactor()
		f.begin(zombie, out, "zombie")
		heir, out := f.transactor()
		if outcome, err := zombie.Commit(f.ctx); outcome != history.Rejected || !errors.Is(err, client.ErrFenced) {
			f.Errorf("the zombie's commit gives %v (%v)", outcome, err)
		}
		if err := zombie.Begin(); !errors.Is(err, client.ErrFenced) {
			f.Errorf("the zombie's next transaction gives %v", err)
		}
		f.begin(heir, out, "heir")
		f.wantOutcome(history.OK)(heir.Commit(f.ctx))
		f.expect(f.consumer(output, readCommitted), "heir")
	}},
	{"offsets are committed with their transaction, with or without sends", func(f *fixture) {
		f.send("0", "1", "2", "3", "4", "5")
		m := f.join(client.Group{})
		txn, out := f.transactor()
		var kept client.Committed
		for i, step := range []struct {
			sends  []string
			commit bool
		}{{[]string{"x"}, true}, {nil, true}, {nil, false}, {[]string{"y"}, false}, {nil, true}, {[]string{"z"}, true}} {
			next, tag := f.expect(m, strconv.Itoa(i)), uint64(i+1)
			f.begin(txn, out, step.sends...)
			f.must(txn.Offsets(f.ctx, m.Membership(), next, tag))
			if step.commit {
				f.wantOutcome(history.OK)(txn.Commit(f.ctx))
				kept = client.Committed{Next: next[0], Tag: tag}
			} else {
				f.must(txn.Abort(f.ctx))
			}
			f.wantCommitted(kept.Next, kept.Tag)
		}
		f.expect(f.consumer(output, readCommitted), "x", "z")
	}},
	{"offsets of a past generation spoil the transaction", func(f *fixture) {
		f.send("a")
		m := f.join(client.Group{})
		next, past := f.expect(m, "a"), m.Membership()
		m.Close()
		f.expect(f.join(client.Group{}), "a")
		txn, out := f.transactor()
		f.begin(txn, out, "stale")
		if err := txn.Offsets(f.ctx, past, next, 1); err == nil {
			f.Error("the offsets were accepted")
		}
		f.wantOutcome(history.Rejected)(txn.Commit(f.ctx))
		f.wantCommitted(uncommitted(next[0]), 0)
	}},
	{"a new owner waits for offsets that a crash left open", func(f *fixture) {
		f.send("a")
		m := f.join(client.Group{})
		next := f.expect(m, "a")
		txn, out := f.transactor()
		f.begin(txn, out, "crashed")
		f.must(txn.Offsets(f.ctx, m.Membership(), next, 1))
		txn.Close()
		m.Close()
		heir := f.join(client.Group{})
		f.eventually(heir.owns(2), heir)
		until := time.Now().Add(300 * time.Millisecond)
		f.eventually(func() bool { return time.Now().After(until) }, heir)
		f.transactor()
		f.expect(heir, "a")
	}},
	{"a stage is exact through crashes", stageThroughCrashes},
}

func stageThroughCrashes(f *fixture) {
	var values []string
	for i := range 12 {
		values = append(values, strconv.Itoa(i))
	}
	f.send(values...)
	errCrash, errDone := errors.New("crash"), errors.New("done")
	for life := 0; ; life++ {
		m, batches := f.join(client.Group{Isolation: client.ReadCommitted}), 0
		ctx, stop := context.WithCancelCause(f.ctx)
		var last string
		err := client.Loop{Batch: 3}.ExactlyOnce(ctx, m, client.Stage{
			Transactions: f.driver().(client.Transactions), ID: f.group,
			Transform: func(_ context.Context, batch []client.Delivery, out *client.Sender) error {
				for _, d := range batch {
					last = string(d.Value)
					f.must(f.sendWith(out, output, last))
				}
				if batches++; batches == 2 && life < 2 {
					// With its transactor closed, the loop cannot abort.
					out.Close()
					return errCrash
				}
				return nil
			},
			Ended: func(outcome history.Outcome) {
				if outcome == history.OK && last == values[len(values)-1] {
					stop(errDone)
				}
			},
		})
		stop(err)
		m.Close()
		if cause := context.Cause(ctx); errors.Is(cause, errDone) {
			break
		} else if !errors.Is(cause, errCrash) {
			f.Fatal(cause)
		}
	}
	f.must(f.sendWith(f.sender(f.driver().Producer), output, "end"))
	f.expect(f.consumer(output, readCommitted), append(values, "end")...)
}
