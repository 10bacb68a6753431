package loadgen

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/retry"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	receiveBatch = 1024
	// errorPause keeps a consumer that fails at once from spinning.
	errorPause = 50 * time.Millisecond
)

// receiver is a consumer client that is told which partitions to read.
type receiver struct {
	consumer client.Consumer
	view     *view
	clock    *clock
	payloads *payloads
	reads    *history.Process
	// meter and delivered are nil for the read-back, which is not timed.
	meter     *meterShard
	delivered *dueCounts
	catchUp   *catchUp
	// limits, if set, holds for each partition the offset from which deliveries are ignored.
	limits []history.Position
	// audit, if set, is shown each intact message.
	audit func(*client.Delivery)

	dues     []time.Duration
	receipts []uint64
}

func (r *receiver) run(ctx context.Context) {
	deliveries := make([]client.Delivery, receiveBatch)
	for ctx.Err() == nil {
		r.catchUp.await(ctx)
		n, err := r.consumer.Receive(ctx, deliveries)
		r.record(deliveries[:n], r.clock.now())
		if settler, settles := r.consumer.(client.Settler); settles && n > 0 && err == nil {
			err = r.settle(ctx, settler, deliveries[:n])
		}
		if err != nil && ctx.Err() == nil {
			r.view.lastErr.Store(new(err))
			retry.Pause(ctx, errorPause)
		}
	}
}

func (r *receiver) record(deliveries []client.Delivery, now time.Duration) {
	r.dues = r.dues[:0]
	r.payloads.passOver(deliveries)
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
		if !d.Marker {
			e := r.payloads.read(d, r.view.id, now)
			r.reads.Record(&e)
			reads++
			if e.Outcome == history.OK {
				r.accept(d)
			}
		}
		if partition >= 0 {
			r.view.next[partition].Store(d.At.Offset + 1)
		}
	}
	if r.meter != nil {
		r.meter.received(r.dues, now)
		r.delivered.add(r.dues)
	}
	r.view.reads.Add(int64(reads))
}

func (r *receiver) accept(d *client.Delivery) {
	if r.meter != nil {
		_, due := stampOf(d.Value)
		r.dues = append(r.dues, due)
	}
	if r.audit != nil {
		r.audit(d)
	}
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
