package linearizability

// Report is the outcome of a check.
type Report struct {
	Verdict Verdict
	// Reasons are sentences that say why the verdict is not Pass.
	Reasons []string
	Counts  Counts
	// Findings has an entry for every check that ran, whatever it found.
	Findings []Finding
}

// Verdict says whether the promise was kept.
type Verdict string

// The verdicts. A broken promise outranks a doubt.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
)

// Counts says how much there was to check.
type Counts struct {
	// Sent is the sum of Acked, Failed and Unknown.
	Sent, Acked, Failed, Unknown int64
	// Received counts reads by live subscriptions, and ReadBack those by fresh clients.
	Received, ReadBack int64
	// Modelled counts the messages of ReadBack that porcupine checked.
	Modelled int64
}

// Finding is what one check found.
type Finding struct {
	Anomaly Anomaly
	Count   int64
	// Excuse says why the promise allows the anomaly in this run. Empty, it does not.
	Excuse string
	// Examples holds the first few occurrences.
	Examples []Example
}

// Example is one occurrence of an anomaly.
type Example struct {
	Text string
	// Evidence describes the events that prove it, in time order.
	Evidence []string
}

// Anomaly is a way to break a promise.
type Anomaly string

// The anomalies.
const (
	Lost               Anomaly = "lost"
	Duplicate          Anomaly = "duplicate"
	Reordered          Anomaly = "reordered"
	Corrupt            Anomaly = "corrupt"
	Skipped            Anomaly = "skipped"
	Phantom            Anomaly = "phantom"
	AbortedRead        Anomaly = "aborted-read"
	InconsistentOffset Anomaly = "inconsistent-offset"
	NotLinearizable    Anomaly = "not-linearizable"
)

// anomalies is in the order that reports list them.
var anomalies = []Anomaly{
	Lost, Duplicate, Reordered, Corrupt, Skipped, Phantom, AbortedRead, InconsistentOffset, NotLinearizable,
}

var meanings = map[Anomaly]string{
	Lost:               "Acknowledged or delivered, yet missing when a fresh client read the log back.",
	Duplicate:          "Sent once, but in the log twice or delivered twice to one subscription.",
	Reordered:          "Read after a later message from the same producer to the same partition, or apart from others with its key.",
	Corrupt:            "Read with a wrong checksum.",
	Skipped:            "In the log, but a live subscription passed over it.",
	Phantom:            "Read, but never sent.",
	AbortedRead:        "Read, although its send was definitely refused.",
	InconsistentOffset: "The broker gave an offset at which the log holds something else.",
	NotLinearizable:    "Placed in the log behind a message that was sent only after this one was acknowledged or read.",
}

// Meaning defines the anomaly in a sentence.
func (a Anomaly) Meaning() string { return meanings[a] }
