// Package client owns the contract between programs and messaging systems, and
// the delivery helpers that are built on it.
//
// One small core serves logs, queues and pub/sub: a Driver provisions
// destinations, a Producer sends to them and a Consumer receives from them.
// What only some systems can do is an optional interface, found by type
// assertion: Log, SharedLog, Queues, Groups, Placer, Transactions, Bundler
// and Guest on a Driver, and Settler on a Consumer.
//
// The helpers are Loop, Sender, Retry and Deduplicator. They know only the
// contract's interfaces, so wrapping one shows every step that they take.
package client

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// Driver is a connection to one system, for one set of destinations.
type Driver interface {
	// Provision creates the destinations and waits until they serve. It is
	// called once, first. What the system cannot do as asked is an error that
	// wraps errors.ErrUnsupported, and never a silent downgrade.
	Provision(context.Context, Spec) (Deployment, error)
	// Producer returns a connected producer that reports to done.
	Producer(ctx context.Context, done Completion) (Producer, error)
	// Consumer returns a consumer that shares no state with any other. Under
	// PatternPubSub it is owed what is sent from then on.
	Consumer(context.Context, Subscription) (Consumer, error)
	// Observe says what the driver has noticed since Provision, even beside an error.
	Observe(context.Context) (Observations, error)
	// Teardown deletes what Provision created, even if that failed midway, and nothing else.
	Teardown(context.Context) error
	// Close releases the connection. Producers and consumers are closed first.
	Close()
}

// Message is what a Producer sends.
type Message struct {
	// Destination indexes Spec.Destinations.
	Destination int32
	// Key is nil for a keyless message. Equal keys go to one partition.
	Key     []byte
	Value   []byte
	Headers []Header
	// ID, if not zero, lets a system that goes by ids drop a second send of this
	// message, under Spec.Idempotence.
	ID uint64
	// Priority needs Queue.MaxPriority.
	Priority uint8
	// Time is for a system whose messages have one. Zero has the driver read the clock.
	Time time.Time
}

// Header is a named value that travels with a message.
type Header struct {
	Key   string
	Value []byte
}

// Completion reports how the send with this token ended. It may be called from
// any goroutine, Send's included, and must not block. The outcome is Rejected
// only if no attempt can have been applied; a timeout is Unknown.
type Completion func(token uint32, at history.Position, outcome history.Outcome, err error)

// Producer sends messages, for one goroutine at a time.
type Producer interface {
	// Send borrows the message's bytes until its Completion, which comes exactly
	// once. The token is the caller's name for the send: small, and unique among
	// those outstanding. The caller bounds how many are, so Send never waits for
	// the broker, and time spent in it counts as the generator's own.
	Send(token uint32, m Message)
	// Close completes what is outstanding as Unknown, perhaps after it returns.
	Close()
}

// Delivery is a received message. Its bytes last until the next Receive.
type Delivery struct {
	Key     []byte
	Value   []byte
	Headers []Header
	// At has history.NoOffset where a system has no offsets.
	At history.Position
	// Receipt names this delivery to a Settler.
	Receipt uint64
	// Redeliveries is the system's count of earlier deliveries from a queue, or 1
	// where it says only that there were some.
	Redeliveries int32
	// Damaged means that the system's own checksum failed, and there are no bytes.
	Damaged bool
	// Marker means that this is no message, but the offset at which a transaction ended.
	Marker bool
}

// Subscription says what a Consumer receives.
type Subscription struct {
	// Name is shared by consumers that divide the messages among themselves.
	// Every name gets every message. Outside PatternLog it is one of Spec.Subscriptions.
	Name string
	// From lists this consumer's partitions, at least one, and where to start in each. A
	// destination without partitions has the one, numbered 0, and a system that
	// cannot replay ignores the offset. Under PatternQueue only the destinations
	// count: consumers of one name compete for all their partitions.
	From      []history.Position
	Isolation Isolation
	// Markers asks for the ends of transactions too. Without them a reader cannot
	// tell that it has reached the end of a log whose last offsets hold no message.
	Markers bool
}

// Consumer receives messages, for one goroutine at a time.
type Consumer interface {
	// Receive waits for at least one message, and returns how many it put in
	// into. After an error other than the context's it may be called again.
	Receive(ctx context.Context, into []Delivery) (int, error)
	Close()
}

// Log is a Driver whose messages stay, in order, after they are received.
type Log interface {
	// Ends returns the offset after the last one that can be read with
	// ReadUncommitted, for every partition.
	Ends(context.Context) ([]history.Position, error)
	// Trim deletes the messages before each position.
	Trim(context.Context, []history.Position) error
}
