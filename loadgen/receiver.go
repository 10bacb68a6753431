package loadgen

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	receiveBatch = 1024
	// errorPause keeps a consumer that fails at once from spinning.
	errorPause = 50 * time.Millisecond
)

// view is how far a subscription, or the read-back, has got.
type view struct {
	id         history.View
	topics     int
	partitions int
	// next holds the offset after the last one read, for each partition of each topic.
	next    []atomic.Int64
	reads   atomic.Int64
	lastErr atomic.Pointer[error]
}

func newView(id history.View, w *Workload) *view {
	return &view{id: id, topics: w.Topics, partitions: w.Partitions, next: make([]atomic.Int64, w.Topics*w.Partitions)}
}

// index returns -1 for a partition that the run does not have.
func (v *view) index(p history.Position) int {
	if p.Topic < 0 || int(p.Topic) >= v.topics || p.Partition < 0 || int(p.Partition) >= v.partitions {
		return -1
	}
	return int(p.Topic)*v.partitions + int(p.Partition)
}

func (v *view) positions() []history.Position {
	positions := make([]history.Position, len(v.next))
	for i := range positions {
		positions[i] = history.Position{Topic: int32(i / v.partitions), Partition: int32(i % v.partitions), Offset: v.next[i].Load()}
	}
	return positions
}

func (v *view) reached(ends []history.Position) bool {
	for _, end := range ends {
		if i := v.index(end); i >= 0 && v.next[i].Load() < end.Offset {
			return false
		}
	}
	return true
}

// receiver is one consumer client.
type receiver struct {
	consumer client.Consumer
	view     *view
	clock    *clock
	payloads *payloads
	reads    *history.Process
	// meter is nil for the read-back, which is not timed.
	meter *meterShard
	// limits, if set, holds for each partition the offset from which deliveries are ignored.
	limits []history.Position

	dues     []time.Duration
	receipts []uint64
}

func (r *receiver) run(ctx context.Context) {
	deliveries := make([]client.Delivery, receiveBatch)
	for ctx.Err() == nil {
		n, err := r.consumer.Receive(ctx, deliveries)
		r.record(deliveries[:n], r.clock.now())
		if settler, settles := r.consumer.(client.Settler); settles && n > 0 && err == nil {
			err = r.settle(ctx, settler, deliveries[:n])
		}
		if err != nil && ctx.Err() == nil {
			r.view.lastErr.Store(new(err))
			pause(ctx, errorPause)
		}
	}
}

func (r *receiver) record(deliveries []client.Delivery, now time.Duration) {
	r.dues = r.dues[:0]
	reads := 0
	for i := range deliveries {
		d := &deliveries[i]
		partition, limit := r.view.index(d.At), int64(math.MaxInt64)
		if partition >= 0 && r.limits != nil {
			limit = r.limits[partition].Offset
		}
		if d.At.Offset >= limit {
			// There may have been a gap just before the limit.
			r.view.next[partition].Store(limit)
			continue
		}
		e := history.Event{Kind: history.Read, At: now, View: r.view.id, Pos: d.At, Outcome: history.Damaged}
		if id, due, intact := r.payloads.identify(d.Value, d.Key); intact && !d.Damaged {
			e.Msg, e.Key, e.Outcome = id, keyNumber(d.Key), history.OK
			r.dues = append(r.dues, due)
		}
		r.reads.Record(&e)
		reads++
		if partition >= 0 {
			r.view.next[partition].Store(d.At.Offset + 1)
		}
	}
	if r.meter != nil {
		r.meter.received(r.dues, now)
	}
	r.view.reads.Add(int64(reads))
}

func (r *receiver) settle(ctx context.Context, settler client.Settler, deliveries []client.Delivery) error {
	r.receipts = r.receipts[:0]
	for i := range deliveries {
		r.receipts = append(r.receipts, deliveries[i].Receipt)
	}
	if err := settler.Ack(ctx, r.receipts); err != nil {
		return fmt.Errorf("acknowledging deliveries: %w", err)
	}
	return nil
}
