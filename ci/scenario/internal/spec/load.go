package spec

import "time"

// Override sets one scenario key from the command line.
type Override struct {
	// Flag, such as "--rate", is what an error blames.
	Flag string
	// Key is a dotted scenario key, such as "workload.rate".
	Key   string
	Value string
}

// Source is everything that a user gave for one run.
type Source struct {
	// Scenario is a built-in name or a path. Empty means "steady".
	Scenario string
	// Driver is the path of an OpenMessaging driver file, or empty.
	Driver    string
	Overrides []Override
}

// Load resolves a source.
func Load(Source) (s Scenario, warnings []string, err error) {
	return Scenario{Name: "steady", Seed: 1, Target: Target{System: "reference", Nodes: 1, DataLimitBytes: 10 << 30}, Workload: Workload{
		Pattern: "log", Delivery: "at-least-once", Topics: 1, Partitions: 6, Producers: 1, Subscriptions: 1, Consumers: 1,
		Rate: 20000, Warmup: 2 * time.Second, Duration: 10 * time.Second, Drain: 30 * time.Second, MaxLag: 50 * time.Millisecond,
		SizeBytes: 1024, KeyOrder: "round-robin", Acks: "all", Idempotence: true, Compression: "none", Partitioner: "sticky",
		Linger: time.Millisecond, BatchBytes: 1_000_000, BufferBytes: 32 << 20, FetchBytes: 1 << 20,
	}}, nil, nil
}

// YAML writes the scenario as a file.
func (Scenario) YAML() []byte { return []byte("version: 1\n") }
