package rabbitmq

import (
	"context"
	"errors"
	"maps"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
)

var errTakenBack = errors.New("the connection that delivered the messages was lost, so they will come again")

// worker is a consumer of PatternQueue.
type worker struct {
	*receiver
	*consumer
}

func (w worker) Abandon() { w.end(func(s *session) { s.link.cut() }) }

func (w worker) Ack(_ context.Context, receipts []uint64) error {
	if w.settling == byNode {
		return nil
	}
	s, stale := w.tagsOf(receipts)
	return errors.Join(w.settle(s, w.scratch, acknowledged), stale)
}

func (w worker) Nack(ctx context.Context, receipts []uint64) error {
	if w.settling == byNode {
		return unsupported.Errorf("a message that was acknowledged automatically cannot be handed back")
	}
	s, stale := w.tagsOf(receipts)
	if w.driver.layout.countsDeliveries() {
		return errors.Join(w.putBack(ctx, s), stale)
	}
	return errors.Join(w.settle(s, w.scratch, requeued), stale)
}

// tagsOf fills scratch with those of the present session.
func (w worker) tagsOf(receipts []uint64) (s *session, stale error) {
	s, w.scratch = w.current(), w.scratch[:0]
	for _, receipt := range receipts {
		if receipt>>tagBits == s.number {
			w.scratch = append(w.scratch, receipt&(1<<tagBits-1))
		} else {
			stale = errTakenBack
		}
	}
	return s, stale
}

// copied is a message of a classic queue, with a count of its deliveries.
type copied struct {
	queue      string
	deliveries int
	message    amqp.Publishing
}

func copyOf(m *amqp.Delivery, queue string, redeliveries int32) *copied {
	return &copied{queue, int(redeliveries) + 1, amqp.Publishing{Body: m.Body, Headers: m.Headers, Priority: m.Priority, DeliveryMode: m.DeliveryMode}}
}

// putBack makes up for a classic queue's not counting deliveries. A message goes to
// the back of its queue with a count, and at the limit to the dead-letter exchange.
func (w worker) putBack(ctx context.Context, s *session) error {
	return s.link.during(ctx, func() error {
		for _, tag := range w.scratch {
			c := s.copies[tag]
			if c == nil {
				continue
			}
			// If the copy is refused, as by a full queue, the message goes back uncounted.
			v := requeued
			if c.deliveries >= w.driver.layout.Queue.MaxDeliveries {
				v = deadLettered
			} else if c.publish(s.ch) {
				v = acknowledged
			}
			if err := w.settle(s, []uint64{tag}, v); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *copied) publish(ch *amqp.Channel) (confirmed bool) {
	headers := amqp.Table{}
	maps.Copy(headers, c.message.Headers)
	headers[countHeader], c.message.Headers = int64(c.deliveries), headers
	confirmation, err := ch.PublishWithDeferredConfirm("", c.queue, false, false, c.message)
	return err == nil && confirmation.Wait()
}
