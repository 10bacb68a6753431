package result

// Usage is what the measured phase cost the launched nodes, the generator and
// the machine. A figure that could not be told is nil, and Unknown says why.
type Usage struct {
	// Seconds and Messages are the time and the acknowledgements between the two
	// readings that bound the measured phase.
	Seconds  float64 `json:"seconds"`
	Messages int64   `json:"messages"`
	// Broker adds up Nodes, but its peak memory is that of the largest.
	Broker Spent `json:"broker"`
	// Nodes has the companions too, and is empty for a target that was not launched.
	Nodes     []NodeUsage    `json:"nodes,omitempty"`
	Generator GeneratorUsage `json:"generator"`
	// Busy and Steal are shares of all the machine's cores. Steal is what a hypervisor withheld.
	Busy  *float64 `json:"machine_busy"`
	Steal *float64 `json:"machine_steal"`
	// Unknown has a sentence for each reason that a figure is missing.
	Unknown []string `json:"unknown,omitempty"`
	// Series covers the warm-up and the drain too, on the timeline's clock.
	Series []UsageInterval `json:"series,omitempty"`
}

// Spent is what some processes used. CPU is user and system time together.
type Spent struct {
	CPUS            *float64 `json:"cpu_s"`
	CPUPerMessageUS *float64 `json:"cpu_per_message_us"`
	// PeakMemoryBytes is resident memory, which leaves out the page cache.
	PeakMemoryBytes *int64 `json:"peak_memory_bytes"`
	// WrittenBytes were bound for storage, whether or not they were synced.
	WrittenBytes           *int64   `json:"written_bytes"`
	WrittenBytesPerMessage *float64 `json:"written_bytes_per_message"`
}

// NodeUsage is what one node used, over all its lives.
type NodeUsage struct {
	Name string `json:"name"`
	Spent
}

// GeneratorUsage is what brokerlab itself used. Its lag is among the latencies.
type GeneratorUsage struct {
	Spent
	GCCycles  int64 `json:"gc_cycles"`
	GCPauseUS int64 `json:"gc_pause_us"`
}

// UsageInterval is what was used in one slice of the run.
type UsageInterval struct {
	StartS float64 `json:"start_s"`
	EndS   float64 `json:"end_s"`
	// Nodes is in the order of Usage.Nodes.
	Nodes     []Draw   `json:"nodes,omitempty"`
	Generator Draw     `json:"generator"`
	GCPauseUS int64    `json:"gc_pause_us"`
	Steal     *float64 `json:"machine_steal,omitempty"`
}

// Draw is one node's, or the generator's, use in an interval.
type Draw struct {
	// Cores is CPU time over the interval's length.
	Cores        *float64 `json:"cores,omitempty"`
	MemoryBytes  *int64   `json:"memory_bytes,omitempty"`
	WrittenBytes *int64   `json:"written_bytes,omitempty"`
}
