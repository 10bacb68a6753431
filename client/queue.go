package client

import (
	"context"
	"time"
)

// Queue says how the subscriptions of PatternQueue hand out messages.
type Queue struct {
	// AutoAck settles each message as it is sent to a consumer, whose Ack then does nothing.
	AutoAck bool
	// Prefetch bounds what one consumer holds unsettled. Zero means 256.
	Prefetch int
	// AckWait is how long a crashed consumer keeps its messages, on a system that
	// does not go by its connection. Zero means 10 s.
	AckWait time.Duration
	// MaxDeliveries, if set, makes a dead letter of a message that was delivered
	// that many times and is handed back once more.
	MaxDeliveries int
	// MaxPriority, if set, has waiting messages delivered in falling order of
	// Message.Priority, which goes from 0 to this.
	MaxPriority uint8
	// MaxLength, if set, has sends Rejected while that many messages wait.
	MaxLength int
}

// Queues is a Driver that serves PatternQueue. Its consumers are Settlers.
type Queues interface {
	// Depth counts the messages that a subscription has yet to settle, waiting or
	// delivered, over all destinations. It may lag, but it is zero only if every
	// message acknowledged before the call is settled, a dead letter, or gone.
	Depth(ctx context.Context, subscription string) (int64, error)
	// DeadLetters reads what a subscription gave up on, from the first. It needs
	// Queue.MaxDeliveries. A message can be there more than once.
	DeadLetters(ctx context.Context, subscription string) (Consumer, error)
}

// Settler is a Consumer whose deliveries come again unless they are
// acknowledged. Close hands back those that are not settled.
type Settler interface {
	// Ack says that the messages are done with. Only under Deployment.ConfirmsAcks
	// does nil mean that the system has heard it.
	Ack(ctx context.Context, receipts []uint64) error
	// Nack hands the messages back at once, to be delivered again.
	Nack(ctx context.Context, receipts []uint64) error
	// Abandon ends the consumer as a crash would. Close then does nothing.
	Abandon()
}

// Feature is something that a Spec can ask for, and that a driver may make up
// for in the client where the system has no such thing.
type Feature string

// The features.
const (
	FeatureQueue       Feature = "queue"
	FeaturePubSub      Feature = "pubsub"
	FeatureRedelivery  Feature = "redelivery"
	FeatureNack        Feature = "nack"
	FeatureDeadLetters Feature = "dead-letters"
	FeaturePriority    Feature = "priority"
	FeatureLengthLimit Feature = "length-limit"
	FeatureRetention   Feature = "retention"
)
