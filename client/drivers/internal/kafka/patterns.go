package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

func checkPattern(spec client.Spec) error {
	queue := spec.Pattern == client.PatternQueue
	switch {
	case spec.Pattern == client.PatternLog:
		return nil
	case !queue && spec.Pattern != client.PatternPubSub:
		return unsupported.Errorf("the Kafka driver has no %q pattern", spec.Pattern)
	case len(spec.Groups) > 0 || spec.Transactions:
		return unsupported.Errorf("groups and transactions need the log pattern")
	case !queue:
		return nil
	case spec.Existing:
		return unsupported.Errorf("a queue on Kafka needs retry topics of its own, so it cannot use topics that exist already")
	case spec.Queue.MaxPriority > 0:
		return unsupported.Errorf("Kafka has no priorities")
	case spec.Queue.MaxLength > 0:
		return unsupported.Errorf("Kafka has no length limit: retention drops old messages, and rejects no new one")
	case len(spec.Subscriptions) == 0:
		return errors.New("a queue needs at least one subscription")
	case spec.Queue.Prefetch < 0 || spec.Queue.MaxDeliveries < 0 || spec.Queue.AckWait < 0:
		return errors.New("a queue's prefetch, deliveries and ack wait cannot be negative")
	}
	return nil
}

func (d *driver) describePattern(deployment *client.Deployment) {
	switch d.spec.Pattern {
	case client.PatternQueue:
		d.describeQueues(deployment)
	case client.PatternPubSub:
		deployment.ByClient = []client.Feature{client.FeaturePubSub}
		deployment.Promise.Text = append(deployment.Promise.Text, "A subscriber reads the log from where it ended when the subscriber came.")
	default:
	}
}

func (d *driver) Consumer(ctx context.Context, sub client.Subscription) (client.Consumer, error) {
	if err := d.checkPositions(sub.From); err != nil {
		return nil, err
	}
	switch d.spec.Pattern {
	case client.PatternQueue:
		return d.newWorker(ctx, sub)
	case client.PatternPubSub:
		// A subscriber shares its partitions with nobody and never resumes, so it needs no group.
		var err error
		if sub.From, err = d.endsOf(ctx, sub.From); err != nil {
			return nil, err
		}
	default:
	}
	c, err := d.newConsumer(sub)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// endsOf takes no partitions for all.
func (d *driver) endsOf(ctx context.Context, partitions []history.Position) (ends []history.Position, err error) {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	if err := untilAnswered(ctx, func() (err error) { ends, err = d.Ends(ctx); return err }); err != nil {
		return nil, fmt.Errorf("subscribing: %w", err)
	}
	wanted := setOf(partitions)
	return slices.DeleteFunc(ends, func(p history.Position) bool { return len(wanted) > 0 && !wanted.has(p) }), nil
}
