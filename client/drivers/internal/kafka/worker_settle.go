package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/brokerlab/brokerlab/client"
)

var errHandedBack = errors.New("the message was handed back too often")

func (w *worker) Ack(_ context.Context, receipts []uint64) error {
	if w.ended {
		return errMemberEnded
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ledger.settle(receipts)
	return nil
}

// Nack settles a message only once its copy is acknowledged. Failing that, this worker gets it again.
func (w *worker) Nack(ctx context.Context, receipts []uint64) error {
	if w.ended {
		return errMemberEnded
	}
	var retries, dead []client.Delivery
	w.mu.Lock()
	for _, receipt := range receipts {
		switch t := w.ledger.find(receipt); {
		case t == nil || t.lane.gone:
			// The partition's new owner reads it again.
		case w.queue.dead > 0 && int(t.Redeliveries)+1 >= w.driver.spec.Queue.MaxDeliveries:
			dead = append(dead, t.Delivery)
		default:
			d := t.Delivery
			d.Redeliveries++
			retries = append(retries, d)
		}
	}
	w.mu.Unlock()
	err := w.forward(ctx, retries, dead)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.ledger.again = append(w.ledger.again, receipts...)
		return fmt.Errorf("handing messages back: %w", err)
	}
	w.ledger.settle(receipts)
	return nil
}

func (w *worker) forward(ctx context.Context, retries, dead []client.Delivery) (err error) {
	if len(retries)+len(dead) == 0 {
		return nil
	}
	if w.sender == nil {
		if w.sender, err = client.NewSender(ctx, w.driver.forwarder, client.Buffer{}); err != nil {
			return err
		}
	}
	for _, d := range retries {
		if err := w.sender.Send(ctx, w.queue.retry(d)); err != nil {
			return err
		}
	}
	for i, d := range dead {
		giveUp := client.Retry{Attempts: 1, DeadLetters: w.sender, Destination: w.queue.dead + d.At.Topic}
		if err := giveUp.Handler(func(context.Context, client.Delivery) error { return errHandedBack })(ctx, dead[i:i+1]); err != nil {
			return err
		}
	}
	return w.sender.Flush(ctx)
}

// forwarder is a producer that may send to the queues' own topics.
func (d *driver) forwarder(ctx context.Context, done client.Completion) (client.Producer, error) {
	p, err := d.newProducer(ctx, done)
	if err != nil {
		return nil, err
	}
	p.visible = int32(len(d.spec.Destinations))
	return p, nil
}

// Close hands back through the retry topics, so that the commit can pass what is
// unsettled and nothing that was acknowledged comes again.
func (w *worker) Close() {
	if w.ended {
		return
	}
	w.stop()
	w.fetching.Wait()
	w.committing.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), 2*leaveTimeout)
	defer cancel()
	// If this fails they stay uncommitted.
	_ = w.Nack(ctx, w.ledger.unsettled())
	w.member.Close()
	// What still waits was committed by an automatic ack, so nobody else will read it.
	var undelivered []client.Delivery
	for _, t := range w.ledger.waiting[w.ledger.taken:] {
		undelivered = append(undelivered, t.Delivery)
	}
	_ = w.forward(ctx, undelivered, nil)
	w.Abandon()
}

func (w *worker) Abandon() {
	if w.ended {
		return
	}
	w.ended = true
	w.stop()
	w.fetching.Wait()
	w.member.Abandon()
	w.committing.Wait()
	if w.sender != nil {
		w.sender.Close()
	}
}
