// Package result owns result.json: everything that a run found, in the form
// that reports are rendered from.
package result

import "time"

// FormatVersion is the version that this release writes.
const FormatVersion = 1

// Verdict says whether the broker kept its promises.
type Verdict string

// The verdicts. A broken promise outranks a doubt, so a run with both fails.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
)

// Run is the content of result.json.
type Run struct {
	Version int     `json:"version"`
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	// Reasons are whole sentences that say why the verdict is not pass.
	Reasons []string `json:"reasons,omitempty"`
	// Warnings are sentences that a reader needs before trusting the figures.
	Warnings []string `json:"warnings,omitempty"`
	// Promise is what the configuration guarantees, a sentence an element.
	Promise []string `json:"promise"`
	// PromiseUnknown means that the settings could not be read, and were not stated.
	PromiseUnknown bool `json:"promise_unknown,omitempty"`

	Started time.Time `json:"started"`
	// WarmupS and DurationS are the phases as they ran. DurationS is shorter
	// than was asked when the run stopped early, and zero if that was during
	// the warm-up.
	WarmupS   float64 `json:"warmup_s"`
	DurationS float64 `json:"duration_s"`

	Target   Target   `json:"target"`
	Load     Workload `json:"load"`
	Messages Messages `json:"messages"`
	// Shard is set in one machine's share of a run, and Merge in the run that they were joined into.
	Shard *Shard `json:"shard,omitempty"`
	Merge *Merge `json:"merge,omitempty"`
	// Groups, Transactions and Bank are nil in a run that had none.
	Groups       *Groups       `json:"groups,omitempty"`
	Transactions *Transactions `json:"transactions,omitempty"`
	Bank         *Bank         `json:"bank,omitempty"`
	// Application, Throttling and Ceiling are nil in a run that had none.
	Application *Application `json:"application,omitempty"`
	Throttling  *Throttling  `json:"throttling,omitempty"`
	Ceiling     *Ceiling     `json:"ceiling,omitempty"`
	// Backlog is nil unless the run built one.
	Backlog *Backlog `json:"backlog,omitempty"`
	// Queue is nil in a run without one.
	Queue      *Queue     `json:"queue,omitempty"`
	Anomalies  []Anomaly  `json:"anomalies"`
	Faults     []Fault    `json:"faults,omitempty"`
	Coverage   Coverage   `json:"coverage"`
	Throughput Throughput `json:"throughput"`
	Latency    Latencies  `json:"latency_us"`
	// EndToEndUntil says where end-to-end latency stops, in words that follow "until".
	EndToEndUntil string      `json:"end_to_end_until,omitempty"`
	Thresholds    []Threshold `json:"thresholds,omitempty"`
	Timeline      []Interval  `json:"timeline"`
	Ownership     *Ownership  `json:"ownership,omitempty"`
	// Skew is nil with one partition, or if none is known to have taken a write.
	Skew *Skew `json:"skew,omitempty"`
	// Usage is nil if the measured phase never began.
	Usage *Usage `json:"cost,omitempty"`

	Settings []Setting `json:"settings"`
	Versions []Version `json:"versions"`
	Machine  Machine   `json:"machine"`
	// Command repeats the run, quoted for a POSIX shell.
	Command string `json:"command"`
}

// Target is the system that was measured.
type Target struct {
	// Name is a system, such as "reference", or a URL without credentials.
	Name     string `json:"name"`
	Nodes    int    `json:"nodes"`
	Launched bool   `json:"launched"`
}

