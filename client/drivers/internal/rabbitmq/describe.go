package rabbitmq

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/internal/rabbitinfo"
	"github.com/brokerlab/brokerlab/internal/retry"
)

// describeAttempts allows for a node that has yet to hear of a queue.
const describeAttempts = 10

// describe reads back what the queues really are.
func (d *driver) describe(ctx context.Context) (client.Deployment, error) {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	l := &d.layout
	deployment := client.Deployment{Partitions: l.Partitions, Library: "github.com/rabbitmq/amqp091-go"}
	q, err := d.sample(ctx, &deployment)
	if err != nil {
		return deployment, err
	}
	if err := l.checkReplicas(len(q.Replicas)); err != nil {
		return deployment, err
	}
	l.queueType, l.Replicas = q.Type, len(q.Replicas)
	// AMQP lists no nodes but a queue's replicas.
	deployment.Nodes, deployment.Replicas = max(len(d.cluster.Addresses), len(q.Replicas)), len(q.Replicas)
	deployment.Promise = l.promise(q)
	if l.countsDeliveries() {
		deployment.ByClient = []client.Feature{client.FeatureDeadLetters}
	}
	if l.Queue.MaxLength > 0 && !l.nackRejects() {
		deployment.Warnings = append(deployment.Warnings, "A send to a full queue counts as unknown and not as failed, since another subscription may have taken it.")
	}
	deployment.Settings = l.settings(q)
	if link, err := d.admin.linkNear(ctx, 0); err == nil {
		deployment.Settings = append(deployment.Settings, client.Setting{Group: "broker", Name: "version", Value: fmt.Sprint(link.conn.Properties["version"])})
	}
	return deployment, nil
}

func (l *layout) checkReplicas(found int) error {
	switch {
	case !l.Existing && found < l.Replicas:
		return unsupported.Errorf("%d replicas need as many nodes, and the cluster has %d; pass --replicas %[2]d", l.Replicas, found)
	case l.Durability == client.DurabilityReplicated && found < 2:
		return unsupported.Errorf("durability replicated needs a cluster, and the queue has one replica; pass --nodes 3")
	case l.Acks == client.AcksLeader && found > 1:
		return unsupported.Errorf("RabbitMQ has no acks=1: a replicated queue confirms what a majority has; use 0 or all")
	}
	return nil
}

// sample describes one of the queues that were declared alike. Of those that existed, it takes the weakest.
func (d *driver) sample(ctx context.Context, deployment *client.Deployment) (q rabbitinfo.Queue, err error) {
	l := &d.layout
	var names []string
	for _, b := range l.bindings() {
		if names == nil || l.Existing {
			names = append(names, b.queue)
		}
	}
	found := l.Existing && names != nil
	if names == nil {
		// Subscribers declare their own queues, so this one stands in for them.
		names = []string{queueName(l.Destinations[0], rand.Text()[:8])}
		if err := d.createQueue(ctx, 0, names[0], l.argumentsOf(names[0])); err != nil {
			return q, err
		}
		defer func() { err = errors.Join(err, d.deleteQueue(ctx, names[0])) }()
	}
	var trouble error
	for attempt := range describeAttempts {
		if q, trouble = d.weakest(ctx, attempt%len(d.cluster.Addresses), names); trouble == nil {
			return q, nil
		} else if !retry.Pause(ctx, retryPause) {
			return q, trouble
		}
	}
	q = l.asDeclared(names[0], len(d.cluster.Addresses))
	assumed := "is as it was declared, with a replica on each node of the URL"
	if found && l.Durability == "" {
		deployment.PromiseUnknown = true
		return rabbitinfo.Queue{Type: classic, Replicas: []string{""}}, nil
	} else if found {
		assumed = "has the durability that was stated"
	}
	deployment.Warnings = append(deployment.Warnings, fmt.Sprintf(
		"RabbitMQ does not describe the queue, as versions before 4.0 cannot (%v), so the promise assumes that it %s.", trouble, assumed))
	return q, nil
}

func (l *layout) asDeclared(name string, nodes int) rabbitinfo.Queue {
	q := rabbitinfo.Queue{Type: l.queueType, Durable: l.durable, Replicas: make([]string, min(cmp.Or(l.Replicas, 3), nodes)), Arguments: map[string]string{}}
	for argument, value := range l.argumentsOf(name) {
		q.Arguments[argument] = fmt.Sprint(value)
	}
	return q
}

func (d *driver) weakest(ctx context.Context, node int, names []string) (weakest rabbitinfo.Queue, err error) {
	opening, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	socket, err := d.cluster.socket(opening, node)
	if err != nil {
		return weakest, err
	}
	var login rabbitinfo.Login
	login.User, login.Password, login.VirtualHost = d.cluster.login()
	session, err := rabbitinfo.Open(opening, socket, login)
	if err != nil {
		return weakest, err
	}
	defer session.Close(ctx)
	for i, name := range names {
		q, err := session.Queue(ctx, name)
		if err != nil {
			return weakest, err
		}
		if i > 0 {
			q = weaker(weakest, q)
		}
		weakest = q
	}
	return weakest, nil
}

// weaker has the limits of both queues, and the lesser safety.
func weaker(a, b rabbitinfo.Queue) rabbitinfo.Queue {
	if b.Type == classic {
		a.Type = classic
	}
	if len(b.Replicas) < len(a.Replicas) {
		a.Replicas = b.Replicas
	}
	if dropsAny(b.Arguments) {
		a.Arguments, b.Arguments = b.Arguments, a.Arguments
	}
	for _, name := range []string{"x-max-priority", "x-message-ttl", "x-max-age"} {
		if value, set := b.Arguments[name]; set {
			a.Arguments[name] = value
		}
	}
	a.Durable = a.Durable && b.Durable
	return a
}

func (l *layout) settings(q rabbitinfo.Queue) []client.Setting {
	var all []client.Setting
	add := func(group, name, value string) {
		all = append(all, client.Setting{Group: group, Name: name, Value: value})
	}
	add("producer", "confirms", strconv.FormatBool(l.confirms()))
	add("producer", "persistent", strconv.FormatBool(l.persistent || q.Type != classic))
	add("producer", "linger", "none")
	if l.confirms() {
		add("producer", "unconfirmed per channel", strconv.Itoa(confirmWindow))
	}
	if l.Queue.AutoAck {
		add("consumer", "ack", "automatic")
	} else {
		add("consumer", "ack", "manual")
		add("consumer", "prefetch", strconv.Itoa(l.prefetch()))
	}
	add("topic", "queue-type", q.Type)
	add("topic", "durable", strconv.FormatBool(q.Durable))
	for _, name := range slices.Sorted(maps.Keys(q.Arguments)) {
		// The key differs from run to run.
		if name != "x-queue-type" && name != "x-dead-letter-routing-key" {
			add("topic", name, q.Arguments[name])
		}
	}
	return all
}
