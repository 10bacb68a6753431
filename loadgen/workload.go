// Package loadgen owns the traffic of a run. It sends on a schedule that does
// not wait for the broker, consumes, reads the log back, and records all of it
// as histograms and a history.
package loadgen

import (
	"context"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/internal/envelope"
	"github.com/brokerlab/brokerlab/internal/shape"
	"github.com/brokerlab/brokerlab/linearizability/history"
)

// MaxClients bounds the producer clients of a run, and likewise its consumer
// clients. Beyond it, each client serves several topics.
const MaxClients = 256

// Workload is the traffic to make, to destinations that are already provisioned.
type Workload struct {
	// Pattern is the one that was provisioned. Empty means a log.
	Pattern client.Pattern
	// Prefix starts the name of every subscription of a queue or pub/sub.
	Prefix string
	// Subscription, if set, is the name of the only one.
	Subscription *string
	// Queue is as it was provisioned. It and Tasks are for a queue alone.
	Queue client.Queue
	Tasks Tasks

	Topics int
	// Partitions, Producers and Subscriptions are per topic, and Consumers is per
	// subscription. Outside a log, each consumer serves every topic.
	Partitions, Producers, Subscriptions, Consumers int

	// Rate is in messages a second over all topics. Zero means flat out.
	Rate             float64
	Pace             shape.Pace
	Warmup, Duration time.Duration
	// Turns is this machine's part of the schedule that Rate gives.
	Turns Turns
	// Ready, if set, is called once the clients are connected, and the clock starts when it returns.
	Ready func(context.Context) error
	// Conducted has the load go on past its duration until Generator.EndAfter is
	// called, and has its drain wait for Generator.Calm.
	Conducted bool
	// BrokerFaults counts the faults that will strike the broker, after which a
	// queue may miscount its deliveries.
	BrokerFaults int
	// Drain is how long to wait without progress, once the load has ended.
	Drain time.Duration

	// Backlog needs a constant rate, and a log or a queue.
	Backlog Backlog
	// ConsumeAfter keeps a queue's workers away until the load has ended, and takes no
	// figures from them. On a log, a load of producers only has no Subscriptions.
	ConsumeAfter bool

	// SizeBytes is the size of each value, of which the first 24 bytes identify it.
	// With Sizes or Replay, which give each value its own, it is their mean.
	SizeBytes int
	Sizes     shape.Sizes
	// Replay's lines are sent in turn, each behind those 24 bytes.
	Replay *shape.Replay
	// Compressibility is the share of each generated value that is zeros.
	Compressibility float64
	// Payload, if set, has SizeBytes bytes and is sent instead of generated ones.
	Payload []byte
	// PayloadPool, if set, bounds the distinct bodies that are generated.
	PayloadPool int
	// Keys is the number of distinct keys, taken in turn or at random. Zero means none.
	Keys       int
	RandomKeys bool
	// KeySkew, if set, draws them from a Zipf distribution with this exponent.
	KeySkew float64
	Seed    uint64

	// BufferBytes bounds one producer's unacknowledged messages.
	BufferBytes int

	// Groups is nil where consumers divide the partitions themselves and commit
	// nothing, and outside a log. All that follows needs it, or a queue.
	Groups *Groups
	// Delivery says when consumers commit. ExactlyOnce also has the producers send
	// in transactions, and each consumer commit its offsets with an output.
	Delivery history.Delivery
	// Pipeline, if set, makes the messages bank transfers, which pass through
	// three topics. Topics and Subscriptions are then 1.
	Pipeline *Pipeline
	// Crashes, Rebalances and Zombies are how many the generator makes happen,
	// at seeded times in the measured phase. Zombies need ExactlyOnce.
	Crashes, Rebalances, Zombies int
	// Aborts is the share of their transactions that producers abort. It needs ExactlyOnce.
	Aborts float64

	// Shared means that the destinations existed before, and may hold other people's
	// messages. A log is then read from where it ended, and a queue's load ends at the first such message.
	Shared  bool
	Ceiling Ceiling
	// Service, if set, takes the place of the consumers and their groups. Topics and Subscriptions are then 1.
	Service *Service

	// These two are from the Deployment.
	confirmsAcks bool
	byClient     []client.Feature

	// simulated is for a test on a fake clock, which the system's timers do not follow.
	simulated bool
}

// Groups makes each subscription a consumer group.
type Groups struct {
	// Prefix starts the name of every group and every transactional id.
	Prefix string
	// Name, if set, is that of the only subscription's only group.
	Name           string
	Assignor       client.Assignor
	SessionTimeout time.Duration
	// CommitInterval is the time between a consumer's commits under AtLeastOnce,
	// and the length of a producer's transactions under ExactlyOnce.
	CommitInterval time.Duration
}

// Pipeline is a bank.
type Pipeline struct {
	Accounts int
	// Guard does not apply under ExactlyOnce, where transactions are the guard.
	Guard Guard
}

// Guard is how a stage of a pipeline withstands a transfer that comes again.
type Guard uint8

// The guards.
const (
	NoGuard Guard = iota
	// Idempotent handlers look a transfer up in the books before they apply it.
	Idempotent
	// Deduplication drops a repeat before it reaches the handler.
	Deduplication
)

// MaxMessageBytes is the most that a key and a value take together.
func (w Workload) MaxMessageBytes() int { return w.sizeSpan().Most + w.keyBytes() }

// MeanMessageBytes is the most that they take on average.
func (w Workload) MeanMessageBytes() int { return w.SizeBytes + w.keyBytes() }

func (w Workload) keyBytes() int {
	if w.Service != nil {
		// The id may be in the key or a header.
		return maxKeyBytes + envelope.IDBytes + len(w.Service.Inputs.Place.Name)
	}
	if w.Keys == 0 && w.Pipeline == nil {
		return 0
	}
	return maxKeyBytes
}