// Workload is the traffic that was asked for.
type Workload struct {
	// Pattern, Delivery and Guard are the scenario's words. Only a pipeline has a guard.
	Pattern  string `json:"pattern,omitempty"`
	Delivery string `json:"delivery,omitempty"`
	Guard    string `json:"guard,omitempty"`
	// Durability is empty for the system's defaults.
	Durability string `json:"durability,omitempty"`
	// NoReadBack means that the messages did not stay in a log, so the consumers alone account for them.
	NoReadBack bool `json:"no_read_back,omitempty"`
	// Rate is in messages a second. Zero means flat out, where there is no
	// schedule and latency runs from the actual send.
	Rate float64 `json:"rate"`
	// Shape is empty for a constant, even rate. Otherwise it has the words that follow Rate, which is the peak.
	Shape string `json:"shape,omitempty"`
	// SizeBytes is the mean if Sizes says how they vary.
	SizeBytes int    `json:"size_bytes"`
	Sizes     string `json:"sizes,omitempty"`
	Topics    int    `json:"topics"`
	// Partitions, Producers and Subscriptions are per topic; Consumers is per subscription.
	Partitions    int `json:"partitions"`
	Replicas      int `json:"replicas"`
	Producers     int `json:"producers"`
	Subscriptions int `json:"subscriptions"`
	Consumers     int `json:"consumers"`
	// Acks is "0", "1" or "all". With "0", publish latency ends at the socket.
	Acks        string `json:"acks"`
	Compression string `json:"compression"`
}

// Messages counts the whole run, warm-up included, since all of it is verified.
// Sent is the sum of Acked, Failed and Unknown.
type Messages struct {
	Sent    int64 `json:"sent"`
	Acked   int64 `json:"acked"`
	Failed  int64 `json:"failed"`
	Unknown int64 `json:"unknown"`
	// Received counts deliveries to live consumers, over all subscriptions.
	Received int64 `json:"received"`
	// ReadBack counts what fresh clients found in the log afterwards.
	ReadBack int64 `json:"read_back"`
	// Unsent counts messages that were due but never left the generator.
	Unsent int64 `json:"unsent"`
	// Uncommitted counts scheduled messages whose transaction was not
	// acknowledged as committed, so that they have no publish latency.
	Uncommitted int64 `json:"uncommitted,omitempty"`
}

// Anomaly is one check. Every check that ran is listed, with a count of zero
// when it found nothing.
type Anomaly struct {
	Kind  string `json:"kind"`
	Count int64  `json:"count"`
	// Allowed means that the promise permits this kind in this run.
	Allowed bool `json:"allowed"`
	// Meaning defines the kind in a sentence.
	Meaning string `json:"meaning"`
	// Promise is the guarantee that this kind breaks, in a sentence.
	Promise string `json:"promise,omitempty"`
	// Excuse says why it is allowed.
	Excuse   string    `json:"excuse,omitempty"`
	Examples []Example `json:"examples,omitempty"`
	// Faults describes those near the examples in time.
	Faults []string `json:"faults,omitempty"`
	// Visualization is porcupine's picture of a failing window: a whole HTML
	// page with scripts, which is to be trusted no more than the rest of the file.
	Visualization string `json:"visualization,omitempty"`
}

// Example is one occurrence of an anomaly.
type Example struct {
	Text string `json:"text"`
	// Evidence is the recorded operations that prove it, in time order.
	Evidence []string `json:"evidence,omitempty"`
}

// Coverage says how much porcupine saw. The linear checks see everything.
type Coverage struct {
	LogMessages       int64 `json:"log_messages"`
	PorcupineMessages int64 `json:"porcupine_messages"`
	// Models has every model that had something to check, the log's included.
	Models []Model `json:"models,omitempty"`
}

// Model says how many of one model's operations porcupine checked.
type Model struct {
	Name    string `json:"name"`
	Checked int64  `json:"checked"`
	Total   int64  `json:"total"`
}

// Throughput is over the measured phase. Bytes are those of message values.
type Throughput struct {
	// MessagesPerS and BytesPerS count acknowledgements.
	MessagesPerS float64 `json:"messages_per_s"`
	BytesPerS    float64 `json:"bytes_per_s"`
	// OfferedPerS counts the messages that were due. It is zero flat out.
	OfferedPerS float64 `json:"offered_per_s,omitempty"`
	// ReceivedPerS counts deliveries over all subscriptions.
	ReceivedPerS float64 `json:"received_per_s"`
	// CompressionRatio is batch bytes after compression over those before, for
	// the whole run. It is zero when the driver cannot tell.
	CompressionRatio float64 `json:"compression_ratio,omitempty"`
}

