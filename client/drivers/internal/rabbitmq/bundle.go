package rabbitmq

import (
	"context"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/client"
)

// Bundle uses AMQP's transactions. RabbitMQ holds the messages back until the
// commit, but a crash in the middle of that can leave some and not others.
func (d *driver) Bundle(ctx context.Context, messages []client.Message, commit func() bool) error {
	l := &d.layout
	for i := range messages {
		if err := l.checkMessage(&messages[i]); err != nil {
			return err
		}
	}
	err := d.admin.ask(ctx, 0, func(ch *amqp.Channel) error {
		if err := ch.Tx(); err != nil {
			return err
		}
		for i := range messages {
			m := &messages[i]
			exchange, key := l.route(m.Destination, int(partitionOf(m.Key, l.Partitions)))
			if err := ch.PublishWithContext(ctx, exchange, key, false, false, l.publishing(m)); err != nil {
				return err
			}
		}
		// A channel answers in order, so after this the node has the messages.
		if err := ch.Qos(0, 0, false); err != nil {
			return err
		}
		if commit() {
			return ch.TxCommit()
		}
		return ch.TxRollback()
	})
	if err != nil {
		return fmt.Errorf("sending a transaction: %w", err)
	}
	return nil
}
