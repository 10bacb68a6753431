package result

// Fault is something that was done to the system or its clients, and what it cost.
type Fault struct {
	Cause string `json:"cause"`
	Text  string `json:"text"`
	// StartS is zero if the fault never fired, or its time is not known. EndS is when it was healed.
	StartS float64 `json:"start_s"`
	EndS   float64 `json:"end_s"`
	// Scheduled is nil for a fault that is not among the scenario's faults.
	Scheduled *Scheduled `json:"scheduled,omitempty"`
	// Lost and Repeated count the messages that were sent nearer to it than to any other.
	Lost     int64 `json:"lost"`
	Repeated int64 `json:"repeated"`
	// Cost is nil for a fault with no time, or one that came after the load.
	Cost *Cost `json:"cost,omitempty"`
}

// Scheduled is what became of one of a scenario's faults.
type Scheduled struct {
	Nodes []string `json:"nodes,omitempty"`
	Peers []string `json:"peers,omitempty"`
	// LiftedS is when healing began.
	LiftedS float64 `json:"lifted_s"`
	// Bit means that the fault was seen to touch something, which Evidence describes.
	Bit      bool   `json:"bit"`
	Evidence string `json:"evidence,omitempty"`
	// Error is why it could not be injected or healed.
	Error string `json:"error,omitempty"`
}

// Cost is what clients saw from a fault's start until UntilS.
type Cost struct {
	// UntilS is the start of the first calm second after the fault was healed or,
	// if that comes first, the next fault or the end of the load.
	UntilS float64 `json:"until_s"`
	// Shared means that another fault was in force, or its effects lasted, in that time.
	Shared bool `json:"shared"`

	// NoWrites is the longest time in which a message waited and none was acknowledged anywhere.
	NoWrites Gap `json:"no_writes"`
	// Partitions has the same for each partition, longest first, and PartitionsOmitted counts those left out.
	Partitions        []PartitionGap `json:"partitions,omitempty"`
	PartitionsOmitted int            `json:"partitions_omitted,omitempty"`
	// Stalled counts the partitions whose gap is longer than LatePublishUS.
	Stalled int `json:"stalled_partitions"`
	// ShortestGapUS is the shortest gap that could be seen. Shorter ones count as zero.
	ShortestGapUS int64 `json:"shortest_gap_us"`

	Recovery Recovery `json:"recovery"`
	// RecoveryUS runs from the fault's start until the last late message arrived.
	// It is only a lower bound unless Recovery is Recovered.
	RecoveryUS int64 `json:"recovery_us"`
	// A message is late if it takes longer than these, which are zero where Recovery is NoBaseline.
	LatePublishUS  int64 `json:"late_publish_us"`
	LateEndToEndUS int64 `json:"late_end_to_end_us"`

	// The worst latencies of the messages that were due are zero if none arrived.
	WorstPublishUS  int64 `json:"worst_publish_us"`
	WorstEndToEndUS int64 `json:"worst_end_to_end_us"`
	// Unacknowledged counts the messages that were due and so have no publish latency.
	Unacknowledged int64 `json:"unacknowledged"`
	// ResolutionUS is how finely due times were kept.
	ResolutionUS int64 `json:"resolution_us"`
}

// Gap is a time without writes. An Open one never ended, and is counted to the end of the load.
type Gap struct {
	StartS float64 `json:"start_s"`
	US     int64   `json:"us"`
	Open   bool    `json:"open,omitempty"`
}

// PartitionGap is a Gap in one partition. Topics are numbered from 0.
type PartitionGap struct {
	Topic     int `json:"topic"`
	Partition int `json:"partition"`
	Gap
}

// Recovery says whether the load got back to how it was before the faults.
type Recovery string

// The states of recovery.
const (
	// Recovered means that a second's messages all arrived in time.
	Recovered Recovery = "recovered"
	// NotRecovered means that no such second came before the load ended.
	NotRecovered Recovery = "not-recovered"
	// Overtaken means that no such second came before the next fault.
	Overtaken Recovery = "overtaken"
	// TooLate means that the load ended within a second of the fault's start.
	TooLate Recovery = "too-late"
	// NoBaseline means that the run was flat out, or had too little traffic before its first fault.
	NoBaseline Recovery = "no-baseline"
)