// Latencies cover the messages scheduled in the measured phase.
type Latencies struct {
	// Publish runs from the scheduled send to the acknowledgement.
	Publish Latency `json:"publish"`
	// EndToEnd runs from the scheduled send to Run.EndToEndUntil.
	EndToEnd Latency `json:"end_to_end"`
	// PublishFromSend runs from the actual send, which hides time spent
	// waiting for a stalled broker to make room.
	PublishFromSend Latency `json:"publish_from_send"`
	// GeneratorLag is how late sends were by the generator's own fault.
	GeneratorLag Latency `json:"generator_lag"`
}

// Latency summarises one histogram, in microseconds. With a Count of zero the
// other fields mean nothing.
type Latency struct {
	Count int64 `json:"count"`
	Mean  int64 `json:"mean"`
	P50   int64 `json:"p50"`
	P90   int64 `json:"p90"`
	P99   int64 `json:"p99"`
	P999  int64 `json:"p999"`
	P9999 int64 `json:"p9999"`
	Max   int64 `json:"max"`
	// Curve ascends from percentile 0 to the highest that Count can resolve,
	// in even steps along a logarithmic tail axis. Its last value is Max.
	Curve []Point `json:"curve,omitempty"`
}

// Point is a latency at a percentile, which is at least 0 and below 100.
type Point struct {
	Percentile float64 `json:"percentile"`
	US         int64   `json:"us"`
}

// Threshold is the outcome of one line under "expect".
type Threshold struct {
	Name string `json:"name"`
	// Want and Got are for people: "at most 50ms" and "1.2ms".
	Want string `json:"want"`
	Got  string `json:"got"`
	Met  bool   `json:"met"`
	// Unknown means that the figure was not measured, so that it is neither met nor missed.
	Unknown bool `json:"unknown,omitempty"`
}

// Interval is what was observed in one slice of the run. The timeline starts
// with the warm-up and goes on past the measured phase until the load drains.
type Interval struct {
	StartS float64 `json:"start_s"`
	EndS   float64 `json:"end_s"`
	// Due counts the messages that the schedule offered. Flat out, it is Sent.
	Due   int64 `json:"due"`
	Sent  int64 `json:"sent"`
	Acked int64 `json:"acked"`
	// Errors counts sends that ended as failed or unknown.
	Errors   int64 `json:"errors"`
	Received int64 `json:"received"`

	// These three are as they stood at EndS. Waiting counts the messages that were
	// due and had no outcome. Backlog counts, for each of the first subscriptions,
	// those acknowledged and not yet delivered, and LargestBacklog covers them all.
	Waiting        int64   `json:"waiting"`
	Backlog        []int64 `json:"backlog,omitempty"`
	LargestBacklog int64   `json:"largest_backlog"`

	Publish      Spread `json:"publish_us"`
	EndToEnd     Spread `json:"end_to_end_us"`
	GeneratorLag Spread `json:"generator_lag_us"`
	// These count the same samples as Publish and EndToEnd.
	PublishBins  Bins `json:"publish_bins,omitzero"`
	EndToEndBins Bins `json:"end_to_end_bins,omitzero"`
}

// Spread is an interval's latency in microseconds. With a Count of zero it is
// a gap, not a zero.
type Spread struct {
	Count int64 `json:"count"`
	P50   int64 `json:"p50"`
	P99   int64 `json:"p99"`
	Max   int64 `json:"max"`
}

// Setting is one effective setting. Those of a group are adjacent.
type Setting struct {
	// Group is "workload", "producer", "consumer", "topic" or "broker".
	Group string `json:"group"`
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Version names a piece of software that took part.
type Version struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Machine is where the generator ran. What the system does not tell is zero.
type Machine struct {
	OS          string `json:"os"`
	Arch        string `json:"arch"`
	Kernel      string `json:"kernel,omitempty"`
	CPU         string `json:"cpu,omitempty"`
	Cores       int    `json:"cores"`
	MemoryBytes int64  `json:"memory_bytes,omitempty"`
}
