// Package loadgen owns the traffic of a run. It sends on a schedule that does
// not wait for the broker, consumes, reads the log back, and records all of it
// as histograms and a history.
package loadgen

import (
	"errors"
	"fmt"
	"time"
)

// MaxClients bounds the producer clients of a run, and likewise its consumer
// clients. Beyond it, each client serves several topics.
const MaxClients = 256

// Workload is the traffic to make, to destinations that are already provisioned.
type Workload struct {
	Topics int
	// Partitions, Producers and Subscriptions are per topic, and Consumers is per subscription.
	Partitions, Producers, Subscriptions, Consumers int

	// Rate is in messages a second over all topics. Zero means flat out.
	Rate             float64
	Warmup, Duration time.Duration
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
}

// MaxMessageBytes is the most that a key and a value take together.
func (w Workload) MaxMessageBytes() int {
	if w.Keys == 0 {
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
	return nil
}
