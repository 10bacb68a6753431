package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/queuedefault"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// queue is one subscription: a consumer group, and for each destination a topic
// of messages that were handed back and perhaps one of dead letters.
type queue struct {
	group string
	// retries and dead are added to a destination's index to give those topics'.
	retries, dead int32
	joined        atomic.Bool
}

// layOutQueues adds the queues' topics and groups to the spec, behind what the caller can name.
func (d *driver) layOutQueues() {
	q := &d.spec.Queue
	q.Prefetch, q.AckWait = cmp.Or(q.Prefetch, queuedefault.Prefetch), cmp.Or(q.AckWait, queuedefault.AckWait)
	own := slices.Clip(d.spec.Destinations)
	d.spec.Destinations, d.spec.Groups, d.queues = own, nil, map[string]*queue{}
	addTopics := func(suffix string) int32 {
		first := len(d.spec.Destinations)
		for _, name := range own {
			d.spec.Destinations = append(d.spec.Destinations, name+suffix)
		}
		return int32(first)
	}
	for _, name := range d.spec.Subscriptions {
		added := &queue{group: own[0] + "." + name, retries: addTopics("." + name + ".retry")}
		if q.MaxDeliveries > 0 {
			added.dead = addTopics("." + name + ".dead")
		}
		d.queues[name], d.spec.Groups = added, append(d.spec.Groups, added.group)
	}
}

func (d *driver) describeQueues(deployment *client.Deployment) {
	q := d.spec.Queue
	deployment.ByClient = []client.Feature{client.FeatureQueue, client.FeatureNack}
	commits := fmt.Sprintf("up to the first unsettled message, every %v", commitInterval)
	text := "Workers divide the partitions and commit up to the first unsettled message, so a crash or a rebalance also repeats what was acknowledged after it. The client sends a message that is handed back to a retry topic."
	if q.AutoAck {
		commits, text = "before delivery", "Workers divide the partitions, and commit each message before they are given it."
	}
	deployment.Promise.Text = append(deployment.Promise.Text, text)
	if q.MaxDeliveries > 0 {
		deployment.ByClient = append(deployment.ByClient, client.FeatureDeadLetters)
		deployment.Promise.Text = append(deployment.Promise.Text, fmt.Sprintf(
			"The client makes a dead letter of a message that is handed back %d times. A delivery that ends in a crash is not counted.", q.MaxDeliveries))
	}
	deployment.Settings = append(deployment.Settings, named("consumer",
		"prefetch", strconv.Itoa(q.Prefetch), "session timeout", q.AckWait.String(), "commits", commits)...)
}

func (d *driver) queue(subscription string) (*queue, error) {
	q, known := d.queues[subscription]
	if !known {
		return nil, fmt.Errorf("there is no queue %q: Provision was given %q", subscription, d.spec.Subscriptions)
	}
	return q, nil
}

// within reports whether a partition is in the run of topics that starts at first.
func (d *driver) within(p history.Position, first int32) bool {
	return p.Topic >= first && p.Topic < first+d.visible
}

// Depth is the group's lag, which counts what was acknowledged behind an unsettled message too.
func (d *driver) Depth(ctx context.Context, subscription string) (int64, error) {
	q, err := d.queue(subscription)
	if err != nil {
		return 0, err
	}
	// A message reaches its retry topic before it is committed. Reading the commits
	// first therefore counts it in one place at least.
	committed, err := d.Committed(ctx, q.group)
	if err != nil {
		return 0, err
	}
	starts, err := d.ends(d.admin.ListStartOffsets(ctx, d.spec.Destinations...))
	if err != nil {
		return 0, err
	}
	ends, err := d.allEnds(ctx)
	if err != nil {
		return 0, err
	}
	var depth int64
	for i, end := range ends {
		if d.within(end, 0) || d.within(end, q.retries) {
			depth += max(0, end.Offset-max(committed[i].Next.Offset, starts[i].Offset))
		}
	}
	return depth, nil
}

func (d *driver) DeadLetters(_ context.Context, subscription string) (client.Consumer, error) {
	q, err := d.queue(subscription)
	if err != nil {
		return nil, err
	}
	if q.dead == 0 {
		return nil, errors.New("a queue has dead letters only with a limit on deliveries")
	}
	from := slices.DeleteFunc(d.partitions(), func(p history.Position) bool { return !d.within(p, q.dead) })
	c, err := d.newConsumer(client.Subscription{From: from})
	if err != nil {
		return nil, err
	}
	return deadLetters{c, q.dead}, nil
}

// deadLetters gives each letter the destination that it was first sent to.
type deadLetters struct {
	*consumer
	first int32
}

func (l deadLetters) Receive(ctx context.Context, into []client.Delivery) (int, error) {
	n, err := l.consumer.Receive(ctx, into)
	for i := range n {
		into[i].At = history.Position{Topic: into[i].At.Topic - l.first, Offset: history.NoOffset}
	}
	return n, err
}

// A message in a retry topic ends with this header, which says where it was first
// found, how often it has been delivered and whether it was damaged.
const (
	retryHeader = "brokerlab-retry"
	retryFormat = "%d %d %d %t"
)

func (q *queue) retry(d client.Delivery) client.Message {
	past := fmt.Appendf(nil, retryFormat, d.At.Partition, d.At.Offset, d.Redeliveries, d.Damaged)
	return client.Message{
		Destination: q.retries + d.At.Topic, Key: d.Key, Value: d.Value,
		Headers: append(slices.Clip(d.Headers), client.Header{Key: retryHeader, Value: past}),
	}
}

// restore makes what was read from a retry topic look as it first did.
func (q *queue) restore(d *client.Delivery) {
	d.At = history.Position{Topic: d.At.Topic - q.retries, Offset: history.NoOffset}
	last := len(d.Headers) - 1
	if last < 0 || d.Headers[last].Key != retryHeader {
		return
	}
	if _, err := fmt.Sscanf(string(d.Headers[last].Value), retryFormat, &d.At.Partition, &d.At.Offset, &d.Redeliveries, &d.Damaged); err == nil {
		d.Headers = d.Headers[:last]
	}
}
