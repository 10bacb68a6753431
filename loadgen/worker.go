package loadgen

import (
	"context"
	"errors"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen/internal/ownership"
)

const (
	// committedBatch is larger than receiveBatch, since each batch waits for a commit.
	committedBatch = 4 * receiveBatch
	// slowBatch bounds the time that a slowed consumer spends on one batch.
	slowBatch = 100 * time.Millisecond
)

var errCrashed = errors.New("the consumer crashed")

// worker is one life of a consumer in a group. It wraps the driver's member, to
// record each step that a consume loop takes.
type worker struct {
	client.Member
	g     *Generator
	group *consumerGroup
	sub   *subscription
	seat  *seat
	owner ownership.Owner
	meter *meterShard

	// life ends the loop. Only waits for messages end sooner, with the seat.
	life context.Context
	end  context.CancelFunc

	events *history.Process
	// opening is the assignment that the worker had before the load began.
	opening *client.Change
	// lazy is nil unless commits are made at intervals.
	lazy *lazyCommits
	processing

	crashed, replaced bool
	// down is how long the seat stays empty after a crash.
	down time.Duration
}

func (c *consumerGroup) newWorker(s *seat) *worker {
	w := &worker{g: c.g, group: c, sub: c.sub, seat: s, meter: c.g.meter.shard(int(s.number)), events: c.g.history.NewNamedProcess(s.String())}
	w.owner = c.g.owners.newOwner(int(s.number))
	w.life, w.end = context.WithCancel(c.working)
	return w
}

func (w *worker) run() {
	if w.sub.desk != nil {
		w.runAtDesk()
		return
	}
	defer w.end()
	defer w.group.forget(w)
	load := &w.g.workload
	var err error
	w.Member, err = w.g.coordinator.Join(w.life, client.Group{
		Name: w.group.name, Destinations: w.group.topics, Assignor: load.Groups.Assignor,
		SessionTimeout: load.Groups.SessionTimeout, RebalanceTimeout: rebalanceTimeout,
		Isolation: load.isolation(), Markers: load.needsMarkers(), OnChange: w.onChange,
	})
	if err != nil {
		w.noteTrouble(err)
		return
	}
	w.noteTrouble(w.consume())
	// A member may be assigned more while it closes.
	w.own(nil)
	defer w.own(nil)
	if w.crashed {
		w.Abandon()
		w.events.Record(&history.Event{Kind: history.Crashed, At: w.g.clock.now(), View: w.sub.id})
	} else {
		w.Close()
	}
	if w.lazy != nil {
		w.lazy.close()
	}
}

func (w *worker) consume() error {
	loop := client.Loop{Batch: committedBatch, OnError: func(err error) error { w.noteTrouble(err); return nil }}
	if w.seat.writer != nil {
		return loop.ExactlyOnce(w.life, w, client.Stage{
			Transactions: stageTransactions{w.g.transactions, w}, ID: w.seat.writer.id, Transform: w.transform, Ended: w.ended,
		})
	}
	if w.sub.output != noOutput {
		var err error
		if w.out, err = client.NewSender(w.life, w.openOutlet, client.Buffer{}); err != nil {
			return err
		}
		defer w.out.Close()
	}
	if w.g.workload.Delivery == history.AtMostOnce {
		return loop.AtMostOnce(w.life, w, w.crashOrProcess)
	}
	w.lazy, loop.Batch = newLazyCommits(w), receiveBatch
	return loop.AtLeastOnce(w.life, w, w.processAndMaybeCrash)
}

// noteTrouble keeps an error for the report, unless the generator brought it about.
func (w *worker) noteTrouble(err error) {
	if err != nil && w.life.Err() == nil && !errors.Is(err, errCrashed) {
		w.sub.lastErr.Store(&err)
	}
}

func (w *worker) Receive(_ context.Context, into []client.Delivery) (int, error) {
	waiting := w.seat.staying
	w.g.catchUp.await(waiting)
	if err := waiting.Err(); err != nil {
		w.end()
		return 0, err
	}
	if w.lazy != nil {
		waiting = w.lazy.tick()
	}
	delay := time.Duration(w.seat.delay.Load())
	if delay > 0 {
		into = into[:min(len(into), 1+int(slowBatch/delay))]
	}
	n, err := w.Member.Receive(waiting, into)
	w.g.payloads.passOver(into[:n])
	w.recordReads(into[:n])
	if delay > 0 {
		w.group.slowed.Add(int64(n))
		retry.Pause(w.seat.staying, time.Duration(n)*delay)
	}
	if waiting.Err() != nil {
		err = nil
	}
	return n, err
}

// recordReads marks as Damaged whatever is not an intact message of this run.
func (w *worker) recordReads(deliveries []client.Delivery) {
	if len(deliveries) == 0 {
		return
	}
	w.recordOpening()
	now, reads := w.g.clock.now(), int64(0)
	delivered := tallier{counts: w.sub.backlog.delivered}
	defer delivered.flush()
	for i := range deliveries {
		if d := &deliveries[i]; !d.Marker {
			e := w.g.payloads.read(d, w.sub.id, now)
			d.Damaged = e.Outcome != history.OK
			w.events.Record(&e)
			reads++
			if partition := w.sub.index(d.At); !d.Damaged && partition >= 0 {
				if _, due := stampOf(d.Value); w.sub.seen[partition].first(d.At.Offset, due) {
					delivered.add(due)
				}
			}
		}
	}
	w.sub.reads.Add(reads)
}

func (w *worker) own(partitions []history.Position) {
	w.g.owners.own(w.group.holdings, w.owner, partitions)
}

func (w *worker) onChange(c client.Change) {
	w.own(c.Owned)
	if c.Kind == client.Assigned {
		w.group.stand(w, standing{c.Generation, len(c.Owned)})
	} else {
		w.group.stand(w, standing{})
		if w.lazy != nil {
			w.lazy.release(c)
		}
	}
	// A revocation can excuse an anomaly, so those of forming and dismissing the group stay out.
	switch {
	case !w.g.clock.begun():
		c.Kind, c.Owned = client.Assigned, append([]history.Position(nil), c.Owned...)
		w.opening = &c
	case w.group.staying.Err() == nil || c.Kind == client.Assigned:
		w.recordOpening()
		w.recordChange(c, w.g.clock.now())
	}
}

func (w *worker) recordOpening() {
	if w.opening != nil {
		w.recordChange(*w.opening, 0)
		w.opening = nil
	}
}

func (w *worker) recordChange(c client.Change, at time.Duration) {
	kind, partitions := history.Revoked, c.Partitions
	if c.Kind == client.Assigned {
		kind, partitions = history.Assigned, c.Owned
	}
	for _, p := range partitions {
		w.events.Record(&history.Event{Kind: kind, At: at, View: w.sub.id, Pos: partitionOf(p), Generation: c.Generation})
	}
}

// Seek and Rewind only go back to what was not committed, so everything is still owed.
func (w *worker) Seek(to []history.Position) {
	w.Member.Seek(to)
	for _, p := range to {
		w.recordReset(p)
	}
}

func (w *worker) Rewind() {
	w.Member.Rewind()
	w.recordReset(history.Position{Partition: history.AllPartitions})
}

func (w *worker) recordReset(p history.Position) {
	p.Offset = history.NoOffset
	w.events.Record(&history.Event{Kind: history.Seek, At: w.g.clock.now(), View: w.sub.id, Pos: p})
}
