// Package history owns the record of a run: its events, the promise they are
// judged by, and the file that holds both.
package history

import (
	"fmt"
	"time"
)

// Event is one thing that a client did or saw. It holds no pointers.
type Event struct {
	// At is when it happened, on the run's one monotonic clock. Files keep
	// whole microseconds, and checkers treat equal times as concurrent.
	At time.Duration
	// Began is the time of the Send that a Complete ends. Carrying it here
	// lets the two be recorded by different processes and read in any order.
	Began time.Duration
	Msg   MessageID
	Pos   Position
	// Key numbers the key of a message that was read, from 1. Zero is no key.
	Key     uint32
	View    View
	Kind    Kind
	Outcome Outcome
	Cause   Cause
}

// Kind says what an event is, and so which of its fields have meaning.
type Kind uint8

// The kinds of event.
const (
	// Send hands Msg to a client. Without a Complete, its outcome is unknown.
	Send Kind = iota + 1
	// Complete ends the send of Msg with an Outcome and, if OK, a Pos.
	Complete
	// Read shows Msg at Pos to a View. Its Outcome is OK or Damaged.
	Read
	// CaughtUp says that a View has read to the end of everything, after the
	// last send ended. Only then does a missing message mean anything.
	CaughtUp
	// Fault says that something of this Cause happened.
	Fault
)

// Outcome is how an operation ended.
type Outcome uint8

// The outcomes.
const (
	// OK means acknowledged, or read intact.
	OK Outcome = iota + 1
	// Rejected means that no attempt can have been applied.
	Rejected
	// Unknown means that the message may be applied at any time, or never.
	Unknown
	// Damaged means that what was read failed its checksum, so Msg is unknown.
	Damaged
)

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
