package linearizability

// Anomaly is a way to break a promise.
type Anomaly string

// The anomalies. Meaning defines each.
const (
	Lost               Anomaly = "lost"
	Duplicate          Anomaly = "duplicate"
	Reordered          Anomaly = "reordered"
	Corrupt            Anomaly = "corrupt"
	Skipped            Anomaly = "skipped"
	Rewound            Anomaly = "rewound"
	Unseen             Anomaly = "unseen"
	Phantom            Anomaly = "phantom"
	AbortedRead        Anomaly = "aborted-read"
	InconsistentOffset Anomaly = "inconsistent-offset"
	NotLinearizable    Anomaly = "not-linearizable"
	EndRegression      Anomaly = "end-regression"
	PrecommittedRead   Anomaly = "precommitted-read"
	CircularRead       Anomaly = "circular-read"
	TornTransaction    Anomaly = "torn-transaction"
	HangingTransaction Anomaly = "hanging-transaction"
	OffsetRegression   Anomaly = "offset-regression"
	ZombieCommit       Anomaly = "zombie-commit"
	TwoOwners          Anomaly = "two-owners"
	LostProcessing     Anomaly = "lost-processing"
	RepeatedProcessing Anomaly = "repeated-processing"
	BrokenInvariant    Anomaly = "broken-invariant"
)

type definition struct {
	anomaly          Anomaly
	promise, meaning string
}

// definitions is in the order that reports list them.
var definitions = []definition{
	{Lost, "Durability", "Acknowledged or delivered, yet missing when a fresh client read the log back, or a queue had drained."},
	{Duplicate, "Idempotence", "Sent once, but in the log twice, or delivered again when it was done with."},
	{Reordered, "Order", "Read after a later message from the same producer to the same partition, or apart from others with its key."},
	{Corrupt, "Integrity", "Read with a wrong checksum."},
	{Skipped, "Order", "In the log, but a live subscription passed over it."},
	{Rewound, "Order", "A consumer went back in a partition, with no seek or rebalance to explain it."},
	{Unseen, "Liveness", "Acknowledged, but beyond where readers could get after healing."},
	{Phantom, "Integrity", "Read, but never written."},
	{AbortedRead, "Atomicity", "Read, although its write was definitely refused or its transaction did not commit."},
	{InconsistentOffset, "A single log", "The broker gave an offset at which the log holds something else."},
	{NotLinearizable, "Linearizable appends", "Placed in the log behind a message that was sent only after this one was acknowledged or read."},
	{EndRegression, "A single log", "A partition's end offset was lower than one reported before."},
	{PrecommittedRead, "Isolation", "Read as committed before its transaction asked to commit."},
	{CircularRead, "Isolation", "Transactions read each other's writes."},
	{TornTransaction, "Atomicity", "Only some of a transaction's messages and offsets took effect."},
	{HangingTransaction, "Liveness", "A transaction still held readers back after healing and after its timeout."},
	{OffsetRegression, "Durable commits", "A group's fetched offset was one that a later commit had replaced."},
	{ZombieCommit, "Fencing", "A producer or a consumer began a commit after it was replaced, and succeeded."},
	{TwoOwners, "Exclusive assignment", "Two consumers were given one partition in one generation of their group."},
	{LostProcessing, "At-least-once processing", "Delivered, but it never had its effect."},
	{RepeatedProcessing, "At-most-once processing", "It had its effect more than once."},
	{BrokenInvariant, "The application's own rules", "A rule that the workload checks for itself did not hold."},
}

// Anomalies lists every anomaly, in the order of a report.
func Anomalies() []Anomaly {
	all := make([]Anomaly, len(definitions))
	for i, d := range definitions {
		all[i] = d.anomaly
	}
	return all
}

func (a Anomaly) definition() definition {
	for _, d := range definitions {
		if d.anomaly == a {
			return d
		}
	}
	return definition{}
}

// Meaning defines the anomaly in a sentence.
func (a Anomaly) Meaning() string { return a.definition().meaning }

// Promise names, in a few words, what the anomaly breaks.
func (a Anomaly) Promise() string { return a.definition().promise }
