package rabbitmq

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/internal/queuedefault"
)

// The types of queue.
const (
	classic = "classic"
	quorum  = "quorum"
	stream  = "stream"
)

const (
	maxPrefetch = math.MaxUint16
	// maxName is what AMQP can carry, less room for the suffixes that the driver adds.
	maxName = 255 - 16
)

// layout is a Spec in RabbitMQ's terms.
type layout struct {
	client.Spec
	queueType string
	// durable is of the queues and exchanges, and persistent of the messages.
	durable, persistent bool
	// arguments are the user's own, for each queue.
	arguments amqp.Table
}

func layoutOf(spec client.Spec) (layout, error) {
	l := layout{Spec: spec, durable: true, persistent: spec.Durability != client.DurabilityNone, arguments: amqp.Table{}}
	if err := cmp.Or(checkSpec(spec), l.readSettings()); err != nil {
		return l, err
	}
	if spec.Pattern != client.PatternLog {
		l.Partitions = 1
	}
	if spec.Pattern != client.PatternQueue {
		l.Queue = client.Queue{}
	}
	l.queueType = cmp.Or(l.queueType, l.naturalType())
	if l.Replicas == 0 && (l.queueType == classic || l.Durability == client.DurabilityNone || l.Durability == client.DurabilityDisk) {
		l.Replicas = 1
	}
	return l, l.checkType()
}

func checkSpec(spec client.Spec) error {
	longest := func(names []string) (n int) {
		for _, name := range names {
			n = max(n, len(name))
		}
		return n
	}
	switch {
	case !slices.Contains([]client.Pattern{client.PatternLog, client.PatternQueue, client.PatternPubSub}, spec.Pattern):
		return unsupported.Errorf("the RabbitMQ driver has no %q pattern", spec.Pattern)
	case !slices.Contains([]client.Durability{"", client.DurabilityNone, client.DurabilityDisk, client.DurabilityReplicated}, spec.Durability):
		return unsupported.Errorf("there is no durability %q", spec.Durability)
	case len(spec.Groups) > 0:
		return unsupported.Errorf("RabbitMQ has no consumer groups; its workers share a queue")
	case spec.Transactions:
		return unsupported.Errorf("RabbitMQ has no transactions that take messages and offsets together")
	case spec.Idempotence:
		return unsupported.Errorf("RabbitMQ has no idempotence over AMQP; only its stream protocol deduplicates, and this driver does not speak that")
	case spec.Compression != client.NoCompression && spec.Compression != "":
		return unsupported.Errorf("RabbitMQ has no compression over AMQP")
	case spec.Queue.Prefetch > maxPrefetch:
		return unsupported.Errorf("a prefetch of %d is above AMQP's limit of %d", spec.Queue.Prefetch, maxPrefetch)
	case longest(spec.Destinations)+longest(spec.Subscriptions) > maxName:
		return unsupported.Errorf("the names of a destination and a subscription may have %d bytes together", maxName)
	case len(spec.Destinations) == 0 || spec.Pattern == client.PatternLog && spec.Partitions < 1 && !spec.Existing:
		return errors.New("a spec needs at least one destination and one partition")
	}
	return nil
}

func (l *layout) readSettings() (err error) {
	for _, name := range slices.Sorted(maps.Keys(l.Settings)) {
		switch value := l.Settings[name]; {
		case name == "queue-type" || name == "x-queue-type":
			if l.queueType = strings.ToLower(value); !slices.Contains([]string{classic, quorum, stream}, l.queueType) {
				return unsupported.Errorf("%s is %.40q; use classic, quorum or stream", name, value)
			}
		case name == "durable":
			l.durable, err = strconv.ParseBool(value)
		case name == "persistent":
			l.persistent, err = strconv.ParseBool(value)
		case strings.HasPrefix(name, "x-"):
			l.arguments[name] = argumentOf(value)
		default:
			return unsupported.Errorf("RabbitMQ has no setting %.60q; use queue-type, durable, persistent or a queue's x- arguments", name)
		}
		if err != nil {
			return unsupported.Errorf("%s is %.40q; use true or false", name, l.Settings[name])
		}
	}
	return nil
}

func argumentOf(text string) any {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	}
	if text == "true" || text == "false" {
		return text == "true"
	}
	return text
}

// naturalType is what RabbitMQ's manual recommends for the job.
func (l *layout) naturalType() string {
	switch {
	case l.Pattern == client.PatternLog:
		return stream
	case l.Durability == client.DurabilityDisk || l.Durability == client.DurabilityReplicated:
		return quorum
	case l.Durability == client.DurabilityNone || !l.durable || l.Queue.MaxPriority > 0:
		return classic
	case l.Pattern == client.PatternPubSub && l.Replicas < 2:
		return classic
	}
	return quorum
}

