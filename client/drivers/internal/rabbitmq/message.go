package rabbitmq

import (
	"math"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/client/drivers/internal/unsupported"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

const (
	// keyHeader carries a message's key, which a routing key could not: that is short, and text.
	keyHeader = "x-brokerlab-key"
	// countHeader carries the deliveries so far of a message that was put back into a classic queue.
	countHeader = "x-brokerlab-deliveries"
	// maxHeaderBytes keeps a message's properties, which cannot be split, inside RabbitMQ's usual frame.
	maxHeaderBytes = 120 << 10
)

// checkMessage finds what would have the node drop the connection, with all else that is on it.
func (l *layout) checkMessage(m *client.Message) error {
	if m.Destination < 0 || int(m.Destination) >= len(l.Destinations) {
		return unsupported.Errorf("there is no destination %d", m.Destination)
	}
	if m.Priority > l.Queue.MaxPriority {
		return unsupported.Errorf("priority %d is above the queue's highest, %d", m.Priority, l.Queue.MaxPriority)
	}
	size := len(m.Key)
	for i, h := range m.Headers {
		switch size += len(h.Key) + len(h.Value) + 6; {
		case len(h.Key) > math.MaxUint8:
			return unsupported.Errorf("AMQP has no room for a header's name of %d bytes", len(h.Key))
		case h.Key == "CC" || h.Key == "BCC" || strings.HasPrefix(h.Key, "x-"):
			return unsupported.Errorf("the header %q is RabbitMQ's own", h.Key)
		case slices.ContainsFunc(m.Headers[:i], func(other client.Header) bool { return other.Key == h.Key }):
			return unsupported.Errorf("AMQP cannot carry the header %q twice", h.Key)
		}
	}
	if size > maxHeaderBytes {
		return unsupported.Errorf("a key and headers of %d bytes do not fit one AMQP frame", size)
	}
	return nil
}

func (l *layout) publishing(m *client.Message) amqp.Publishing {
	p := amqp.Publishing{Body: m.Value, Priority: m.Priority, DeliveryMode: amqp.Transient}
	if l.persistent {
		p.DeliveryMode = amqp.Persistent
	}
	if m.Key == nil && len(m.Headers) == 0 {
		return p
	}
	p.Headers = make(amqp.Table, len(m.Headers)+1)
	if m.Key != nil {
		p.Headers[keyHeader] = m.Key
	}
	for _, h := range m.Headers {
		p.Headers[h.Key] = h.Value
	}
	return p
}

// deliveryOf gives the headers in the order of their names, since AMQP keeps no other.
func deliveryOf(m *amqp.Delivery, from history.Position) client.Delivery {
	d := client.Delivery{Value: m.Body, At: from}
	d.At.Offset = history.NoOffset
	var counted, putBack int32
	for name, value := range m.Headers {
		switch {
		case name == keyHeader:
			d.Key, _ = bytesOf(value)
		case name == "x-stream-offset":
			d.At.Offset = integerOf(value)
		case name == "x-delivery-count":
			counted = int32(integerOf(value))
		case name == countHeader:
			putBack = int32(integerOf(value))
		case !strings.HasPrefix(name, "x-"):
			if b, isText := bytesOf(value); isText {
				d.Headers = append(d.Headers, client.Header{Key: name, Value: b})
			}
		}
	}
	if m.Redelivered {
		counted = max(counted, 1)
	}
	d.Redeliveries = counted + putBack
	slices.SortFunc(d.Headers, func(a, b client.Header) int { return strings.Compare(a.Key, b.Key) })
	return d
}

// bytesOf takes strings too, which is how a stream gives bytes back.
func bytesOf(value any) (_ []byte, isText bool) {
	switch v := value.(type) {
	case []byte:
		return v, true
	case string:
		return []byte(v), true
	}
	return nil, false
}

func integerOf(value any) int64 {
	switch v := value.(type) {
	case int64:
		return v
	case int32:
		return int64(v)
	}
	return 0
}
