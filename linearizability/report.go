package linearizability

import (
	"time"

	"github.com/brokerlab/brokerlab/linearizability/history"
)

// Report is the outcome of a check.
type Report struct {
	Verdict Verdict
	// Reasons are sentences that say why the verdict is not Pass.
	Reasons []string
	Counts  Counts
	// Findings has an entry for every check that ran, whatever it found.
	Findings []Finding
	// Coverage has an entry for every porcupine model that had something to check.
	Coverage []Coverage
	// Faults are those of the history whose time is known, in order.
	Faults []Fault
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
	// Redelivered counts the reads of a message that its subscription had got before.
	Redelivered int64
	// Processed counts the effects that are known to have happened, repeats included.
	Processed int64
	// DeadLettered counts the messages that subscriptions gave up on.
	DeadLettered int64
	// Committed and Aborted count the transactions whose fate is known.
	Committed, Aborted int64
}

// Coverage says how many of a model's operations porcupine checked. The linear
// checks cover them all.
type Coverage struct {
	// Model is "partition log", "committed offset" or "queue".
	Model          string
	Checked, Total int64
}

// Fault is something that was done to the system, and what it cost.
type Fault struct {
	Cause      history.Cause
	Text       string
	Start, End time.Duration
	// Lost and Repeated count the messages, lost or repeated in the log or in
	// processing, that were sent nearer in time to this fault than to any other.
	Lost, Repeated int64
}

// Finding is what one check found.
type Finding struct {
	Anomaly Anomaly
	Count   int64
	// Excuse says why the promise allows every occurrence. Empty, it does not.
	Excuse string
	// Examples holds the first few occurrences, or the first that no fault explains.
	Examples []Example
	// Faults describes the faults near the examples in time.
	Faults []string
	// Visualization is porcupine's picture of operations that have no legal
	// order, as a self-contained HTML page. Most anomalies have none.
	Visualization string
}

// Example is one occurrence of an anomaly.
type Example struct {
	Text string
	// Evidence describes the events that prove it, in time order.
	Evidence []string
}