func (l *layout) checkType() error {
	switch {
	case (l.queueType == stream) != (l.Pattern == client.PatternLog):
		return unsupported.Errorf("the %s pattern cannot use a %s queue: streams serve the log pattern, and nothing else does", l.Pattern, l.queueType)
	case l.queueType != classic && !l.durable:
		return unsupported.Errorf("a %s queue is always durable", l.queueType)
	case l.queueType == classic && l.Replicas > 1:
		return unsupported.Errorf("a classic queue has one replica and not %d; priorities, and durability none, need such a queue", l.Replicas)
	case l.queueType != classic && l.Queue.MaxPriority > 0:
		return unsupported.Errorf("strict priorities need a classic queue, which is neither synced nor replicated")
	case l.queueType == classic && l.Queue.MaxLength > 0:
		return unsupported.Errorf("a length limit that rejects needs a quorum queue, since a classic one answers alike when it is full and when it has died; " +
			"set x-max-length and x-overflow=reject-publish to have such sends count as unknown")
	case l.Durability == client.DurabilityDisk && l.queueType != quorum:
		return unsupported.Errorf("durability disk needs a quorum queue: a %s queue confirms before it syncs", l.queueType)
	case l.Durability == client.DurabilityReplicated && l.Replicas == 1:
		return unsupported.Errorf("durability replicated needs a quorum queue or a stream with several replicas")
	case l.Durability != "" && l.Durability != client.DurabilityNone && !l.confirms():
		return unsupported.Errorf("durability %s needs confirms, which acks=0 turns off", l.Durability)
	case l.Queue.AutoAck && l.Queue.MaxDeliveries > 0:
		return unsupported.Errorf("with automatic acks nothing is handed back, so there are no dead letters")
	}
	return nil
}

func (l *layout) confirms() bool { return l.Acks != client.AcksNone }

func (l *layout) prefetch() int { return cmp.Or(l.Queue.Prefetch, queuedefault.Prefetch) }

// countsDeliveries says that the driver must, since a classic queue has no delivery limit.
func (l *layout) countsDeliveries() bool { return l.queueType == classic && l.Queue.MaxDeliveries > 0 }

// The names of streams and their keys are those of RabbitMQ's super streams.
func streamName(destination string, partition int) string {
	return fmt.Sprintf("%s-%d", destination, partition)
}

func queueName(destination, subscription string) string {
	if subscription == "" {
		return destination
	}
	return destination + "." + subscription
}

// isBare holds where each destination is a queue, with no exchange of its own.
func (l *layout) isBare() bool {
	return l.Pattern == client.PatternQueue && slices.Equal(l.Subscriptions, []string{""})
}

func (l *layout) exchanges() []string {
	if l.isBare() {
		return nil
	}
	return l.Destinations
}

// route says where to publish.
func (l *layout) route(destination int32, partition int) (exchange, key string) {
	switch name := l.Destinations[destination]; {
	case l.isBare():
		return "", name
	case l.Pattern == client.PatternLog:
		return name, strconv.Itoa(partition)
	default:
		return name, ""
	}
}

func deadName(queue string) string { return queue + ".dead" }

// binding is a queue, and how messages reach it.
type binding struct{ queue, exchange, key string }

// bindings lists the queues that Provision declares. The place of each is that of its leader among the nodes.
func (l *layout) bindings() []binding {
	var all []binding
	for i, destination := range l.Destinations {
		switch l.Pattern {
		case client.PatternLog:
			for p := range l.Partitions {
				all = append(all, binding{streamName(destination, p), destination, strconv.Itoa(p)})
			}
		case client.PatternQueue:
			for _, subscription := range l.Subscriptions {
				exchange, key := l.route(int32(i), 0)
				all = append(all, binding{queueName(destination, subscription), exchange, key})
			}
		default:
		}
	}
	return all
}

// placement has a queue's leader on the node that declares it.
func (l *layout) placement() amqp.Table {
	arguments := amqp.Table{"x-queue-type": l.queueType, "x-queue-leader-locator": "client-local"}
	replicas := int64(cmp.Or(l.Replicas, 3))
	switch l.queueType {
	case quorum:
		// By default a message is dropped after 20 deliveries.
		arguments["x-quorum-initial-group-size"], arguments["x-delivery-limit"] = replicas, int64(-1)
	case stream:
		arguments["x-initial-cluster-size"] = replicas
	}
	return arguments
}

func (l *layout) argumentsOf(queue string) amqp.Table {
	arguments := l.placement()
	if l.Retention > 0 && l.queueType == stream {
		// A stream drops whole segments, which by default hold 500 MB.
		arguments["x-max-age"] = fmt.Sprintf("%.0fs", math.Ceil(l.Retention.Seconds()))
		arguments["x-stream-max-segment-size-bytes"] = int64(1 << 20)
	} else if l.Retention > 0 {
		arguments["x-message-ttl"] = max(1, l.Retention.Milliseconds())
	}
	if l.Queue.MaxPriority > 0 {
		arguments["x-max-priority"] = int64(l.Queue.MaxPriority)
	}
	if l.Queue.MaxLength > 0 {
		arguments["x-max-length"], arguments["x-overflow"] = int64(l.Queue.MaxLength), "reject-publish"
	}
	if l.Queue.MaxDeliveries > 0 {
		arguments["x-dead-letter-exchange"], arguments["x-dead-letter-routing-key"] = "", deadName(queue)
	}
	if l.Queue.MaxDeliveries > 0 && l.queueType == quorum {
		// The limit counts redeliveries. The safe strategy is ignored under the default overflow.
		arguments["x-delivery-limit"] = int64(l.Queue.MaxDeliveries - 1)
		arguments["x-dead-letter-strategy"], arguments["x-overflow"] = "at-least-once", "reject-publish"
	}
	maps.Copy(arguments, l.arguments)
	return arguments
}
