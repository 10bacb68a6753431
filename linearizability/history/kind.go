package history

// Kind says what an event is, and so which of its fields have meaning.
//
// A consumer is one Process: its Assigned, Revoked, Seek, Read and Crashed
// events go there, in the order in which they took effect. Any other event may
// go in any process.
type Kind uint8

// The kinds of event.
const (
	// Send hands Msg to a client, for Pos.Topic, perhaps in a Txn. Without a
	// Complete, its outcome is unknown.
	Send Kind = iota + 1
	// Complete ends the send of Msg that Began earlier, with an Outcome and, if
	// OK, a Pos. On a compacted topic it needs the Key.
	Complete
	// Read shows Msg at Pos to a View, perhaps in the reader's Txn. Its Outcome
	// is OK or Damaged. From a queue, Began is a time before which the broker
	// cannot have sent it, and Generation the broker's count of earlier deliveries.
	Read
	// CaughtUp says that a View has read and processed everything, after the
	// last send ended. Only then does a missing message mean anything.
	CaughtUp
	// Fault says that something of this Cause lasted from Began to At. Tag is
	// its note. With neither Began nor Tag, it happened at some time before At.
	// Then, or if Began is At, it can excuse an anomaly anywhere in the run.
	// For a cause that LosesData, Generation counts the nodes that were without
	// their data at one time. Zero is not known, and is taken for all.
	Fault
	// Stalled says that a View could get no further, although the system was
	// healed and answering and the reader waited long enough.
	Stalled

	// Assigned gives the partition of Pos to this consumer, in a Generation of
	// its View's group. A generation below 1 is unknown.
	Assigned
	// Revoked takes the partition of Pos from this consumer.
	Revoked
	// Seek moves this consumer to Pos on purpose, so what it jumps over is not
	// owed to its View. With NoOffset it says only that the position was reset,
	// as after an aborted transaction.
	Seek
	// Crashed says that this consumer died without committing or leaving.
	Crashed

	// Processed says that the effect of Msg in a View happened (OK) or may have
	// (Unknown). In a Txn it counts only if that commits.
	Processed
	// Derived says that the effect of Msg in a View is the message Output. It
	// counts if Output is in the log.
	Derived

	// OffsetCommit is one attempt, from Began to At, to store Pos for a View's
	// group, with its Outcome and Generation, a unique Tag, and perhaps a Txn.
	OffsetCommit
	// OffsetFetch, from Began to At, found Pos stored for a View's group by the
	// commit with this Tag. Without a tag, the commit is known by its offset.
	OffsetFetch

	// TxnInit says that the producer whose id is Tag got the epoch Generation,
	// which fences its lower epochs.
	TxnInit
	// TxnBegin opens Txn.
	TxnBegin
	// TxnCommit is recorded before asking to commit Txn, with the Tag and
	// Generation of TxnInit. A transaction without one has failed.
	TxnCommit
	// TxnAbort is recorded before asking to abort Txn.
	TxnAbort
	// TxnEnd is the Outcome of the last TxnCommit or TxnAbort of Txn. Without
	// one, that is unknown.
	TxnEnd

	// StartOffset says that after the read-back a partition began at Pos.
	StartOffset
	// EndOffset, asked from Began to At, says that a partition ended at Pos.
	EndOffset
	// StableOffset says that open transactions held readers back at Pos, after
	// healing and after their timeout. It is asked after an EndOffset.
	StableOffset

	// Ack, from Began to At, tells a View's queue that Msg is done. Its Outcome
	// is OK only if the broker confirmed that.
	Ack
	// Nack hands Msg back to a View's queue, to be delivered again.
	Nack
	// DeadLetter says that a View gave up on Msg, and owes it no processing.
	DeadLetter

	// Invariant says that a rule of the application's own held (OK) or was
	// broken (Rejected). Tag is its note.
	Invariant

	kinds
)

var kindNames = []string{
	Send: "send", Complete: "complete", Read: "read", CaughtUp: "caught-up", Fault: "fault", Stalled: "stalled",
	Assigned: "assigned", Revoked: "revoked", Seek: "seek", Crashed: "crashed",
	Processed: "processed", Derived: "derived", OffsetCommit: "offset-commit", OffsetFetch: "offset-fetch",
	TxnInit: "txn-init", TxnBegin: "txn-begin", TxnCommit: "txn-commit", TxnAbort: "txn-abort", TxnEnd: "txn-end",
	StartOffset: "start-offset", EndOffset: "end-offset", StableOffset: "stable-offset",
	Ack: "ack", Nack: "nack", DeadLetter: "dead-letter", Invariant: "invariant",
}

func (k Kind) String() string { return nameOf(kindNames, "kind", k) }
