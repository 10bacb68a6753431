package loadgen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/queuedefault"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen/internal/tasks"
)

// taker is one life of a consumer at a desk.
type taker struct {
	*worker
	desk     *desk
	consumer client.Consumer
	// settler is nil if the consumer is none, which only pub/sub allows.
	settler client.Settler

	// window is a ring of the times of the last deliveries, as many as the prefetch.
	window []time.Duration
	taken  int
	slow   tasks.Spells

	// attempts holds the intact messages in hand, and inputs their deliveries.
	attempts    []tasks.Attempt
	inputs      []*client.Delivery
	acks, nacks []uint64
}

func (w *worker) runAtDesk() {
	defer w.end()
	defer w.group.forget(w)
	t := &taker{worker: w, desk: w.sub.desk}
	if err := t.open(); err != nil {
		t.noteError(err)
		return
	}
	w.group.attend(w)
	t.noteError(t.work())
	if w.group.staying.Err() == nil {
		t.desk.book.Upset(1)
	}
	if w.crashed {
		t.settler.Abandon()
		w.events.Record(&history.Event{Kind: history.Crashed, At: w.g.clock.now(), View: w.sub.id})
	}
	t.consumer.Close()
}

func (t *taker) open() (err error) {
	load := &t.g.workload
	t.window = slices.Repeat([]time.Duration{t.g.clock.now()}, cmp.Or(load.Queue.Prefetch, queuedefault.Prefetch))
	if t.consumer, err = t.g.driver.Consumer(t.seat.staying, t.desk.Subscription); err != nil {
		return err
	}
	if t.settler, _ = t.consumer.(client.Settler); t.settler == nil && load.isQueue() {
		t.consumer.Close()
		return fmt.Errorf("%w: a queue whose consumers settle nothing", errors.ErrUnsupported)
	}
	return nil
}

func (t *taker) noteError(err error) {
	if err != nil && t.group.staying.Err() == nil && !errors.Is(err, errCrashed) {
		t.noteTrouble(err)
		t.desk.errors.Add(1)
		t.desk.book.Upset(1)
	}
}

func (t *taker) work() (err error) {
	if t.g.bank != nil {
		if t.out, err = client.NewSender(t.life, t.openOutlet, client.Buffer{}); err != nil {
			return err
		}
		defer t.out.Close()
	}
	deliveries := make([]client.Delivery, receiveBatch)
	for t.seat.staying.Err() == nil {
		// What a busy worker has yet to start stays with the driver, where the prefetch bounds it.
		room, delay := len(deliveries), time.Duration(t.seat.delay.Load())
		if delay > 0 || t.g.workload.Tasks.takeTime() {
			room = 1
		}
		n, err := t.consumer.Receive(t.seat.staying, deliveries[:room])
		if own := t.withoutForeign(deliveries[:n]); len(own) > 0 {
			if err := t.handle(own, delay); err != nil {
				return err
			}
		}
		if err != nil && t.seat.staying.Err() == nil {
			t.noteError(err)
			retry.Pause(t.seat.staying, errorPause)
		}
	}
	return nil
}

// handle lets a crash strike between processing and acknowledging, in either order.
func (t *taker) handle(batch []client.Delivery, delay time.Duration) error {
	t.desk.busy.Add(1)
	defer t.desk.busy.Add(-1)
	defer t.desk.steps.Add(1)
	began, automatic := t.g.clock.now(), t.g.workload.Queue.AutoAck
	t.take(batch, began)
	if automatic {
		t.recordSettled(history.Ack, began, history.Unknown)
		if err := t.crashIfAsked(batch); err != nil {
			return err
		}
	}
	if err := t.perform(began, delay); err != nil || automatic {
		return err
	}
	if err := t.crashIfAsked(batch); err != nil {
		t.desk.book.Crash(t.attempts, t.g.clock.now())
		return err
	}
	if t.settler != nil {
		t.settle(history.Ack, t.settler.Ack, t.acks)
		t.settle(history.Nack, t.settler.Nack, t.nacks)
	}
	return nil
}

