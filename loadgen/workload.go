// Package loadgen owns the traffic of a run. It sends on a schedule that does
// not wait for the broker, consumes, reads the log back, and records all of it
// as histograms and a history.
package loadgen

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/brokerlab/brokerlab/client"
	"github.com/brokerlab/brokerlab/linearizability/history"
	"github.com/brokerlab/brokerlab/loadgen/internal/bank"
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
	// Queue is as it was provisioned. It and Tasks are for a queue alone.
	Queue client.Queue
	Tasks Tasks

	Topics int
	// Partitions, Producers and Subscriptions are per topic, and Consumers is per
	// subscription. Outside a log, each consumer serves every topic.
	Partitions, Producers, Subscriptions, Consumers int

	// Rate is in messages a second over all topics. Zero means flat out.
	Rate             float64
	Warmup, Duration time.Duration
	// Conducted has the load go on past its duration until Generator.EndAfter is
	// called, and has its drain wait for Generator.Calm.
	Conducted bool
	// BrokerFaults counts the faults that will strike the broker, after which a
	// queue may miscount its deliveries.
	BrokerFaults int
	// Drain is how long to wait without progress, once the load has ended.
	Drain time.Duration

	// SizeBytes is the size of each value, of which the first 24 bytes identify it.
	SizeBytes int
	// Compressibility is the share of each generated value that is zeros.
	Compressibility float64
	// Payload, if set, has SizeBytes bytes and is sent instead of generated ones.
	Payload []byte
	// Keys is the number of distinct keys, taken in turn or at random. Zero means none.
	Keys       int
	RandomKeys bool
	Seed       uint64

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

	// These two are from the Deployment.
	confirmsAcks bool
	byClient     []client.Feature

	// simulated is for a test on a fake clock, which the system's timers do not follow.
	simulated bool
}

// Groups makes each subscription a consumer group.
type Groups struct {
	// Prefix starts the name of every group and every transactional id.
	Prefix         string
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
func (w Workload) MaxMessageBytes() int {
	if w.Keys == 0 && w.Pipeline == nil {
		return w.SizeBytes
	}
	return w.SizeBytes + maxKeyBytes
}

func (w Workload) validate() error {
	switch {
	case min(w.Topics, w.Partitions, w.Producers, w.Subscriptions, w.Consumers) < 1:
		return errors.New("a workload needs at least one topic, partition, producer, subscription and consumer")
	case w.Producers > MaxClients || w.Subscriptions*w.Consumers > MaxClients:
		return fmt.Errorf("a topic can have at most %d producers and as many consumers", MaxClients)
	case w.SizeBytes < stampBytes:
		return fmt.Errorf("a message needs %d bytes for its identity, and the size is %d", stampBytes, w.SizeBytes)
	case w.Payload != nil && len(w.Payload) != w.SizeBytes:
		return fmt.Errorf("the payload has %d bytes, and the size is %d", len(w.Payload), w.SizeBytes)
	case !(w.Compressibility >= 0 && w.Compressibility <= 1):
		return errors.New("compressibility must be from 0 to 1")
	case !(w.Rate >= 0) || w.Keys < 0 || w.Warmup < 0 || w.Duration <= 0 || w.Drain <= 0:
		return errors.New("a workload needs a positive duration and drain, and no negative rate, warm-up or key count")
	}
	return cmp.Or(w.validatePattern(), w.validateDelivery())
}

func (w Workload) validateDelivery() error {
	switch {
	case w.Delivery != history.AtMostOnce && w.Delivery != history.AtLeastOnce && w.Delivery != history.ExactlyOnce:
		return fmt.Errorf("there is no delivery mode %q", w.Delivery)
	case w.Groups == nil && !w.isQueue() && (w.Delivery != history.AtLeastOnce || w.Pipeline != nil || w.Crashes != 0 || w.Rebalances != 0):
		return errors.New("delivery modes, pipelines, crashes and rebalances need groups or a queue")
	case w.Groups != nil && (w.Groups.SessionTimeout <= 0 || w.Groups.CommitInterval <= 0):
		return errors.New("groups need a positive session timeout and commit interval")
	case w.Delivery != history.ExactlyOnce && (w.Zombies != 0 || w.Aborts != 0):
		return errors.New("zombies and aborts need exactly-once delivery")
	case min(w.Crashes, w.Rebalances, w.Zombies) < 0 || !(w.Aborts >= 0 && w.Aborts < 1):
		return errors.New("crashes, rebalances and zombies may not be negative, and the share of aborts must be from 0 to below 1")
	case w.Pipeline == nil:
		return nil
	case w.Topics != 1 || w.Subscriptions != 1 || w.Keys != 0 || w.Pipeline.Accounts < 2:
		return errors.New("a pipeline needs one topic, one subscription, no keys and at least two accounts")
	case w.SizeBytes < stampBytes+bank.TransferBytes:
		return fmt.Errorf("a transfer needs %d bytes, and the size is %d", stampBytes+bank.TransferBytes, w.SizeBytes)
	}
	return nil
}
