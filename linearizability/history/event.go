// Package history owns the record of a run: its events, the promise they are
// judged by, and the two forms of file that hold both: a compact one, and
// JSON Lines for other programs to write.
package history

import (
	"fmt"
	"time"
)

// Event is one thing that a client did or saw. It holds no pointers. Its Kind
// says which of the other fields have meaning.
type Event struct {
	// At is when it happened, on the run's one monotonic clock. Files keep
	// whole microseconds, and checkers treat equal times as concurrent.
	At time.Duration
	// Began is when the operation that ended at At was started. Carrying it here
	// lets the two ends be recorded by different processes and read in any order.
	Began time.Duration
	Msg   MessageID
	// Output is the message that was Derived from Msg.
	Output MessageID
	Pos    Position
	// Txn is the transaction that the event is part of. Zero is none.
	Txn TxnID
	// Tag tells offset commits apart, or is a transactional producer's id, or
	// is a number from Writer.Note.
	Tag uint64
	// Key numbers the message's key, from 1. Zero is no key.
	Key uint32
	// Generation is a group's generation, a producer's epoch, a count of
	// earlier deliveries from a queue, or a count of the nodes that a Fault struck.
	Generation int32
	View       View
	Kind       Kind
	Outcome    Outcome
	Cause      Cause
}

// Outcome is how an operation ended.
type Outcome uint8

// The outcomes.
const (
	// OK means acknowledged, or read intact.
	OK Outcome = iota + 1
	// Rejected means that no attempt can have been applied.
	Rejected
	// Unknown means that the operation may be applied at any time, or never.
	Unknown
	// Damaged means that what was read failed its checksum, so Msg is unknown.
	Damaged
)

var outcomeNames = []string{OK: "ok", Rejected: "failed", Unknown: "unknown", Damaged: "damaged"}

func (o Outcome) String() string { return nameOf(outcomeNames, "outcome", o) }

// View is one complete reading of the messages: ReadBack, or a live
// subscription, numbered from 1.
type View uint16

// ReadBack is the view of fresh clients that read the log again from its start.
const ReadBack View = 0

func (v View) String() string {
	if v == ReadBack {
		return "the read-back"
	}
	return fmt.Sprintf("subscription %d", uint16(v))
}

// Position is where a broker claims that a message is.
type Position struct {
	// Topic indexes Header.Topics.
	Topic     int32
	Partition int32
	Offset    int64
}

// NoOffset stands where the broker gave none.
const NoOffset = -1

// AllPartitions is the partition of a Seek that resets every one of every topic.
const AllPartitions = -1

// MessageID is a producer and that producer's count of earlier sends.
type MessageID uint64

const sequenceBits = 44

// NewMessageID makes an id from a producer below 2²⁰ and a sequence below 2⁴⁴.
func NewMessageID(producer uint32, sequence uint64) MessageID {
	return MessageID(uint64(producer)<<sequenceBits | sequence)
}

// Producer returns the producer that sent the message.
func (m MessageID) Producer() uint32 { return uint32(m >> sequenceBits) }

// Sequence returns how many messages its producer sent before it.
func (m MessageID) Sequence() uint64 { return uint64(m) & (1<<sequenceBits - 1) }

func (m MessageID) String() string { return fmt.Sprintf("p%d#%d", m.Producer(), m.Sequence()) }

// TxnID names a transaction. Any number but zero will do.
type TxnID uint64

// NewTxnID makes an id from a writer below 2²⁰ and its count of earlier transactions.
func NewTxnID(writer uint32, sequence uint64) TxnID {
	return TxnID(NewMessageID(writer, sequence) + 1)
}

func (t TxnID) String() string {
	id := MessageID(t - 1)
	return fmt.Sprintf("t%d#%d", id.Producer(), id.Sequence())
}