// take records the deliveries, and sorts them by what is to become of them.
func (t *taker) take(batch []client.Delivery, now time.Duration) {
	t.attempts, t.inputs, t.acks, t.nacks, t.dues = t.attempts[:0], t.inputs[:0], t.acks[:0], t.nacks[:0], t.dues[:0]
	for i := range batch {
		d := &batch[i]
		e := t.g.payloads.read(d, t.sub.id, now)
		if t.g.workload.isQueue() {
			t.describe(&e, d)
		}
		t.events.Record(&e)
		if d.Damaged = e.Outcome != history.OK; d.Damaged {
			t.acks = append(t.acks, d.Receipt)
			continue
		}
		_, due := stampOf(d.Value)
		t.attempts, t.inputs = append(t.attempts, tasks.Attempt{ID: e.Msg, Due: due, Redeliveries: int(d.Redeliveries)}), append(t.inputs, d)
	}
	t.sub.reads.Add(int64(len(batch)))
	t.desk.book.Begin(t.attempts)
	for i, a := range t.attempts {
		if a.Fate == tasks.Fail {
			t.nacks = append(t.nacks, t.inputs[i].Receipt)
		} else {
			t.acks = append(t.acks, t.inputs[i].Receipt)
		}
		if a.First && (t.g.bank == nil || t.inputs[i].At.Topic == requested) {
			t.dues = append(t.dues, a.Due)
		}
		if a.Dropped != 0 {
			t.g.tasks.redelivered(a.Dropped, now-a.DroppedAt)
		}
	}
	if t.sub.backlog.delivered.add(t.dues); t.g.bank == nil && !t.g.workload.ConsumeAfter {
		t.meter.received(t.dues, now)
	}
}

// describe adds what a read from a queue needs.
//
// A message may have lain in the client's buffer since long before Receive, and
// been settled by another worker meanwhile. But the broker cannot have sent it
// before the one a whole prefetch earlier was received.
func (t *taker) describe(e *history.Event, d *client.Delivery) {
	earlier := &t.window[t.taken%len(t.window)]
	// Zero would mean that it is not known.
	e.Began, *earlier = min(max(*earlier, time.Microsecond), e.At), e.At
	t.taken++
	// A repeat may be a copy that the driver stored elsewhere.
	if e.Generation = d.Redeliveries; d.Redeliveries > 0 {
		e.Pos.Offset, e.Key = history.NoOffset, 0
	}
}

// perform gives the attempts their time and their effects.
func (t *taker) perform(began, delay time.Duration) error {
	load := &t.g.workload
	takes, slow := delay*time.Duration(len(t.attempts)), false
	if load.Tasks.takeTime() && len(t.attempts) > 0 {
		if slow = load.mix().IsSlow(t.attempts[0].ID); slow {
			takes += load.Tasks.SlowTime
		} else {
			takes += load.Tasks.Time
		}
	}
	if delay > 0 {
		t.group.slowed.Add(int64(len(t.attempts)))
	}
	if takes > 0 && !retry.Pause(t.life, takes) {
		return t.life.Err()
	}
	if t.g.bank != nil {
		if err := t.passOn(); err != nil {
			return err
		}
	}
	now := t.g.clock.now()
	for i, a := range t.attempts {
		if a.Fate == tasks.Succeed && load.recordsProcessing(t.sub.route) && (t.g.bank == nil || t.inputs[i].At.Topic == deposited) {
			t.events.Record(&history.Event{Kind: history.Processed, At: now, View: t.sub.id, Msg: a.ID, Outcome: history.OK})
		}
	}
	t.desk.book.End(t.attempts, now)
	if load.Tasks.takeTime() && len(t.attempts) > 0 {
		a := t.attempts[0]
		t.g.tasks.performed(t.seat, a, performance{began: began, ended: now, slow: slow, behindSlow: t.slow.Since(a.Due)})
	}
	if slow {
		t.slow.Add(began, now)
	}
	return nil
}

func (t *taker) settle(kind history.Kind, call func(context.Context, []uint64) error, receipts []uint64) {
	if len(receipts) == 0 {
		return
	}
	began, outcome := t.g.clock.now(), history.Unknown
	err := call(t.life, receipts)
	if t.noteError(err); err == nil && t.g.workload.confirmsAcks {
		outcome = history.OK
	}
	if t.g.workload.isQueue() {
		t.recordSettled(kind, began, outcome)
	}
}

func (t *taker) recordSettled(kind history.Kind, began time.Duration, outcome history.Outcome) {
	now := t.g.clock.now()
	for _, a := range t.attempts {
		if (a.Fate == tasks.Fail) == (kind == history.Nack) {
			t.events.Record(&history.Event{Kind: kind, Began: began, At: now, View: t.sub.id, Msg: a.ID, Outcome: outcome})
		}
	}
}
