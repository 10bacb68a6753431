// Package coordinator runs one pure state machine for each partition of an
// internal topic that this node leads. A machine is ahead of what is committed,
// so whatever it says or does is held back until the log has caught up with it.
// Nothing is ever rolled back: a machine that may differ from its log is thrown
// away, and a new one is made from the log.
package coordinator

import (
	"math"
	"time"
	"unicode/utf16"
)

// Machine is the state of one partition. Its methods are called one at a time, and must not block.
type Machine interface {
	// Apply is given every batch of the log in order: those found there, and
	// then each one as it is appended. It must copy the bytes that it keeps.
	// An error is logged, and the log goes on.
	Apply(Entry) error
	// Loaded is called once, after the batches found in the log and before any operation.
	Loaded(*Step)
	// Deadline returns when Tick is next wanted, or zero. It is asked after every step, so it must be cheap.
	Deadline() time.Time
	// Tick does what is due at the step's Now. It may be called early.
	Tick(*Step)
}

// Record is a key and its value. A nil value deletes the key.
type Record struct{ Key, Value []byte }

// NoProducer is the ProducerID of an entry outside any transaction.
const NoProducer = -1

// Outcome is how a transaction ended.
type Outcome int8

// The outcomes.
const (
	Undecided Outcome = iota
	Aborted
	Committed
)

// Entry is one batch of the log.
type Entry struct {
	// Offset is that of the batch. It orders entries.
	Offset  int64
	Records []Record
	// ProducerID names the transaction that the records wait for, or that Outcome ends.
	ProducerID int64
	// Outcome is set in a transaction's marker, which has no records.
	Outcome Outcome
	// Live is false for an entry that was found in the log.
	Live bool
}

// Step collects what one operation decides. A test of a machine makes its own.
type Step struct {
	// Now is for deadlines, and WallMillis for timestamps in records.
	Now        time.Time
	WallMillis int64
	// Records are appended as one batch, all or none, and then applied.
	Records []Record
	// Effects run in order once the log is committed as far as this step left
	// it, and never if the machine is thrown away first. They must not block, or call the runtime.
	Effects []func()
}

// Write adds a record.
func (s *Step) Write(key, value []byte) { s.Records = append(s.Records, Record{key, value}) }

// After adds an effect.
func (s *Step) After(effect func()) { s.Effects = append(s.Effects, effect) }

// PartitionFor places a key as Kafka does, by Java's hash of a string.
func PartitionFor(key string, partitions int) int32 {
	var hash int32
	for _, r := range key {
		if high, low := utf16.EncodeRune(r); r > math.MaxUint16 {
			hash, r = 31*hash+high, low
		}
		hash = 31*hash + r
	}
	if hash == math.MinInt32 {
		return 0
	}
	return max(hash, -hash) % int32(partitions)
}
