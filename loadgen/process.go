package loadgen

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen/internal/bank"
)

// processing is what a worker keeps of the batch in hand.
type processing struct {
	// out is nil unless the worker sends results outside transactions.
	out    *client.Sender
	outlet *outlet
	// results holds what is to be sent for the batch.
	results []outcomeOf
	// dues holds the due times of the messages whose latency ends with this batch.
	dues       []time.Duration
	key, value []byte
}

// outcomeOf is what a stage made of a delivery. Outside a pipeline it has no transfer.
type outcomeOf struct {
	input    *client.Delivery
	transfer bank.Transfer
}

// crash asks a worker to die, and hears which did.
type crash struct {
	down time.Duration
	bit  chan<- *seat
}

// crashIfAsked is called between processing and committing, in either order. It
// waits for a batch that has something at stake.
func (w *worker) crashIfAsked(batch []client.Delivery) error {
	if !slices.ContainsFunc(batch, w.matters) {
		return nil
	}
	select {
	case c := <-w.group.crashes:
		w.crashed, w.down = true, c.down
		w.g.counts.crashes.Add(1)
		c.bit <- w.seat
		return errCrashed
	default:
		return nil
	}
}

func (w *worker) matters(d client.Delivery) bool {
	if w.sub.desk != nil && w.g.bank != nil {
		return !d.Damaged && d.At.Topic != deposited && !transferIn(d.Value).Declined
	}
	return !d.Damaged && (w.sub.stage == nil || !transferIn(d.Value).Declined)
}

// crashOrProcess gets through half of the batch before a crash, which leaves later stages something to do.
func (w *worker) crashOrProcess(ctx context.Context, batch []client.Delivery) error {
	half := len(batch) / 2
	if crashed := w.crashIfAsked(batch[half:]); crashed != nil {
		return cmp.Or(w.process(ctx, batch[:half]), crashed)
	}
	return w.process(ctx, batch)
}

func (w *worker) processAndMaybeCrash(ctx context.Context, batch []client.Delivery) error {
	if err := w.process(ctx, batch); err != nil {
		return err
	}
	return w.crashIfAsked(batch)
}

func (w *worker) process(ctx context.Context, batch []client.Delivery) error {
	if w.sub.output == noOutput {
		w.finishWith(batch)
		return nil
	}
	if err := w.decide(ctx, batch); err != nil {
		return err
	}
	return w.flushResults(ctx)
}

func (w *worker) flushResults(ctx context.Context) error {
	for {
		if err := w.sendResults(ctx, w.out); err != nil {
			return err
		}
		err := w.out.Flush(ctx)
		if err == nil {
			w.notePassedOn()
		}
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		// A guard would keep a redelivery from making up for a send that failed.
		if w.noteTrouble(err); w.g.workload.Delivery == history.AtMostOnce {
			return nil
		}
		retry.Pause(ctx, errorPause)
	}
}

// finishWith processes messages that go no further. Each is timed the first time only.
func (w *worker) finishWith(batch []client.Delivery) {
	now, books := w.g.clock.now(), w.g.bank
	w.dues = w.dues[:0]
	for i := range batch {
		d := &batch[i]
		if d.Damaged {
			continue
		}
		id, due := stampOf(d.Value)
		var first bool
		if books != nil {
			first = books.live.Receipt(transferIn(d.Value))
		} else {
			w.events.Record(&history.Event{Kind: history.Processed, At: now, View: w.sub.id, Msg: id, Outcome: history.OK})
			partition := w.sub.index(d.At)
			first = partition >= 0 && w.sub.timed[partition].first(d.At.Offset, due)
		}
		if first {
			w.dues = append(w.dues, due)
		}
	}
	w.meter.received(w.dues, now)
}

// decide applies the batch, and leaves what is to be sent in results.
func (w *worker) decide(ctx context.Context, batch []client.Delivery) error {
	w.results = w.results[:0]
	for i := range batch {
		r, passOn := outcomeOf{input: &batch[i]}, !batch[i].Damaged
		if passOn && w.sub.stage != nil {
			var err error
			if r.transfer, passOn, err = w.sub.stage.apply(ctx, transferIn(r.input.Value)); err != nil {
				return err
			}
		}
		if passOn {
			w.results = append(w.results, r)
		}
	}
	return nil
}

// sendResults gives each result a new identity, and its input's due time.
func (w *worker) sendResults(ctx context.Context, out *client.Sender) error {
	now, recorded := w.g.clock.now(), w.g.workload.recordsProcessing(w.sub.route)
	for _, r := range w.results {
		input, _ := stampOf(r.input.Value)
		key, id, output := r.input.Key, w.outlet.nextID(), w.sub.output
		w.value = append(w.value[:0], r.input.Value...)
		if w.sub.stage != nil {
			r.transfer.Put(w.value[stampBytes:])
			w.key = appendKey(w.key[:0], accountKey(r.transfer.To))
			key = w.key
		} else if w.sub.desk != nil {
			r.transfer.Put(w.value[stampBytes:])
			output = r.input.At.Topic + 1
		}
		restamp(w.value, key, id)
		if err := out.Send(ctx, client.Message{Destination: output, Key: key, Value: w.value}); err != nil {
			return err
		}
		if recorded {
			w.events.Record(&history.Event{Kind: history.Derived, At: now, View: w.sub.id, Msg: input, Output: id})
		}
	}
	return nil
}

// transform is process inside a transaction, which ended concludes.
func (w *worker) transform(ctx context.Context, batch []client.Delivery, out *client.Sender) error {
	if err := w.decide(ctx, batch); err != nil {
		return err
	}
	return w.sendResults(ctx, out)
}

// notePassedOn adds the results to the next stage's backlog.
func (w *worker) notePassedOn() {
	if w.sub.passedOn == nil {
		return
	}
	written := tallier{counts: w.sub.passedOn}
	for _, r := range w.results {
		_, due := stampOf(r.input.Value)
		written.add(due)
	}
	written.flush()
}

func (w *worker) ended(outcome history.Outcome) {
	if outcome == history.OK {
		w.notePassedOn()
	}
	w.dues = w.dues[:0]
	for _, r := range w.results {
		if w.sub.stage != nil {
			w.sub.stage.conclude(r.transfer, outcome)
		} else if outcome == history.OK {
			_, due := stampOf(r.input.Value)
			w.dues = append(w.dues, due)
		}
	}
	w.meter.received(w.dues, w.g.clock.now())
	w.results = w.results[:0]
}
